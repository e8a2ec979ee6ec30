"""The registry of input formats: each module of `importers.formats` defines one `FORMAT`."""

import pkgutil
from collections.abc import Callable
from functools import cache
from importlib import import_module
from typing import NamedTuple

from uttprep.importers import formats
from uttprep.importers.corpus import ImportPlan, Passage
from uttprep.importers.files import CorpusSource
from uttprep.importers.options import ImportOptions
from uttprep.importers.table.columns import Table


class CorpusFormat(NamedTuple):
    """A layout of a whole corpus, such as LibriSpeech's."""

    priority: int
    """Formats are tried in ascending order of priority."""
    plan_import: Callable[[CorpusSource, ImportOptions], ImportPlan | None]
    """Returns None if the source is not in this format."""


class TranscriptFormat(NamedTuple):
    """A transcript of one recording, paired with its audio by file name."""

    extensions: tuple[str, ...]
    """In lower case."""
    read_passages: Callable[[str, ImportOptions], list[Passage]]
    """Takes a path. The caller adds the file name to the message of a DataError."""
    read_media_names: Callable[[str, ImportOptions], list[str]] | None = None
    """The audio paths that a file names, for use if its stem matches no audio."""
    read_time_offset: Callable[[str, str, ImportOptions], float] | None = None
    """Takes the paths of the transcript and its audio; returns the seconds to add to its times."""
    has_approximate_times: bool = False
    """Whether its times come from a display or a recognizer, and not from the speech."""
    matches_content: Callable[[str], bool] | None = None
    """Takes a path. For extensions that other kinds of file share, such as .json."""


class TableFormat(NamedTuple):
    """A file with one row per utterance."""

    extensions: tuple[str, ...]
    read_table: Callable[[str, ImportOptions], Table]


@cache
def _load_formats() -> list[object]:
    names = (module.name for module in pkgutil.iter_modules(formats.__path__))
    return [import_module(f"{formats.__name__}.{name}").FORMAT for name in names]


def get_formats[Format](kind: type[Format]) -> list[Format]:
    return [definition for definition in _load_formats() if isinstance(definition, kind)]


def get_extensions(kind: type[TranscriptFormat | TableFormat]) -> tuple[str, ...]:
    """Those that identify a format without a look at the content."""
    definitions: list[TranscriptFormat | TableFormat] = get_formats(kind)
    definitions = [each for each in definitions if not getattr(each, "matches_content", None)]
    return tuple(extension for each in definitions for extension in each.extensions)


def find_format[Format: (TranscriptFormat, TableFormat)](
    kind: type[Format], path: str
) -> Format | None:
    matches = (each for each in get_formats(kind) if path.lower().endswith(each.extensions))
    return next(matches, None)


def plan_any_format(source: CorpusSource, options: ImportOptions) -> ImportPlan:
    """Between them, the table and folder formats accept every file and directory."""
    candidates = sorted(get_formats(CorpusFormat), key=lambda each: each.priority)
    return next(filter(None, (each.plan_import(source, options) for each in candidates)))
