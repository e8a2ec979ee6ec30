"""A hidden directory beside DST, in which the new DST is staged until it is complete."""

import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from uttprep.filesystem.atomic import sync_path
from uttprep.filesystem.locks import lock_directory
from uttprep.jobs.results import METADATA_DIRECTORY, list_result_files


class Workspace:
    def __init__(self, destination: Path) -> None:
        self.destination = destination
        self.root = destination.with_name(f".{destination.name}.unfinished")
        # A unique name excludes any cluster job that outlived a previous run.
        self.staging_directory = self.root / f"attempt-{os.urandom(4).hex()}"
        self.edited_files: set[str] = set()
        """The files of DST that a user modified, which invalidates their tasks."""
        self._previous = self.root / "previous"

    def list_previous_attempts(self) -> list[Path]:
        return sorted(set(self.root.glob("attempt-*")) - {self.staging_directory})

    def publish_directory(self) -> None:
        staged = self.staging_directory
        for entry in [*staged.iterdir(), *(staged / METADATA_DIRECTORY).iterdir(), staged]:
            if not entry.is_symlink():
                sync_path(entry)
        if self.destination.exists():
            self.destination.rename(self._previous)
        staged.rename(self.destination)
        sync_path(self.destination.parent)
        self.discard_attempts()

    def discard_attempts(self) -> None:
        self.recover_state()
        shutil.rmtree(self.root, ignore_errors=True)

    def recover_state(self) -> None:
        """Roll back an interrupted publication, and delete everything but cached results."""
        if self._previous.exists():
            # Renamed before deletion, so that a partly deleted directory is never restored.
            obsolete = self.root / f"obsolete-{os.urandom(4).hex()}"
            self._previous.rename(obsolete if self.destination.exists() else self.destination)
        for entry in list(self.root.iterdir()) if self.root.exists() else ():
            if not (entry.name.startswith("attempt-") and list_result_files(entry)):
                shutil.rmtree(entry, ignore_errors=True)
        with suppress(OSError):
            self.root.rmdir()


@contextmanager
def open_workspace(destination: Path) -> Iterator[Workspace]:
    """The workspace of `destination`, under an exclusive lock."""
    destination.parent.mkdir(parents=True, exist_ok=True)
    with lock_directory(destination):
        workspace = Workspace(destination)
        workspace.recover_state()
        try:
            yield workspace
        finally:
            workspace.recover_state()
