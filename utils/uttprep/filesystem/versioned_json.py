"""The JSON files that uttprep stores, each with a `format_version`."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated, Any

from msgspec import Meta

from uttprep.errors import DataError

# No system call accepts a NUL, or a surrogate that does not stand for a byte.
_INVALID_CHARACTERS = r"\x00\ud800-\udc7f\udd00-\udfff"
type OsString = Annotated[str, Meta(pattern=rf"^[^{_INVALID_CHARACTERS}]*$")]
type Filename = Annotated[str, Meta(pattern=rf"^(?!\.\.?$)[^/{_INVALID_CHARACTERS}]*$")]


@contextmanager
def open_versioned_json(path: Path, max_version: int, remedy: str) -> Iterator[dict[str, Any]]:
    """The other fields. An error of the block that parses them reports `path` as corrupt."""
    try:
        fields = json.loads(path.read_bytes())
        if (version := fields.pop("format_version")) <= max_version:
            yield fields
            return
    except AttributeError, KeyError, RecursionError, TypeError, ValueError:
        raise DataError(f"{path} is corrupt. {remedy}") from None
    raise DataError(f"{path} has format version {version}. Upgrade uttprep to read it.")
