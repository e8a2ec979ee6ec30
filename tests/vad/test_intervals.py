from itertools import pairwise

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from uttprep.vad.detect import apply_hysteresis, smooth_spans
from uttprep.vad.kaldi import find_true_runs
from uttprep.vad.settings import DetectorSettings

NO_SMOOTHING = DetectorSettings(min_speech=0, min_silence=0, pad_start=0, pad_end=0)


def test_hysteresis_requires_threshold_once_per_run():
    probabilities = np.array([0.4, 0.4, 0.1, 0.4, 0.9, 0.4, 0.1, 0.5], np.float32)
    assert apply_hysteresis(probabilities, 0.5) == [(3, 6), (7, 8)]


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ({}, [(1, 2), (2.5, 2.6), (9, 10)]),
        ({"min_silence": 0.5}, [(1, 2), (2.5, 2.6), (9, 10)]),
        ({"min_silence": 0.51}, [(1, 2.6), (9, 10)]),
        ({"min_speech": 0.2}, [(1, 2), (9, 10)]),
        ({"min_speech": 0.2, "min_silence": 1}, [(1, 2.6), (9, 10)]),
        ({"pad_start": 0.5}, [(0.5, 2.6), (8.5, 10)]),
        ({"pad_end": 0.1}, [(1, 2.1), (2.5, 2.7), (9, 10)]),
        ({"pad_start": 1e308, "pad_end": 1e308}, [(0, 10)]),
    ],
)
def test_smoothing_options(options, expected):
    spans = [(100, 200), (250, 260), (900, 1000)]
    assert smooth_spans(spans, 100, 10, NO_SMOOTHING._replace(**options)) == expected


@given(st.lists(st.booleans(), min_size=1), st.tuples(*[st.floats(0, 0.5)] * 3))
def test_intervals_are_sorted_disjoint_and_cover_voiced_frames(voiced, times):
    settings = NO_SMOOTHING._replace(min_silence=times[0], pad_start=times[1], pad_end=times[2])
    seconds = (len(voiced) - 0.5) / 10  # The last frame is not whole.
    actual = smooth_spans(find_true_runs(np.array(voiced)), 10, seconds, settings)
    edges = [time for interval in actual for time in interval]
    assert all(0 <= earlier < later <= seconds for earlier, later in pairwise(edges))
    for frame in np.flatnonzero(voiced):
        assert any(start <= frame / 10 < end for start, end in actual)
