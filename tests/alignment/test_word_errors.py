import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from uttprep.alignment.graph import build_graph
from uttprep.alignment.mfcc import list_block_ranges
from uttprep.alignment.mismatch import compute_flag_threshold
from uttprep.alignment.search import find_best_path
from uttprep.alignment.word_errors import compute_edit_gains

UNIT_COUNT = 4


def compute_best_score(scores, words):
    graph = build_graph(words, UNIT_COUNT, "hmm")
    path = find_best_path(scores, graph)
    skips = graph.skip_scores[path[np.diff(path, prepend=0) == 2]].sum()
    return scores[np.arange(len(scores)), graph.columns[path]].sum() + skips


def compute_gains(scores, words):
    graph = build_graph(words, UNIT_COUNT, "hmm")
    return compute_edit_gains(scores, graph, np.full(len(scores), -1, np.float32))


@given(st.lists(st.lists(st.integers(1, 3), min_size=1, max_size=3), min_size=1, max_size=4))
def test_removal_gain_bounds_that_of_realigning_without_the_word(words):
    scores = np.random.default_rng(len(words)).normal(size=(40, 10)).astype(np.float32)
    baseline = compute_best_score(scores, words)
    for index, gain in enumerate(compute_gains(scores, words).removal):
        expected = compute_best_score(scores, words[:index] + words[index + 1 :]) - baseline
        # The passes may also skip the last state before a boundary, which the search charges for.
        assert expected - 1e-3 <= gain <= expected + 6


@pytest.mark.parametrize(
    ("words", "edit", "index"),
    [
        ([(1,), (3,)], "insertion", 1),
        ([(1,), (2,), (1,), (3,)], "removal", 2),
        ([(1,), (3, 1), (3,)], "replacement", 1),
    ],
)
def test_largest_gain_is_at_the_wrong_word(words, edit, index):
    scores = np.full((60, 10), -8, np.float32)
    scores[np.arange(60), np.arange(2, 8).repeat(10)] = 0
    assert max(map(np.max, compute_gains(scores, [(1,), (2,), (3,)]))) < 0
    gains = getattr(compute_gains(scores, words), edit)
    assert gains.argmax() == index and gains[index] > 8


def test_flag_threshold_follows_matching_transcripts_but_not_wrong_ones():
    matching = np.random.default_rng(0).exponential(0.25, 2000).tolist()
    for scores in matching, matching + [5.0] * 100:
        assert 0.005 < np.mean(np.array(matching) > compute_flag_threshold(scores)) < 0.03
    assert compute_flag_threshold([5.0] * 100) < 5


@given(st.integers(0, 100), st.integers(1, 2000))
def test_block_ranges_cover_the_audio(start, length):
    ranges = list_block_ranges(start, start + length, rate=10)
    assert [i for first, stop in ranges for i in range(first, stop)] == [
        *range(start, start + length)
    ]
    assert all(0 < stop - first <= 300 for first, stop in ranges)
