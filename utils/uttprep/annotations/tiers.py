"""Time-aligned labels, independent of the file format."""

from typing import NamedTuple

INTERVAL_TIER = "IntervalTier"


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
