"""Read and write Praat's TextGrid text, long or short.

For Praat the file is a sequence of strings, numbers and flags, and all else is a comment. praatio
parses by lines instead, so it rejects valid files and accepts truncated ones.
"""

import math
import re
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from itertools import islice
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
_TIER_KIND = re.compile('" *(?:IntervalTier|TextTier) *"')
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


def read_tiers(text: str) -> list[Tier]:
    """Every entry, in file order. A negative time is read as zero."""
    tokens = _find_tokens(text)
    if not re.fullmatch('"ooTextFile.*"TextGrid"', "".join(m[0] for m in islice(tokens, 2))):
        raise DataError(f"the TextGrid header is missing. {_REMEDY}")

    def read_token(expected: str, is_valid: Callable[[str], object]) -> str:
        """The token at the end of the file is empty."""
        token, position = (match[0], match.start()) if (match := next(tokens, None)) else ("", None)
        with suppress(ValueError):
            if is_valid(token):
                return token
        raise DataError(
            f"line {text[:position].count('\n') + 1}: the TextGrid is truncated or damaged: "
            f"expected {expected}, found {token[:40] or 'the end of the file'}. {_REMEDY}"
        )

    def read_number() -> float:
        return max(0.0, float(read_token("a number", lambda token: math.isfinite(float(token)))))

    def read_string() -> str:
        token = read_token("a quoted string", lambda token: token.startswith('"'))
        return token[1:-1].replace('""', '"').strip()

    read_number(), read_number()  # The time domain.
    has_tiers = read_token("<exists>", {"<exists>", "<absent>"}.__contains__) == "<exists>"
    tiers = []
    for _ in range(int(read_number()) if has_tiers else 0):
        kind = read_token("IntervalTier or TextTier", _TIER_KIND.fullmatch).strip('" ')
        name, _, _ = read_string(), read_number(), read_number()
        entries = []
        for _ in range(int(read_number())):
            start = read_number()
            end = read_number() if kind == INTERVAL_TIER else start
            entries.append(LabeledInterval(start, end, read_string()))
        tiers.append(Tier(kind, name, entries))
    read_token("the end of the file", lambda token: not token)
    return tiers


def has_negative_times(text: str) -> bool:
    return any(re.match(r"-[0.]*[1-9]", match[0]) for match in _find_tokens(text))


def _find_tokens(text: str) -> Iterator[re.Match[str]]:
    return (match for match in _TOKEN.finditer(text) if match[0][0] not in "![")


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


def pack_tiers(parts: Iterable[list[LabeledInterval]]) -> list[list[LabeledInterval]]:
    """A tier cannot hold overlapping intervals, so each part goes to the first that has room."""
    tiers: list[list[LabeledInterval]] = []
    for part in sorted(filter(None, parts)):
        if available := next((tier for tier in tiers if tier[-1].end <= part[0].start), None):
            available.extend(part)
        else:
            tiers.append(list(part))
    return tiers or [[]]


def round_time(seconds: float) -> float:
    """Remove floating-point noise, and values so small that praatio would write an exponent."""
    return round(seconds, 9) if seconds >= 1e-4 else 0
