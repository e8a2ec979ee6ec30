"""A digest of the code that a stage runs, so that an upgrade invalidates its cached output."""

import hashlib
import marshal
import os
import sys
from collections.abc import Iterator
from contextlib import suppress
from functools import cache
from pathlib import Path

PACKAGE_DIRECTORY = Path(__file__).parent.parent
# Not every installed distribution, so that installing an unrelated one rebuilds nothing.
_LIBRARIES = (
    "anyascii av icu4py iso639_lang jinja2 kaldiio msgspec numba numpy onnx onnxruntime praatio "
    "pyarrow python_calamine pyvi rapidfuzz soundfile soxr sudachidict_small sudachipy torch "
    "transformers webencodings"
)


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
