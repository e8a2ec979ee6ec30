"""Resolve the audio paths in a table's cells."""

import os
import re
from collections.abc import Sequence
from functools import cached_property

from uttprep.errors import DataError
from uttprep.importers.audio_index import AudioIndex
from uttprep.importers.files import list_audio_files, make_absolute
from uttprep.options import PathArgument

_AUDIO_SUBDIRECTORIES = ("clips", "wavs", "wav", "audio")
_SAMPLE_SIZE = 100
# SpeechBrain's manifests start paths with {data_root} or $data_root.
_ROOT_PLACEHOLDER = re.compile(r"^(\$?\{\w+\}|\$\w+)/+")


class AudioLocator:
    """Resolves all relative paths against one base, so a missing file never matches a namesake.

    The base is the candidate directory that contains most of `cells`. If none contains
    any, cells are treated as names and searched for at any depth under `root`.
    """

    def __init__(
        self, table_directory: str, root: str, audio_dir: PathArgument | None, cells: Sequence[str]
    ) -> None:
        if audio_dir:
            bases = [make_absolute(os.path.join(path, audio_dir)) for path in ("", table_directory)]
            if not (bases := list(filter(os.path.isdir, bases))):
                raise DataError(f"--audio-dir {audio_dir}: no such directory.")
        else:
            bases = [table_directory, *(f"{table_directory}/{n}" for n in _AUDIO_SUBDIRECTORIES)]
            bases += [root, os.path.dirname(table_directory), os.getcwd()]
        sample = list(map(_to_posix_path, cells[:: len(cells) // _SAMPLE_SIZE + 1]))
        hits = [sum(os.path.isfile(os.path.join(base, cell)) for cell in sample) for base in bases]
        self._base = bases[hits.index(max(hits))] if any(hits) or audio_dir else root
        self._prefix = os.path.join(self._base, "")
        self._searches_recursively = not any(hits)
        self._relocated_cells: dict[str, str] = {}
        self._last_cell = self._last_path = ""

    def find_audio(self, cell: str) -> str:
        """The absolute path for a non-empty `cell`. Raises DataError if there is no such file."""
        if cell != self._last_cell:  # The segments of a recording are usually consecutive.
            path = cell if cell[0] == "/" else self._prefix + cell
            if not os.path.isfile(path):
                path = self._search_audio(_to_posix_path(cell))
            path = make_absolute(path) if "./" in path or "//" in path else path
            self._last_cell, self._last_path = cell, path
        return self._last_path

    def _search_audio(self, cell: str) -> str:
        if os.path.isfile(path := os.path.join(self._base, cell)):
            return path
        if "://" in cell:
            raise DataError(f"{cell} is a URL. Download the audio, and list its path")
        cell = os.path.normpath(_ROOT_PLACEHOLDER.sub("", cell))
        file = None if cell[0] == "/" else self._index.find_by_path(cell)
        if not file and self._searches_recursively:
            file = self._index.find_by_suffix(cell) or self._find_relocated(cell)
        if file and os.path.isfile(self._prefix + file):
            return self._prefix + file
        cause = f"there is no audio file {cell[:300]!r}"
        cause += "" if cell[0] == "/" else f" in {self._base}"
        cause += (
            ". If the audio is elsewhere, give --audio-dir" if self._searches_recursively else ""
        )
        raise DataError(cause)

    def _find_relocated(self, cell: str) -> str | None:
        file = self._index.find_relocated(cell)
        if file and (other := self._relocated_cells.setdefault(file, cell)) != cell:
            raise DataError(f"{cell} and {other} do not exist, and {file} cannot be both")
        return file

    @cached_property
    def _index(self) -> AudioIndex:
        return AudioIndex(list_audio_files(self._base))


def _to_posix_path(cell: str) -> str:
    """Convert a Windows path, a file:// URL or a path that starts with `~/`."""
    cell = cell.replace("\\", "/").removeprefix("file://") or cell
    return os.path.expanduser(cell) if cell.startswith("~/") else cell
