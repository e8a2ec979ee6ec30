import math
from types import SimpleNamespace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from uttprep.alignment import search
from uttprep.alignment.aligner import find_word_frames
from uttprep.alignment.arrays import add_block_context
from uttprep.alignment.graph import build_graph
from uttprep.alignment.kernels import score_maximal_subarrays
from uttprep.alignment.scores import Calibration, FrameScores, StoredScores

UNIT_COUNT = 12


def create_scores(columns):
    """Frame scores in which `columns` is the only good path. The filler loses 1 per frame."""
    scores = np.full((len(columns), 2 * UNIT_COUNT + 2), -8, np.float32)
    scores[np.arange(len(columns)), columns] = 0
    scores[:, -1] = np.maximum(scores[:, 0], -1)
    return scores


def create_words(seed, count):
    generator = np.random.default_rng(seed)
    return [tuple(generator.permutation(np.arange(1, UNIT_COUNT))[:4]) for _ in range(count)]


def list_columns(words):
    return [
        column for word in words for column in [0, *(2 * unit + i for unit in word for i in (0, 1))]
    ]


@given(
    st.lists(st.lists(st.integers(1, 3), min_size=1, max_size=3), max_size=3),
    st.integers(1, 20),
    st.sampled_from(["hmm", "ctc"]),
)
def test_search_finds_the_score_of_a_plain_viterbi(words, frame_count, topology):
    graph = build_graph(words, UNIT_COUNT, topology)
    scores = np.random.default_rng(frame_count).normal(size=(frame_count, 26)).astype(np.float32)
    totals = np.r_[0, np.full(len(graph.columns) - 1, -1e30)]
    for row in scores:
        padded = np.r_[-1e30, -1e30, totals]
        totals = (
            np.max([totals, padded[1:-1], padded[:-2] + graph.skip_scores], 0) + row[graph.columns]
        )
    path = search.find_best_path(scores, graph)
    if totals[-2:].max() < -1e20:
        assert path is None
    else:
        skips = graph.skip_scores[path[np.diff(path, prepend=0) == 2]].sum()
        actual = scores[np.arange(frame_count), graph.columns[path]].sum() + skips
        assert actual == pytest.approx(totals[-2:].max(), abs=1e-3)


def test_ctc_needs_a_blank_between_repeated_labels():
    graph = build_graph([(1, 1)], UNIT_COUNT, "ctc")
    assert search.find_best_path(create_scores([2, 2]), graph) is None
    assert search.find_best_path(create_scores([2, 0, 2]), graph).tolist() == [1, 2, 3]


@pytest.mark.parametrize("position", [0, 20, 40])
def test_filler_skips_speech_and_text_without_shifting_other_words(position):
    words, extra_speech, extra_text = create_words(0, 40), create_words(1, 10), create_words(2, 30)
    columns = [*list_columns([*extra_speech, *words]), 0, 0, 0]
    graph = build_graph([*words[:position], *extra_text, *words[position:]], UNIT_COUNT, "hmm")
    columns.insert(9 * (10 + position), 0)
    columns.insert(9 * (10 + position), 0)
    starts, stops = find_word_frames(
        search.find_best_path(create_scores(columns), graph, None, 20.0), graph
    )
    assert np.flatnonzero(starts == stops).tolist() == list(range(position, position + 30))
    expected = [9 * (10 + index) + 1 + 2 * (index >= position) for index in range(40)]
    assert starts[starts < stops].tolist() == expected


@pytest.mark.parametrize("filler_penalty", [math.inf, 20.0])
def test_checkpoints_and_band_give_the_path_of_the_full_search(monkeypatch, filler_penalty):
    words = create_words(0, 100) * 3  # Repeated text has ambiguous anchors.
    spoken = (
        words if filler_penalty == math.inf else [*create_words(1, 20), *words[:130], *words[160:]]
    )
    columns = np.array(list_columns(spoken)).repeat(2)
    graph, scores = build_graph(words, UNIT_COUNT, "hmm"), create_scores(columns)
    scores += np.random.default_rng(0).random(scores.shape, np.float32) / 10
    expected = search.find_best_path(scores, graph, None, filler_penalty)
    monkeypatch.setattr(search, "MAX_BLOCK_CELLS", 1 << 16)
    monkeypatch.setattr(search, "_MAX_RECTANGLE_CELLS", 1 << 18)
    band = search.build_band(*search.find_anchors(columns, graph), len(scores), len(graph.columns))
    assert np.diff(band, axis=0).mean() < 250
    actual = search.find_best_path(scores, graph, band, filler_penalty)
    assert np.array_equal(find_word_frames(actual, graph), find_word_frames(expected, graph))


@pytest.mark.parametrize("resident_bytes", [1, 1 << 20])
def test_stored_scores_have_the_columns_of_their_words(monkeypatch, resident_bytes):
    monkeypatch.setattr("uttprep.alignment.scores._MAX_RESIDENT_BYTES", resident_bytes)
    model = SimpleNamespace(units=range(UNIT_COUNT), topology="hmm", calibration=Calibration(1, 2))
    matrix = np.random.default_rng(0).random((50, 2 * UNIT_COUNT), np.float32)
    blocks = (FrameScores(block, block.argmax(axis=1)) for block in np.array_split(matrix, 7))
    words = [(7, 3), (3,)]
    view = StoredScores(model, blocks, words).select_frames(10, 45).select_frames(5, 25)
    expected = matrix[15:35, build_graph(words, UNIT_COUNT, "hmm").columns]
    assert view[:].shape == (20, 7)
    assert np.array_equal(view[:][:, view.build_graph(words).columns], expected)
    assert np.array_equal(view.decoded_columns, matrix[15:35].argmax(axis=1))


@given(st.lists(st.integers(0, 9), max_size=20))
def test_increasing_subsequence_is_longest(values):
    lengths = []
    for index, value in enumerate(values):
        lengths.append(1 + max((lengths[i] for i in range(index) if values[i] < value), default=0))
    indices = search.find_increasing_subsequence(np.array(values, np.int64))
    assert len(indices) == max(lengths, default=0)
    assert (np.diff(indices) > 0).all() and (np.diff(np.array(values)[indices]) > 0).all()


def test_maximal_subarrays_do_not_spread_past_their_peak():
    values = np.array([-1, 5, -1, 5, -2, -2, 1, -9], np.float32)
    assert score_maximal_subarrays(values).tolist() == [0, 9, 9, 9, 0, 0, 1, 0]


def test_block_context_comes_from_both_neighbours():
    blocks = add_block_context(np.split(np.arange(7), [3, 6]), 2)
    assert [(block.tolist(), block[kept].tolist()) for block, kept in blocks] == [
        ([0, 1, 2, 3, 4], [0, 1, 2]),
        ([1, 2, 3, 4, 5, 6], [3, 4, 5]),
        ([4, 5, 6], [6]),
    ]
