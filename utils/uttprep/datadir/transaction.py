"""Replace several files of a directory atomically, and back up the old ones.

The directory itself is never renamed: it may be a shell's working directory, or contain audio.
Each changed file first becomes a symlink through `.fixing/current`, which points to the old files.
One rename points `current` to the new files, which then replace the symlinks. A reader therefore
always sees either all old or all new files, on NFS too.
"""

import json
import os
import shutil
from collections.abc import Collection, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from uttprep.errors import DataError
from uttprep.filesystem.atomic import sync_path
from uttprep.filesystem.locks import lock_directory
from uttprep.filesystem.versioned_json import open_versioned_json

FORMAT_VERSION = 1
BACKUP_DIRECTORY = ".backup"
_MANIFEST = ".backup.json"
_WORK_DIRECTORY = ".fixing"


class Transaction:
    """Write the new files to `staging_directory`, then `commit`."""

    def __init__(self, directory: Path) -> None:
        self.directory = directory
        self._work = directory / _WORK_DIRECTORY
        self.staging_directory = self._work / "new"
        self._old, self._current = self._work / "old", self._work / "current"

    def commit(self, remove: Collection[str], also_back_up: Collection[str]) -> Path:
        """Returns the backup directory, which has the replaced files and `also_back_up`."""
        written = sorted(os.listdir(self.staging_directory))
        changed_names = sorted({*written, *remove})
        self._back_up_files({*changed_names, *also_back_up})
        for name in written:
            if (self.directory / name).is_file():
                shutil.copymode(self.directory / name, self.staging_directory / name)
        # Allocate all disk space before the first visible change.
        links = self._work / "links"
        links.mkdir()
        try:
            (self._work / "next").symlink_to(self.staging_directory.name)
        except OSError as error:
            raise DataError(
                f"cannot create a symbolic link in {self.directory}: {error.strerror}. Nothing was "
                "changed. To write a fixed copy instead, give a DST."
            ) from None
        for name in changed_names:
            (links / name).symlink_to(_get_link_target(name))
        self._current.symlink_to(self._old.name)
        (self.directory / BACKUP_DIRECTORY).mkdir(exist_ok=True)
        for directory in self.staging_directory, self._old:
            for path in *directory.iterdir(), directory:
                sync_path(path)
        sync_path(self._work)

        for name in changed_names:
            (links / name).replace(self.directory / name)
        sync_path(self.directory)
        (self._work / "next").replace(self._current)
        sync_path(self._work)
        return self._archive_backup()

    def _back_up_files(self, names: set[str]) -> None:
        self._old.mkdir()
        absent = sorted(name for name in names if not (self.directory / name).exists())
        for name in sorted(names.difference(absent)):
            # A hard link would let a later edit modify the backup.
            shutil.copy2(self.directory / name, self._old / name)
        manifest = {"format_version": FORMAT_VERSION, "absent": absent}
        (self._old / _MANIFEST).write_text(json.dumps(manifest) + "\n")

    def _archive_backup(self) -> Path:
        backups = self.directory / BACKUP_DIRECTORY
        numbers = [int(name) for name in os.listdir(backups) if name.isdecimal()]
        backup = self._old.rename(backups / str(max(numbers, default=0) + 1))
        sync_path(backups)
        return backup

    def resolve_symlinks(self) -> None:
        """Replace the symlinks by the files that `current` points to, even after a crash."""
        if self._current.is_symlink():
            if os.readlink(self._current) == self.staging_directory.name and self._old.exists():
                self._archive_backup()
            for path in list(self.directory.iterdir()):
                if path.is_symlink() and os.readlink(path) == _get_link_target(path.name):
                    if path.exists():
                        (self._current / path.name).replace(path)
                    else:
                        path.unlink()
            sync_path(self.directory)
        if self._work.exists():
            shutil.rmtree(self._work)
            with suppress(OSError):
                (self.directory / BACKUP_DIRECTORY).rmdir()


@contextmanager
def open_transaction(directory: Path) -> Iterator[Transaction]:
    """An exclusive transaction on `directory`."""
    with lock_directory(directory / "fix_data_dir"):
        transaction = Transaction(directory)
        transaction.resolve_symlinks()
        try:
            transaction.staging_directory.mkdir(parents=True)
            yield transaction
        finally:
            transaction.resolve_symlinks()


def copy_backup(directory: Path, number: int, target: Path) -> list[str]:
    """Copy a backup's files into `target`. Returns the names that it records as absent."""
    backup = directory / BACKUP_DIRECTORY / str(number)
    if not (manifest := backup / _MANIFEST).exists():
        names = (path.parent.name for path in directory.glob(f"{BACKUP_DIRECTORY}/*/{_MANIFEST}"))
        available = ", ".join(sorted(names, key=lambda name: (len(name), name))) or "none"
        raise DataError(f"{directory} has no backup {number}. Available: {available}.")
    with open_versioned_json(manifest, FORMAT_VERSION, "Copy the files back by hand.") as fields:
        absent = set(fields["absent"])
    for path in backup.iterdir():
        if path.name != _MANIFEST:
            shutil.copy2(path, target / path.name)
    return [name for name in os.listdir(directory) if name in absent]


def _get_link_target(name: str) -> str:
    return f"{_WORK_DIRECTORY}/current/{name}"
