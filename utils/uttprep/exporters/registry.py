"""The registry of output formats, by module name, and the values that a format receives."""

import pkgutil
from collections.abc import Callable, Mapping
from importlib import import_module
from pathlib import Path
from typing import Any, NamedTuple, cast

from uttprep.audio.channels import Channel
from uttprep.exporters import formats

# A JSON object of a manifest. Keys whose value is None are omitted.
type Entry = dict[str, Any]


class ExportSettings(NamedTuple):
    format: str
    is_segmented: bool
    default_channel: Channel


class Labels(NamedTuple):
    """What a data directory says about an utterance. None where it lacks the table."""

    text: str | None
    speaker: str
    language: str | None
    gender: str | None
    extra: Entry
    """`text_original`, `mismatch`, `flags` and `words`, for which most toolkits have no field."""


class AudioFile(NamedTuple):
    id: str
    path: str
    """Absolute, or relative to DST for a format that `is_self_contained`."""
    rate: int
    channels: int
    frames: int
    is_segmented: bool


class ExportedUtterance(NamedTuple):
    id: str
    start: float
    end: float
    """Both in seconds of its `AudioFile`."""
    channel: int | None
    """The channel of its `AudioFile`, if the utterance has only one of them."""

    @property
    def duration(self) -> float:
        return round(self.end - self.start, 9)


class ExportFormat(NamedTuple):
    filename: str
    """The manifest of utterances, in JSON Lines. A name that ends in .gz is compressed."""
    create_entry: Callable[[AudioFile, ExportedUtterance, Labels], Entry]
    audio_manifests: Mapping[str, Callable[[AudioFile], Entry]] = {}
    """Those with one entry for each audio file, by file name."""
    is_always_mono: bool = False
    """If false, `--channel all` keeps the channels."""
    supports_channel_index: bool = False
    """If false, each channel that an utterance selects is written as a mono file."""
    is_self_contained: bool = False
    """If true, each utterance is written to DST as a file of its own."""
    finalize: Callable[[Path], None] = lambda _: None
    """Receives the directory once the manifests are complete."""


def list_format_names() -> list[str]:
    return [module.name for module in pkgutil.iter_modules(formats.__path__)]


def get_format(name: str) -> ExportFormat:
    return cast(ExportFormat, import_module(f"{formats.__name__}.{name}").FORMAT)
