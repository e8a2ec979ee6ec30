"""Loaded into each Python process of a test, to inject a fault at the Nth change to a directory."""

import errno
import os
import resource
import signal
import sys

KIND, POINT, COUNTER, DIRECTORY = os.environ["UTTPREP_FAULT"].split(":")
CHANGES = {"open", "os.mkdir", "os.rename", "os.link", "os.symlink", "os.remove", "os.rmdir"}
counter = os.open(COUNTER, os.O_WRONLY | os.O_APPEND)


def changes_directory(event, args):
    if event not in CHANGES or isinstance(args[0], int):
        return False
    if event == "open" and not args[2] & (os.O_WRONLY | os.O_RDWR):
        return False
    path = os.fsdecode(args[1 if event in ("os.link", "os.symlink") else 0])
    # shutil.rmtree names each entry relative to an open directory.
    return path.startswith(DIRECTORY) or not os.path.isabs(path)


def inject_fault(event, args):
    if not changes_directory(event, args):
        return
    if not 0 < int(POINT) <= os.fstat(counter).st_size + 1:
        os.write(counter, b".")
    elif KIND == "kill":
        os.killpg(0, signal.SIGKILL)
    else:
        resource.setrlimit(resource.RLIMIT_FSIZE, (0, 0))  # Files still open, but writes fail.
        if event in ("os.mkdir", "os.symlink") and not os.path.exists(args[event != "os.mkdir"]):
            raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC), args[0])


sys.addaudithook(inject_fault)
