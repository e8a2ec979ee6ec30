"""Choose the cheapest cuts that keep segments within the duration limits."""

from collections.abc import Sequence
from typing import NamedTuple

MAX_INNER_PAUSE = 2.0
"""A longer pause is always cut, unless that leaves a segment under the minimum duration."""
LONG_PAUSE_COST = -1.0
PADDING = 0.3
"""The seconds of a pause that a segment keeps at each end."""

_ROUNDING_MARGIN = 0.001
_TOO_SHORT_COST = 8.0
_TOO_LONG_COST = 1e6
_FLAGGED_COST_PER_SECOND = 1.0
_MIN_FLAGGED_SECONDS = 3.0


class DurationLimits(NamedTuple):
    minimum: float
    maximum: float


class Cut(NamedTuple):
    """One segment ends at `end` and the next begins at `start`. What lies between is left out."""

    end: float
    start: float
    cost: float = 0.0
    follows_low_confidence: bool = False
    """Whether the preceding word will flag its segment, which is therefore kept short."""


def select_cuts(candidates: Sequence[Cut], limits: DurationLimits) -> list[int]:
    """Indices into `candidates`, which are in time order. The first and last are always included.

    A segment is over the maximum only where two consecutive candidates are that far apart.
    """
    totals, parents = [0.0], [0]
    for index, (end, _, cost, _) in enumerate(candidates[1:], 1):
        best_total, best_parent = totals[-1] + _TOO_LONG_COST, index - 1
        has_low_confidence = False
        for parent in range(index - 1, -1, -1):
            if (duration := end - candidates[parent].start) > limits.maximum - _ROUNDING_MARGIN:
                break
            # The quadratic term breaks ties in favour of segments of equal duration.
            total = totals[parent] + 0.1 * (duration / limits.maximum) ** 2
            has_low_confidence = has_low_confidence or candidates[parent + 1].follows_low_confidence
            minimum = limits.minimum
            if has_low_confidence:
                minimum = min(minimum, _MIN_FLAGGED_SECONDS)
                total += _FLAGGED_COST_PER_SECOND * max(duration, _MIN_FLAGGED_SECONDS)
            if duration < minimum:
                total += _TOO_SHORT_COST * (2 - duration / minimum)
            if total < best_total:
                best_total, best_parent = total, parent
        totals.append(best_total + cost)
        parents.append(best_parent)
    selected = [len(candidates) - 1]
    while selected[-1]:
        selected.append(parents[selected[-1]])
    return selected[::-1]
