"""Time intervals, drawn on one line of a terminal."""

import math
from collections.abc import Iterable

from uttprep.vad.scp import Interval

FULL, PARTIAL, EMPTY = "█", "▒", "·"
TO_ASCII = str.maketrans({FULL: "#", PARTIAL: "+", EMPTY: "."})
_COLUMNS_PER_LABEL = 8


def draw_intervals(intervals: Iterable[Interval], seconds: float, width: int) -> str:
    """A column is full, partial or empty, so that no interval or gap is too short to show."""
    coverage = [0.0] * width
    previous_end = 0.0
    for start, end in sorted(intervals):
        start, end = max(start / seconds * width, previous_end), min(end / seconds * width, width)
        for column in range(int(start), math.ceil(end)):
            coverage[column] += max(min(end, column + 1) - max(start, column), 0)
        previous_end = max(previous_end, end)
    return "".join(FULL if part > 0.999 else PARTIAL if part > 1e-9 else EMPTY for part in coverage)


def draw_axis(seconds: float, width: int) -> str:
    """Tick labels for `draw_intervals`, each starting in the column of its time."""
    line = ""
    for time in compute_ticks(seconds, width // _COLUMNS_PER_LABEL):
        line = line.ljust(int(time / seconds * width + 1e-9)) + f"{time:g}"
    return f"{line} s"


def compute_ticks(seconds: float, max_count: int) -> list[float]:
    step = round_step(seconds / max_count)
    return [index * step for index in range(math.ceil(seconds / step))]


def round_step(minimum: float) -> float:
    """The smallest of 1, 2 or 5 times a power of ten that is at least `minimum`."""
    power = 10.0 ** math.floor(math.log10(minimum))
    return next(power * factor for factor in (1, 2, 5, 10) if power * factor >= minimum)


def find_gaps(intervals: Iterable[Interval], seconds: float) -> list[Interval]:
    """The complement of sorted `intervals` between 0 and `seconds`."""
    edges = [0.0, *(edge for interval in intervals for edge in interval), seconds]
    return [(start, end) for start, end in zip(edges[::2], edges[1::2], strict=True) if start < end]
