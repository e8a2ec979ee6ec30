"""Read the text files of a corpus, and normalize their labels."""

import gzip
import os
import re
import zlib
from collections.abc import Iterator

from uttprep.errors import DataError
from uttprep.filesystem.text import stream_text

MAX_LINE_CHARACTERS = 10_000_000
ENCODING_REMEDY = "Save it as UTF-8, or if all text files share an encoding, add --encoding NAME"
_ANSI_ESCAPE_OR_BOM = re.compile("\x1b\\[[0-9;]*m|\ufeff")
# JSON strings and file names may contain surrogates, which UTF-8 cannot encode.
_CONTROL_OR_SURROGATE = re.compile("[\0-\x1f\x7f-\x9f\ud800-\udfff]")
# SPPAS numbers its pauses gpf_N, and its untranscribed units ipu_N or gpd_N.
_SILENCE_LABEL = re.compile(r"|#|sil|<sil(ence)?>|\[sil(ence)?\]|<p:>|(gpf|gpd|ipu)_\d+( ?#)?")


def _stream_blocks(path: str, encoding: str) -> Iterator[str]:
    if not os.path.isfile(path):  # Opening a FIFO would block.
        raise DataError(f"{path} is a broken link or not a regular file")
    open_file = gzip.open if path.lower().endswith(".gz") else open
    try:
        yield from stream_text(path, encoding, ENCODING_REMEDY, open_file=open_file)
    except (gzip.BadGzipFile, EOFError, zlib.error) as error:
        raise DataError(f"{path} is truncated or damaged ({error}). Download it again") from None


def read_corpus_text(path: str, encoding: str) -> str:
    return "".join(_stream_blocks(path, encoding))


def stream_lines(
    path: str, encoding: str, max_length: float = MAX_LINE_CHARACTERS
) -> Iterator[str]:
    """All lines, without their terminators. A .gz file is decompressed."""
    fragments: list[str] = []
    for block in _stream_blocks(path, encoding):
        first, *lines = block.split("\n")
        fragments.append(first)
        if sum(map(len, fragments)) > max_length:
            raise DataError(f"{path} has a line of over {max_length:,} characters")
        if lines:
            yield "".join(fragments)
            fragments = [lines.pop()]
            yield from lines
    yield "".join(fragments)


def read_numbered_lines(path: str, encoding: str) -> Iterator[tuple[int, str]]:
    """The non-blank lines, with normalized white space."""
    lines = map(normalize_whitespace, stream_lines(path, encoding))
    return ((number, line) for number, line in enumerate(lines, 1) if line)


def normalize_whitespace(text: str) -> str:
    """Replace each run of white space and control characters by one space."""
    if not text.isprintable():
        text = _CONTROL_OR_SURROGATE.sub(" ", _ANSI_ESCAPE_OR_BOM.sub("", text))
    elif "  " not in text:
        return text.strip()  # Space is the only printable white space.
    return " ".join(text.split())


def is_silence(label: str) -> bool:
    return bool(_SILENCE_LABEL.fullmatch(label.strip().lower()))
