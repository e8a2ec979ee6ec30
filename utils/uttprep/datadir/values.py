"""Parse the values of segments and utt2channel, and numbers as Kaldi reads them."""

import math
import re
from typing import NamedTuple

_CHANNEL_NUMBER = re.compile("[0-9]{1,3}")


class Segment(NamedTuple):
    """The span of an utterance in its recording, in seconds. An `end` of -1 is the recording's."""

    recording: str
    start: float
    end: float


def parse_number(text: str) -> float:
    """As `float`, without the spellings that only Python accepts."""
    if not text.isascii() or "_" in text:
        raise ValueError(f"{text} is not a number")
    return float(text)


def parse_channel(value: str) -> int:
    """Parse a value of utt2channel: a number from 0, or NIST's A or B."""
    value = {"A": "0", "B": "1"}.get(value.upper(), value)
    if not _CHANNEL_NUMBER.fullmatch(value):
        raise ValueError("expected a channel number, counted from 0")
    return int(value)


def parse_segment(value: str) -> Segment:
    """Parse a line of segments without its key. Raises ValueError with the cause."""
    try:
        recording, start_text, end_text, *channel = value.split()
        start, end = parse_number(start_text), parse_number(end_text)
    except ValueError:
        raise ValueError("expected UTTERANCE RECORDING START END, in seconds") from None
    if channel and not _CHANNEL_NUMBER.fullmatch(" ".join(channel)):
        raise ValueError("only a channel number, counted from 0, may follow END")
    if not (0 <= start < math.inf and (start < end < math.inf or end == -1)):
        raise ValueError("START must be at least 0, and END greater than START (or -1)")
    return Segment(recording, start, end)
