"""File-system operations that are safe against a kill or a power failure."""

import os
import shutil
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path


def sync_path(path: Path) -> None:
    """Flush one file, or the entries of one directory, to disk."""
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)


def sync_file_system(directory: Path) -> None:
    """Flush the file system of `directory`, which is far cheaper than syncing each file."""
    if sys.platform != "linux":
        os.sync()
        return
    import ctypes

    # os.sync would also wait for every other mount of a shared cluster node.
    descriptor = os.open(directory, os.O_RDONLY)
    try:
        if ctypes.CDLL(None, use_errno=True).syncfs(descriptor):
            raise OSError(ctypes.get_errno(), os.strerror(ctypes.get_errno()), str(directory))
    finally:
        os.close(descriptor)


@contextmanager
def write_atomically(path: Path) -> Iterator[Path]:
    """A temporary path to write to, which replaces `path` and takes its mode and group."""
    temporary_path = path.with_name(f".{path.name}.{os.getpid()}.partial")
    try:
        if previous := path.exists() and path.stat():
            temporary_path.touch(0o600)
        yield temporary_path
        sync_path(temporary_path)
        if previous:
            with suppress(PermissionError):  # FAT has no modes, and the group may be foreign.
                temporary_path.chmod(previous.st_mode)
                os.chown(temporary_path, -1, previous.st_gid)
        temporary_path.replace(path)
    finally:
        temporary_path.unlink(missing_ok=True)


def link_or_copy(source: str | Path, target: str | Path) -> None:
    """Hard-link a file, or else copy it with its mtime."""
    try:
        os.link(source, target, follow_symlinks=False)
    except OSError:
        shutil.copy2(source, target, follow_symlinks=False)  # FAT and SMB have no hard links.
