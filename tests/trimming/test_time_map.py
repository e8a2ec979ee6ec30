import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from uttprep.errors import DataError
from uttprep.trimming.time_map import TimeMap, read_time_map

TIME_MAP = TimeMap("rec", 100, 1000, 0, 1000, ((100, 300), (500, 600)))


@st.composite
def generate_time_maps(draw):
    edges = sorted(draw(st.sets(st.integers(0, 1000), min_size=2, max_size=12)))
    return TimeMap("rec", 50, 2000, 7, 1000, tuple(zip(edges[::2], edges[1::2], strict=False)))


@given(generate_time_maps(), st.data())
def test_span_round_trip_preserves_samples(time_map, data):
    source = np.concatenate([np.arange(*frame_range) for frame_range in time_map.ranges])
    first = data.draw(st.integers(0, len(source) - 1))
    stop = data.draw(st.integers(first + 1, len(source)))
    original = time_map.to_original(first / 50, stop / 50)
    assert original == pytest.approx((source[first] / 50, (source[stop - 1] + 1) / 50))
    assert time_map.to_trimmed(*original) == pytest.approx((first / 50, stop / 50))
    assert TimeMap.parse(str(time_map)) == time_map


@pytest.mark.parametrize(
    ("original", "trimmed"),
    [((2.5, 5.5), (1.5, 2.5)), ((2.5, 4), (1.5, 2)), ((3.5, 4), (2, 2)), ((0, 10), (0, 3))],
)
def test_to_trimmed_subtracts_removed_audio(original, trimmed):
    assert TIME_MAP.to_trimmed(*original) == trimmed


def test_to_original_does_not_extend_rounded_word_across_pause():
    assert TIME_MAP.to_original(1.5, 2.004) == (2.5, 3)
    assert TIME_MAP.to_original(1.996, 2.5) == (5, 5.5)


@pytest.mark.parametrize(
    ("value", "cause"),
    [
        ("2 rec 100 9 0 9 1:2", "version 2"),
        ("", "not a line"),
        ("1 rec 100 9 0 9", "not a line"),
        ("1 rec 0 9 0 9 1:2", "not a line"),
        ("1 rec 100 9 0 9 3:5 1:2", "not a line"),
        ("1 rec 100 9 0 9 1:10", "not a line"),
    ],
)
def test_read_time_map_names_malformed_line(tmp_path, value, cause):
    (tmp_path / "time_map").write_text(f"a {TIME_MAP}\nb {value}\n")
    with pytest.raises(DataError, match=f"line 2: b: .*{cause}"):
        read_time_map(tmp_path / "time_map")
