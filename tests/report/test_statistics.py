import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from helpers import ROOT
from uttprep.inspection import timeline
from uttprep.quality.flags import FLAGS
from uttprep.report.drops import categorize_reason
from uttprep.report.histogram import build_histogram


@given(st.lists(st.integers(0, 10**8).map(lambda n: n / 1000), min_size=1))
def test_histogram_counts_every_value_once(values):
    bins = build_histogram({"all": np.array(values)}).bins
    assert sum(each.counts[0] for each in bins) == len(values)
    assert len(bins) <= 42


def test_outlier_goes_into_overflow_bin():
    last = build_histogram({"all": np.array([1, 2, 3] * 40 + [36000])}).bins[-1]
    assert (last.range_text, last.counts) == ("3.1 or more", [1])


def test_timeline_shows_short_intervals_and_gaps():
    assert (
        timeline.draw_intervals([(1, 3), (2, 4.5), (7.1, 7.11), (8, 9.5), (9.6, 12)], 10, 10)
        == "·███▒··▒█▒"
    )
    assert timeline.draw_axis(10, 20) == "0         5 s"
    assert timeline.find_gaps([(0, 1), (2, 3)], 4) == [(1, 2), (3, 4)]


@pytest.mark.parametrize(
    ("reason", "category"),
    [
        ("too short: 0.2 s, under --min-duration 1", "too short"),
        ("flagged no_speech", "flagged no_speech"),
        ("not in text, wav.scp", "not in text, wav.scp"),
        ("/my data/a.wav: the audio is truncated: it has 5 bytes", "the audio is truncated"),
        ("a.wav: no such file. Correct the path", "no such file"),
        (
            "sox a -t wav - |: the pipe failed with exit status 2. It output",
            "the pipe failed with exit status …",
        ),
        ("no transcript for wav/a.sph", "no transcript for …"),
        (
            "/out/vad.scp line 3: a: interval '1:x' is not START:END. Write",
            "interval … is not START:END",
        ),
        ("", "no reason given"),
    ],
)
def test_categorize_reason(reason, category):
    assert categorize_reason(reason) == category


def test_every_flag_is_documented():
    page = (ROOT / "docs" / "debugging.md").read_text("utf-8")
    assert [name for name in FLAGS if f"| `{name}` |" not in page] == []
