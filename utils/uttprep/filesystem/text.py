"""Text decoding for every file that a user supplies."""

import codecs
import io
from collections.abc import Callable, Iterator
from functools import partial
from os import PathLike
from typing import Any

import webencodings

from uttprep.errors import DataError

_BLOCK_BYTES = 1 << 18
CONVERT_REMEDY = "Save it as UTF-8, for example with: iconv -f cp1252 -t utf-8"


def read_text(
    path: str | PathLike[str], encoding: str = "utf-8", remedy: str = CONVERT_REMEDY
) -> str:
    """The whole file. A byte-order mark overrides `encoding`; every line ending becomes LF."""
    return "".join(stream_text(path, encoding, remedy))


def stream_text(
    path: str | PathLike[str],
    encoding: str = "utf-8",
    remedy: str = CONVERT_REMEDY,
    *,
    translate_newlines: bool = True,
    open_file: Callable[..., Any] = open,
) -> Iterator[str]:
    """As `read_text`, in chunks that may end anywhere in a line."""
    codec = webencodings.Encoding(encoding, codecs.lookup(encoding))
    newlines = io.IncrementalNewlineDecoder(None, translate=translate_newlines)
    line_number = 1
    with open_file(path, "rb") as file:
        blocks = iter(partial(file.read, _BLOCK_BYTES), b"")
        try:
            for chunk in webencodings.iter_decode(blocks, codec, errors="strict")[0]:
                if "\0" in chunk:
                    raise DataError(f"{path} contains NUL bytes, so it is not {encoding}. {remedy}")
                line_number += chunk.count("\n")
                yield newlines.decode(chunk)
        except UnicodeDecodeError as error:
            line_number += error.object.count(b"\n", 0, error.start)
            raise DataError(
                f"{path} line {line_number}: byte 0x{error.object[error.start]:02X} is not "
                f"{error.encoding}. {remedy}"
            ) from None
    yield newlines.decode("", final=True)
