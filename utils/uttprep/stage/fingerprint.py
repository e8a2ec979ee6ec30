"""Fingerprints of a stage's inputs: tables and code by content, audio by size and mtime."""

import hashlib
import marshal
import os
import shlex
import stat
import sys
from collections.abc import Iterable, Iterator
from contextlib import suppress
from functools import cache
from pathlib import Path

from uttprep.datadir.scp import parse_scp_entry

PACKAGE_DIRECTORY = Path(__file__).parent.parent
# Not every installed distribution, so that installing an unrelated one rebuilds nothing.
_LIBRARIES = (
    "anyascii av icu4py iso639_lang jinja2 kaldiio msgspec numba numpy onnx onnxruntime praatio "
    "pyarrow python_calamine pyvi rapidfuzz soundfile soxr sudachidict_small sudachipy torch "
    "transformers webencodings"
)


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


def hash_code(callback: object = None) -> str:
    """Covers the package, its libraries' versions, and the file that defines `callback`."""
    content = b""
    function = getattr(callback, "func", callback)  # That of a functools.partial.
    if code := getattr(function, "__code__", None):
        path = Path(code.co_filename)  # A script on stdin has no file.
        content = path.read_bytes() if path.is_file() else marshal.dumps(code)
    return hashlib.sha256(_hash_package(PACKAGE_DIRECTORY) + content).hexdigest()


@cache
def _hash_package(root: Path) -> bytes:
    digest = hashlib.blake2b(" ".join(sorted(set(_list_library_versions()))).encode())
    for directory, subdirectories, names in os.walk(root, followlinks=True):
        subdirectories[:] = sorted(set(subdirectories) - {"__pycache__", "demo_corpus"})
        for name in sorted(name for name in names if not name.startswith(".")):
            with open(f"{directory}/{name}", "rb", buffering=0) as file:
                digest.update(file.read())
    return digest.digest()


def _list_library_versions() -> Iterator[str]:
    """From the names of .dist-info directories; importlib.metadata costs 20 ms to import."""
    libraries = _LIBRARIES.split()
    for directory in sys.path:
        with suppress(OSError):
            for name in os.listdir(directory):
                if name.endswith(".dist-info") and name.partition("-")[0].lower() in libraries:
                    yield name
