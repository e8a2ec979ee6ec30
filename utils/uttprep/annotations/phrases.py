"""utt2phrases: the cues or sentences of an utterance, as `UTT START:END:OFFSET ...`."""

import math
from collections.abc import Iterable
from contextlib import suppress
from typing import NamedTuple

from uttprep.errors import DataError

PHRASES_FILENAME = "utt2phrases"


class Phrase(NamedTuple):
    start: float
    end: float
    offset: int
    """The index of its first character in the utterance's row of `text`."""


def format_phrases(phrases: Iterable[Phrase]) -> str:
    return " ".join(f"{start:z.3f}:{end:z.3f}:{offset}" for start, end, offset in phrases)


def parse_phrases(row: str) -> list[Phrase]:
    fields = (field.split(":") for field in row.split())
    with suppress(ValueError):
        phrases = [Phrase(float(start), float(end), int(offset)) for start, end, offset in fields]
        if all(math.isfinite(start + end) for start, end, _ in phrases):
            return phrases
    raise DataError(f"{PHRASES_FILENAME} has {row[:60]!r}, not START:END:OFFSET")
