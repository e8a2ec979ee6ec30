"""Look up audio files by inexact paths."""

from collections.abc import Iterable, Iterator
from functools import cached_property

from uttprep.errors import DataError
from uttprep.importers.files import get_format_rank, normalize_name, strip_audio_extension

_MAX_PATH_LENGTH = 4096


class AudioIndex:
    """Relative paths, matched regardless of letter case, Unicode normal form and extension."""

    def __init__(self, files: Iterable[str]) -> None:
        self._by_path: dict[str, list[str]] = {}
        for file in files:
            self._by_path.setdefault(_make_key(file), []).append(file)

    def find_by_path(self, path: str) -> str | None:
        return _select_match(self._by_path.get(_make_key(path), []), path)

    def find_by_suffix(self, suffix: str) -> str | None:
        """The file whose last path components are `suffix`. Raises DataError if ambiguous."""
        return _select_match(self._by_suffix.get(_make_key(suffix), []), suffix)

    def find_relocated(self, path: str) -> str | None:
        """The file at the longest suffix of `path`, which is from another machine."""
        suffixes = _list_suffixes(path[-_MAX_PATH_LENGTH:])
        return next(filter(None, map(self.find_by_path, suffixes)), None)

    @cached_property
    def _by_suffix(self) -> dict[str, list[str]]:
        by_suffix: dict[str, list[str]] = {}
        for key, files in self._by_path.items():
            for suffix in _list_suffixes(key):
                by_suffix.setdefault(suffix, []).extend(files)
        return by_suffix


def _list_suffixes(path: str) -> Iterator[str]:
    parts = path.split("/")
    return ("/".join(parts[start:]) for start in range(len(parts)))


def _make_key(path: str) -> str:
    return normalize_name(strip_audio_extension(path))


def _select_match(files: list[str], query: str) -> str | None:
    if len(files) > 1:
        stem = strip_audio_extension(query)
        exact = [file for file in files if f"/{strip_audio_extension(file)}".endswith(f"/{stem}")]
        files = sorted(exact or files, key=get_format_rank)
        if others := [f for f in files if f.rpartition(".")[0] != files[0].rpartition(".")[0]]:
            raise DataError(f"{query} matches {files[0]} and {others[0]}. Add its directory")
    return files[0] if files else None
