"""CTM files: `ID CHANNEL START DURATION WORD [CONFIDENCE ...]`, with times in seconds."""

import math
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from uttprep.datadir.table import read_line_batches
from uttprep.errors import DataError

COMMENT_PREFIX = ";;"
TIME_DECIMALS = 4


class CtmWord(NamedTuple):
    key: str
    """An utterance id or a recording id."""
    channel: str
    start: float
    end: float
    word: str
    trailer: str = ""
    """The fields after the word, verbatim."""

    @property
    def confidence(self) -> float | None:
        try:
            return float(self.trailer.partition(" ")[0])
        except ValueError:
            return None


def read_ctm(path: Path) -> Iterator[CtmWord]:
    """Stream the words in file order. DataError names the first malformed line."""
    for number, line in read_ctm_lines(path):
        try:
            if not (line.startswith(COMMENT_PREFIX) or is_marker_line(line)):
                yield parse_ctm_line(line)
        except DataError as error:
            raise DataError(f"{path} line {number}: {error}") from None


def read_ctm_lines(path: Path) -> Iterator[tuple[int, str]]:
    """Stream the non-blank lines with their numbers."""
    lines = (line for text in read_line_batches(path) for line in text[:-1].split("\n"))
    # Files that were joined with cat have a BOM at the start of a line.
    stripped = (line.lstrip("\ufeff").strip() for line in lines)
    return ((number, line) for number, line in enumerate(stripped, 1) if line)


def is_marker_line(line: str) -> bool:
    """Such as `ID CHANNEL * * <ALT_BEGIN>`, which has no times."""
    return "*" in line and line.split()[2:4] == ["*", "*"]


def parse_ctm_line(line: str) -> CtmWord:
    try:
        key, channel, start_field, duration_field, word, *trailer = line.split()
        start, duration = float(start_field), float(duration_field)
    except ValueError:
        raise DataError(
            f"{line[:80]!r} is not ID CHANNEL START DURATION WORD, separated by spaces and with "
            f"seconds such as 1.25. Comments start with {COMMENT_PREFIX}"
        ) from None
    if not (0 <= start < math.inf and 0 <= duration < math.inf):
        raise DataError(f"the start ({start}) and duration ({duration}) must be 0 or more seconds")
    return CtmWord(key, channel, start, start + duration, word, " ".join(trailer))


def format_ctm_line(word: CtmWord) -> str:
    """Without a line end. Adjacent words stay adjacent after rounding."""
    start, end = round(word.start, TIME_DECIMALS), round(word.end, TIME_DECIMALS)
    times = f"{_format_seconds(start)} {_format_seconds(end - start)}"
    return f"{word.key} {word.channel} {times} {word.word} {word.trailer}".rstrip()


def _format_seconds(seconds: float) -> str:
    """At least the two decimals that CTM files usually have."""
    return f"{seconds:z.{TIME_DECIMALS}f}".removesuffix("0").removesuffix("0")
