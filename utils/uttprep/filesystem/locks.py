"""Locks that serialize concurrent writers of a directory."""

import errno
import fcntl
import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from uttprep.program import log

_WAITING_MESSAGE = "another run is writing {}; waiting for its lock"


def wait_for_lock(descriptor: int, locked_path: str | Path) -> bool:
    """Lock an open file, or return False on a file system without flock, such as some Lustre.

    The kernel releases the lock when its holders exit, so none is stale.
    """
    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        log.info(_WAITING_MESSAGE.format(locked_path))
        fcntl.flock(descriptor, fcntl.LOCK_EX)
    except OSError as error:
        if error.errno not in (errno.ENOSYS, errno.ENOLCK, errno.EOPNOTSUPP):
            raise
        return False
    return True


@contextmanager
def lock_directory(directory: Path) -> Iterator[None]:
    """Hold the exclusive write lock of a directory, which need not exist yet."""
    path = directory.with_name(f".{directory.name}.lock")
    while True:
        with path.open("a") as file:
            if not wait_for_lock(file.fileno(), directory):
                break
            try:
                # The previous holder unlinks the file, so this descriptor may be stale.
                if not os.path.samestat(os.fstat(file.fileno()), path.stat()):
                    continue
            except FileNotFoundError:
                continue
            try:
                yield
            finally:
                path.unlink()
            return

    # Imported only here: filelock loads asyncio, which would add 35 ms to every stage.
    from filelock import SoftFileLock

    path.unlink(missing_ok=True)
    lock = SoftFileLock(path.with_suffix(".softlock"))
    if os.path.exists(lock.lock_file):
        log.info(f"{_WAITING_MESSAGE.format(directory)}, {lock.lock_file}")
    with lock:
        yield
