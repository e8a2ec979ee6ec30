"""Choose the cheapest cuts that keep segments within the limits."""

import sys
from collections.abc import Sequence
from typing import NamedTuple

PADDING = 0.3
"""The seconds of a pause that a segment keeps at each end."""

# A longer pause is always cut, unless that leaves a segment under the minimum duration.
_MAX_INNER_PAUSE = 2.0
_LONG_PAUSE_COST = -1.0
_ROUNDING_MARGIN = 0.001
_TOO_SHORT_COST = 8.0
_TOO_LONG_COST = 1e6
_FLAGGED_COST_PER_SECOND = 1.0
_MIN_FLAGGED_SECONDS = 3.0


class SegmentLimits(NamedTuple):
    minimum: float
    maximum: float
    """Both in seconds."""
    max_tokens: int = sys.maxsize


class Cut(NamedTuple):
    """One segment ends at `end` and the next begins at `start`. What lies between is left out."""

    end: float
    start: float
    cost: float = 0.0
    follows_low_confidence: bool = False
    """Whether the preceding word will flag its segment, which is therefore kept short."""
    token_count: float = 0.0
    """Whisper's tokens in the preceding word or cue."""


def create_pause_cut(start: float, end: float, cost: float) -> Cut:
    """A cut in the pause from `start` to `end`. `cost` applies unless the pause is long."""
    middle, cost = (start + end) / 2, _LONG_PAUSE_COST if end - start > _MAX_INNER_PAUSE else cost
    return Cut(min(start + PADDING, middle), max(end - PADDING, middle), cost)


def select_cuts(candidates: Sequence[Cut], limits: SegmentLimits) -> list[int]:
    """Indices into `candidates`, which are in time order. The first and last are always included.

    A segment is over a maximum only where two consecutive candidates are that far apart.
    """
    totals, parents = [0.0], [0]
    for index, (end, _, cost, *_) in enumerate(candidates[1:], 1):
        best_total, best_parent = totals[-1] + _TOO_LONG_COST, index - 1
        has_low_confidence, token_count = False, 0.0
        for parent in range(index - 1, -1, -1):
            duration, following = end - candidates[parent].start, candidates[parent + 1]
            token_count += following.token_count
            if duration > limits.maximum - _ROUNDING_MARGIN or token_count > limits.max_tokens:
                break
            # The quadratic term breaks ties in favour of segments of equal duration.
            total = totals[parent] + 0.1 * (duration / limits.maximum) ** 2
            has_low_confidence = has_low_confidence or following.follows_low_confidence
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
