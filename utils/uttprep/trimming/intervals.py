"""From intervals in seconds to the samples that they cover."""

import math
from collections.abc import Iterable

import numpy as np
from numpy.typing import ArrayLike

from uttprep.audio.samples import Samples
from uttprep.errors import DataError
from uttprep.trimming.time_map import OVERSHOOT_SECONDS, FrameRange
from uttprep.vad.scp import merge_intervals

# vad.scp has four decimals, and its last END is rounded down so that ESPnet stays within the audio.
_END_PRECISION_SECONDS = 1e-4


def trim(samples: ArrayLike, rate: int, intervals: Iterable[tuple[float, float]]) -> Samples:
    """A new array of the samples within `intervals`, which are (start, end) in seconds.

    `samples` is frames, or frames x channels, and keeps its type. With no interval, all is kept.
    """
    array = np.asarray(samples)
    if not 0 < rate < math.inf:
        raise DataError(f"the sample rate must be positive, not {rate}")
    if array.ndim not in (1, 2) or (array.ndim == 2 and 0 < len(array) <= 8 < array.shape[1]):
        raise DataError(
            f"samples must be frames, or frames x channels, not of shape {array.shape}. "
            "If channels come first, pass samples.T"
        )
    ranges = convert_intervals(intervals, rate, len(array)) or [(0, len(array))]
    return np.concatenate([array[start:stop] for start, stop in ranges])


def convert_intervals(
    intervals: Iterable[tuple[float, float]], rate: int, frames: int, segment_overshoot: float = 0
) -> list[FrameRange]:
    """The frame ranges that the intervals cover: sorted, merged and not empty.

    `segment_overshoot` is the time by which the utterance's segment runs past its recording.
    """
    duration = frames / rate
    # Half a sample more, so that 0.1 s exactly is never rejected for a rounding error.
    max_end = duration + segment_overshoot + OVERSHOOT_SECONDS + 0.5 / rate
    covered = []
    for interval in intervals:
        # As Python floats, since a float32 times the rate is not exact to the sample.
        start, end = map(float, interval)
        if not 0 <= start <= end:
            raise DataError(
                f"the interval {start}:{end} must be two numbers of seconds, 0 <= start <= end"
            )
        if end > max_end:
            raise DataError(
                f"the interval {start}:{end} ends after the audio, which lasts {duration:.4f} s. "
                "Check that the times belong to this audio, and are in seconds from the start of "
                "the utterance"
            )
        reaches_end = start < end and frames - end * rate < _END_PRECISION_SECONDS * rate + 1
        stop = frames if reaches_end else min(round(end * rate), frames)
        covered.append((round(start * rate), stop))
    return merge_intervals((first, stop) for first, stop in covered if first < stop)
