"""A digest of the code that a stage uses, so that an upgrade invalidates only what it affects."""

import hashlib
import os
import re
import sys
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

_PACKAGE = Path(__file__).parent.parent
# Also matches imports inside functions, which a skipped stage never executes.
_IMPORT = re.compile(rb"^ *(?:from ([\w.]+) import (\([^)]*\)|.*)|import ([\w.]+))", re.MULTILINE)
# A module that matches a pattern depends on the files with those suffixes under its directory.
_RESOURCE_SUFFIXES = {
    re.compile(rb"__file__\)\.with_name\("): (".toml", ".html", ".css", ".js"),
    re.compile(rb"pkgutil\.iter_modules\("): (".py",),
}
_DISTRIBUTION_NAMES = {"iso639": "iso639_lang", "pympi": "pympi_ling"}


def hash_code(script: str | Path) -> str:
    """Covers `script`, its transitive uttprep imports, their data files and library versions."""
    file_digests: dict[Path, bytes] = {}
    libraries: set[str] = set()
    pending = [Path(script)]
    while pending:
        if (path := pending.pop()) in file_digests:
            continue
        content = path.read_bytes()
        file_digests[path] = hashlib.sha256(content).digest()
        if path.suffix != ".py":
            continue
        for module, names, plain_module in _IMPORT.findall(content):
            package, *parts = (module or plain_module).decode().split(".")
            if package == "uttprep":
                pending += _find_modules(_PACKAGE.joinpath(*parts), names.decode())
            elif package not in sys.stdlib_module_names:
                libraries.add(_DISTRIBUTION_NAMES.get(package, package))
        for pattern, suffixes in _RESOURCE_SUFFIXES.items():
            if _PACKAGE in path.parents and pattern.search(content):
                pending += (each for each in path.parent.rglob("*") if each.suffix in suffixes)
    versions = "".join(sorted(_find_library_versions(libraries))).encode()
    return hashlib.sha256(b"".join([*sorted(set(file_digests.values())), versions])).hexdigest()


def _find_modules(base: Path, imported_names: str) -> list[Path]:
    if (module := base.with_suffix(".py")).is_file():
        return [module]
    names = re.findall(r"\w+", imported_names) + ["__init__"] * (base != _PACKAGE)
    return [path for name in names if (path := base / f"{name}.py").is_file()]


def _find_library_versions(libraries: set[str]) -> Iterator[str]:
    """From the names of .dist-info directories; importlib.metadata costs 20 ms to import."""
    for directory in sys.path:
        with suppress(OSError):
            for name in os.listdir(directory):
                if name.endswith(".dist-info") and name.partition("-")[0].lower() in libraries:
                    yield name
