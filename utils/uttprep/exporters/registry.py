"""The registry of output formats, by module name, and the values that a format receives."""

import pkgutil
from collections.abc import Callable, Iterator
from importlib import import_module
from pathlib import Path
from typing import NamedTuple

from uttprep.exporters import formats


class Word(NamedTuple):
    word: str
    start: float
    end: float
    """Both in seconds of the utterance."""
    confidence: float | None


class Labels(NamedTuple):
    """What a data directory says about an utterance. None where it lacks the table."""

    text: str | None
    text_original: str | None
    speaker: str
    language: str | None
    gender: str | None
    mismatch: float | None
    flags: list[str] | None
    words: list[Word] | None

    def format_extra_fields(self) -> dict[str, object]:
        """For which a toolkit has no field of its own."""
        # pyarrow cannot infer one type from empty lists and lists of objects.
        words = [word._asdict() for word in self.words] if self.words else None
        return {
            "text_original": self.text_original,
            "mismatch": self.mismatch,
            "flags": self.flags,
            "words": words,
        }


class ExportedUtterance(NamedTuple):
    id: str
    start: float
    end: float
    """Both in seconds of the exported audio file."""
    labels: Labels
    channel: int | None
    """The channel of the exported audio file, if the utterance has only one of them."""

    @property
    def duration(self) -> float:
        return round(self.end - self.start, 9)


class ExportedAudio(NamedTuple):
    """One audio file that the toolkit can read, with its utterances."""

    id: str
    path: str
    """Absolute, or relative to DST for a format that `is_self_contained`."""
    rate: int
    channels: int
    frames: int
    is_segmented: bool
    utterances: list[ExportedUtterance]


# A manifest's file name, and one JSON object for it. Keys whose value is None are omitted.
type ManifestEntry = tuple[str, dict[str, object]]


class ExportFormat(NamedTuple):
    filenames: tuple[str, ...]
    """The manifests, in JSON Lines. A name that ends in .gz is compressed."""
    list_entries: Callable[[ExportedAudio], Iterator[ManifestEntry]]
    is_always_mono: bool = False
    """If false, `--channel all` keeps the channels."""
    supports_channel_index: bool = False
    """If false, each channel that an utterance selects is written as a mono file."""
    is_self_contained: bool = False
    """If true, each utterance is written to DST as a file of its own."""
    finalize: Callable[[Path], None] | None = None
    """Receives the directory once the manifests are complete."""


def list_format_names() -> list[str]:
    return [module.name for module in pkgutil.iter_modules(formats.__path__)]


def get_format(name: str) -> ExportFormat:
    export_format: ExportFormat = import_module(f"{formats.__name__}.{name}").FORMAT
    return export_format
