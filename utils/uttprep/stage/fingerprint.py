"""Fingerprints of a stage's inputs: tables by content, audio by size and modification time."""

import hashlib
import os
import shlex
import stat
from collections.abc import Iterable
from pathlib import Path

from uttprep.datadir.scp import parse_scp_entry


def hash_file(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def hash_strings(strings: Iterable[str]) -> str:
    digest = hashlib.sha256()
    for string in strings:
        digest.update(os.fsencode(string) + b"\n")
    return digest.hexdigest()


def stat_file(path: str | Path) -> str:
    """`SIZE:MTIME`, or an empty string if `path` is not a regular file."""
    try:
        status = os.stat(path)
    except OSError, ValueError:
        return ""
    # The mtime of a directory or a device changes with unrelated writes.
    return f"{status.st_size}:{status.st_mtime_ns}" if stat.S_ISREG(status.st_mode) else ""


def list_entry_paths(entry: str) -> list[str]:
    """The possible files of an scp entry: its path, or the arguments of its command."""
    parsed = parse_scp_entry(entry)
    if (command := parsed.command) is None:
        return [parsed.path] if parsed.offset is None else [parsed.path, entry]
    try:
        argv = shlex.split(command) if set("'\"\\").intersection(command) else command.split()
    except ValueError:
        return []  # The shell reports the syntax error.
    words = (argument.strip("<|;").rpartition("=")[2] for argument in argv)
    return [path for word in words if "." in word or "/" in word for path in list_entry_paths(word)]


def stat_entry(entry: str) -> str:
    """The stamps of the files that an scp entry references."""
    return stat_file(entry) or " ".join(filter(None, map(stat_file, list_entry_paths(entry))))
