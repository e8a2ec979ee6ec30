"""List the files of a corpus and classify them by name."""

import glob
import os
import re
import unicodedata
from collections import deque
from collections.abc import Iterable
from functools import cached_property
from pathlib import Path

from uttprep.audio.extensions import AUDIO_EXTENSIONS
from uttprep.errors import DataError, format_truncated_list
from uttprep.stage.record import RECORD_PATH

_SPLIT_EXTENSIONS = (".tsv", ".csv", ".jsonl", ".json", ".jsonl.gz", ".parquet", ".xlsx", ".ods")
_SYSTEM_DIRECTORIES = {"__MACOSX", "$RECYCLE.BIN", "@eaDir"}
_EDIT_BACKUP_SUFFIX = re.compile(r"\.edits\d+$")
_DOCUMENTATION_NAME = re.compile(
    r"(read_?me|licen[cs]e|copying|changelog|credits|authors|citation|notice)\b", re.IGNORECASE
)


class CorpusSource:
    """SRC of an importer: a directory, one file, or a glob pattern for Parquet shards."""

    def __init__(self, path: str | os.PathLike[str]) -> None:
        self.path = os.fspath(path)
        self._shards = [] if os.path.exists(path) else _find_shards(self.path)
        if not self._shards and not os.path.exists(path):
            raise DataError(f"SRC {path} does not exist.")
        self.is_file = not os.path.isdir(path)
        absolute = make_absolute(self.path)
        self.root = os.path.dirname(absolute) if self.is_file else absolute
        """The absolute path of the directory, or of the file's parent."""

    @cached_property
    def files(self) -> list[str]:
        """Paths relative to `root`. If SRC is a file, only that file."""
        if self.is_file:
            return self._shards or [os.path.basename(self.path)]
        return list_files(self.root)

    @cached_property
    def audio_files(self) -> list[str]:
        return self.find_files(AUDIO_EXTENSIONS)

    def find_files(self, extensions: tuple[str, ...]) -> list[str]:
        return filter_by_extension(self.files, extensions)

    def build_selection_error(self, kind: str, parts: list[str], remedy: str = "") -> DataError:
        return DataError(
            f"{self.path} contains {kind}:\n{format_truncated_list(parts)}\nGive one as SRC, in "
            f'quotes, or several to `uttprep run`, as in --sets "train dev test=FILE".{remedy}'
        )


def find_split(directory: str, name: str) -> str:
    """The SRC of the split `name`, such as train, in a corpus directory. It may not exist."""
    path = os.path.join(directory, name)
    patterns = f"{path}-*.parquet", os.path.join(directory, "data", f"{name}-*.parquet")
    for candidate in path, *(path + extension for extension in _SPLIT_EXTENSIONS), *patterns:
        if os.path.exists(candidate) or _find_shards(candidate):
            return candidate
    for kind in "supervisions", "cuts":  # As Lhotse's recipes name their manifests.
        if len(files := glob.glob(f"*{kind}_{name}.jsonl*", root_dir=directory or ".")) == 1:
            return os.path.join(directory, files[0])
    return path


def _find_shards(pattern: str) -> list[str]:
    directory, name = os.path.split(pattern)
    return sorted(glob.glob(name, root_dir=directory or ".")) if name.endswith(".parquet") else []


def make_absolute(path: str) -> str:
    """Symlinks are resolved only where a `..` component requires it."""
    if ".." not in path.split("/"):
        return os.path.abspath(path)
    directory, name = os.path.split(path)
    return os.path.normpath(os.path.join(os.path.realpath(directory), name))


def list_files(root: str, skip_unreadable: bool = False) -> list[str]:
    """Sorted paths relative to `root`, excluding hidden files and uttprep's output.

    Each directory is listed once, and under its own name rather than a symlink's if possible.
    """
    real_root = os.path.realpath(root)
    files: list[str] = []
    visited: set[str] = set()
    pending = deque([(real_root, "")])
    while pending:
        directory, prefix = pending.popleft()
        is_skipped = skip_unreadable and not os.access(directory, os.R_OK | os.X_OK)
        if is_skipped or directory in visited:
            continue
        visited.add(directory)
        with os.scandir(directory) as scan:
            entries = [entry for entry in scan if entry.name[0] != "."]
        files += [prefix + entry.name for entry in entries if not entry.is_dir()]
        for entry in sorted(filter(os.DirEntry.is_dir, entries), key=lambda entry: entry.name):
            if entry.name in _SYSTEM_DIRECTORIES or _is_stage_output(entry.path):
                continue
            if not entry.is_symlink():
                pending.appendleft((entry.path, f"{prefix}{entry.name}/"))
            elif not Path(real_root).is_relative_to(target := os.path.realpath(entry)):
                pending.append((target, f"{prefix}{entry.name}/"))
    return sorted(files)


def list_audio_files(root: str) -> list[str]:
    return filter_by_extension(list_files(root, skip_unreadable=True), AUDIO_EXTENSIONS)


def _is_stage_output(directory: str) -> bool:
    return os.path.exists(f"{_EDIT_BACKUP_SUFFIX.sub('', directory)}/{RECORD_PATH}")


def filter_by_extension(files: Iterable[str], extensions: tuple[str, ...]) -> list[str]:
    return [file for file in files if file.lower().endswith(extensions)]


def is_audio(name: str) -> bool:
    return name.lower().endswith(AUDIO_EXTENSIONS)


def contains_audio_path(line: str) -> bool:
    return any(map(is_audio, re.split(r"""[\s|;,"']+""", line)))


def is_documentation(path: str) -> bool:
    return bool(_DOCUMENTATION_NAME.match(path.rpartition("/")[2]))


def strip_audio_extension(path: str) -> str:
    return path.rpartition(".")[0] if is_audio(path) else path


def get_audio_stem(path: str) -> str:
    return strip_audio_extension(path.rpartition("/")[2])


def get_format_rank(path: str) -> int:
    return AUDIO_EXTENSIONS.index(f".{path.rpartition('.')[2].lower()}")


def normalize_name(name: str) -> str:
    """A comparison key: macOS decomposes accents, and Windows ignores case."""
    return unicodedata.normalize("NFC", name).casefold().strip()
