"""Read and write Praat's TextGrid text, long or short.

For Praat the file is a sequence of strings, numbers and flags, and all else is a comment. praatio
parses by lines instead, so it rejects valid files and accepts truncated ones.
"""

import math
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from typing import NamedTuple

from uttprep.errors import DataError

INTERVAL_TIER = "IntervalTier"
_STRING = r'"(?:[^"]++|"")*+"'
_TOKEN = re.compile(
    rf"{_STRING}(?=[ \t]*(?:$|!))"
    r'|(?<== )"[^\n=]*"(?=[ \t]*$)'  # Some scripts do not double the quotes inside a label.
    rf"|{_STRING}"
    r"|(?<![^\s=])[-+]?\.?\d[\d.,]*(?:[eE][-+]?\d+)?|<\w+>|![^\n]*|\[[\d ]*\]",
    re.MULTILINE,
)
_REMEDY = "Open it in Praat, and save it as a text file"


class LabeledInterval(NamedTuple):
    """In seconds. For a point, `end` equals `start`."""

    start: float
    end: float
    label: str


class Tier(NamedTuple):
    kind: str
    """Praat's class name: `IntervalTier`, or `TextTier` for points."""
    name: str
    entries: list[LabeledInterval]


class _TokenReader:
    def __init__(self, text: str) -> None:
        self._text, self._tokens, self._position = text, _find_tokens(text), 0

    def read_token(self) -> str:
        """The next token, or "" at the end of the file."""
        match = next(self._tokens, None)
        self._position = match.start() if match else len(self._text)
        return match[0] if match else ""

    def read_string(self) -> str:
        if not (token := self.read_token()).startswith('"'):
            raise self.create_error("a quoted string", token)
        return token[1:-1].replace('""', '"').strip()

    def read_number(self) -> float:
        token = self.read_token()
        with suppress(ValueError):
            if math.isfinite(number := float(token)):
                return number
        raise self.create_error("a number", token)

    def create_error(self, expected: str, token: str) -> DataError:
        line_number = self._text.count("\n", 0, self._position) + 1
        return DataError(
            f"line {line_number}: the TextGrid is truncated or damaged: expected {expected}, "
            f"found {token[:40] or 'the end of the file'}. {_REMEDY}"
        )


def read_tiers(text: str) -> list[Tier]:
    """Every entry, in file order. A negative time is read as zero."""
    reader = _TokenReader(text)
    if not reader.read_token().startswith('"ooTextFile') or reader.read_token() != '"TextGrid"':
        raise DataError(f"the TextGrid header is missing. {_REMEDY}")
    reader.read_number()
    reader.read_number()
    if (flag := reader.read_token()) not in ("<exists>", "<absent>"):
        raise reader.create_error("<exists>", flag)
    tier_count = int(reader.read_number()) if flag == "<exists>" else 0
    tiers = [_read_tier(reader) for _ in range(tier_count)]
    if token := reader.read_token():
        raise reader.create_error("the end of the file", token)
    return tiers


def has_negative_times(text: str) -> bool:
    return any(re.match(r"-[0.]*[1-9]", match[0]) for match in _find_tokens(text))


def _find_tokens(text: str) -> Iterator[re.Match[str]]:
    return (match for match in _TOKEN.finditer(text) if match[0][0] not in "![")


def _read_tier(reader: _TokenReader) -> Tier:
    if (kind := reader.read_string()) not in (INTERVAL_TIER, "TextTier"):
        raise reader.create_error("IntervalTier or TextTier", kind)
    name, _, _ = reader.read_string(), reader.read_number(), reader.read_number()
    entries = []
    for _ in range(int(reader.read_number())):
        start = max(0.0, reader.read_number())
        end = max(0.0, reader.read_number()) if kind == INTERVAL_TIER else start
        entries.append(LabeledInterval(start, end, reader.read_string()))
    return Tier(kind, name, entries)


def format_textgrid(tiers: Iterable[Tier], duration: float) -> str:
    """Gaps become empty intervals. Intervals must be sorted, disjoint and longer than zero."""
    from praatio.utilities.textgrid_io import getTextgridAsStr

    bounds = {"xmin": 0, "xmax": round_time(duration)}
    converted = []
    for kind, name, entries in tiers:
        rows = [(round_time(start), round_time(end), label) for start, end, label in entries]
        points = [row[1:] for row in rows]
        fields = {"class": kind, "name": name, "entries": rows if kind == INTERVAL_TIER else points}
        converted.append(bounds | fields)
    textgrid = bounds | {"tiers": converted}
    return str(getTextgridAsStr(textgrid, "long_textgrid", includeBlankSpaces=True))


def round_time(seconds: float) -> float:
    """Remove floating-point noise, and values so small that praatio would write an exponent."""
    return round(seconds, 9) if seconds >= 1e-4 else 0
