"""Viterbi search in bounded memory, in a band around the n-grams that audio and text share."""

import math
from bisect import bisect_left
from itertools import pairwise, starmap

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from uttprep.alignment.arrays import Integers
from uttprep.alignment.graph import SILENCE_UNIT, Graph
from uttprep.alignment.kernels import IMPOSSIBLE, advance_viterbi, trace_viterbi
from uttprep.alignment.scores import StoredScores

MAX_BLOCK_CELLS = 48 << 20
MAX_BLOCK_FRAMES = 1 << 16
NGRAM_SIZE = 6
_MAX_OCCURRENCES = 8
_MARGIN_STATES = 80
_MAX_RECTANGLE_CELLS = 30 << 20
_DIAGONAL_RADIUS_STATES = 1500

type Band = tuple[Integers, Integers]
"""The first state of each frame, and the state after its last. Neither bound decreases."""


def find_best_path(
    scores: StoredScores, graph: Graph, band: Band | None = None, filler_penalty: float = math.inf
) -> Integers | None:
    """The state of each frame, or None if the transcript needs more frames than there are.

    With a finite `filler_penalty`, the path may enter a filler state at a word boundary, in which
    it skips any number of frames and words. Frames in a filler state have negative values.
    """
    frame_count, state_count = len(scores), len(graph.columns)
    lower, upper = band or (np.zeros(frame_count, np.int64), np.full(frame_count, state_count))
    totals = np.full(state_count + 2, IMPOSSIBLE)
    filler_totals = np.full(len(graph.boundaries), IMPOSSIBLE)
    # Unmatched speech and text are likeliest at the two ends, so they cost half as much there.
    totals[2], filler_totals[0] = 0, max(float(IMPOSSIBLE), -filler_penalty / 2)

    def advance_block(frames: slice) -> np.typing.NDArray[np.uint8]:
        return advance_viterbi(
            scores[frames],
            graph.columns,
            graph.skip_scores,
            graph.boundaries,
            lower[frames],
            upper[frames],
            filler_penalty,
            totals,
            filler_totals,
        )

    # Only one block's backpointers are held. The others are recomputed from checkpoints.
    cell_counts = np.maximum(upper - lower, MAX_BLOCK_CELLS // MAX_BLOCK_FRAMES).cumsum()
    edges = np.flatnonzero(np.diff(cell_counts // MAX_BLOCK_CELLS, prepend=-1)).tolist()
    checkpoints = []
    for frames in starmap(slice, pairwise([*edges, frame_count])):
        states = slice(lower[frames.start], upper[frames.stop - 1] + 2)
        fillers = slice(*graph.boundaries.searchsorted([states.start, states.stop]))
        checkpoints.append(
            (frames, states, totals[states].copy(), fillers, filler_totals[fillers].copy())
        )
        backpointers = advance_block(frames)

    final_total, state = max(
        (float(totals[-1]), state_count - 1),
        (float(totals[-2]), state_count - 2),
        (float(filler_totals[-1]) + min(filler_penalty / 2, 1e6), -len(filler_totals)),
    )
    if final_total < IMPOSSIBLE / 2:
        return None
    path = np.empty(frame_count, np.int64)
    for frames, states, saved_totals, fillers, saved_filler_totals in reversed(checkpoints):
        if frames.stop < frame_count:
            totals[states], filler_totals[fillers] = saved_totals, saved_filler_totals
            backpointers = advance_block(frames)
        state = trace_viterbi(
            backpointers, graph.boundaries, lower[frames], upper[frames], state, path[frames]
        )
    return path


def find_anchors(decoded_columns: Integers, graph: Graph) -> tuple[Integers, Integers]:
    """Increasing (frames, states) at which the unconstrained decoding agrees with the text."""
    is_onset = (np.diff(decoded_columns, prepend=-1) != 0) & (decoded_columns % 2 == 0)
    frames = np.flatnonzero(is_onset & (decoded_columns // 2 != SILENCE_UNIT))
    if min(len(frames), len(graph.units)) < NGRAM_SIZE:
        return frames[:0], frames[:0]
    decoded, written = _match_ngrams(decoded_columns[frames] // 2, graph.units)
    chain = find_increasing_subsequence(written)
    decoded, written = decoded[chain], written[chain]
    # A chance match is isolated. A true one has others nearby on the same diagonal.
    is_supported = np.ones(len(chain), np.bool_)
    for distance in (-NGRAM_SIZE, NGRAM_SIZE):
        neighbors = (np.arange(len(chain)) + distance).clip(0, len(chain) - 1)
        span = np.abs(decoded[neighbors] - decoded)
        drift = np.abs(np.abs(written[neighbors] - written) - span)
        is_supported &= (span < 100) & (drift <= 3 + span // 5)
    return frames[decoded[is_supported]], graph.unit_states[written[is_supported]]


def build_band(
    frames: Integers, states: Integers, frame_count: int, state_count: int
) -> Band | None:
    """The rectangles between consecutive anchors; of a large rectangle, only the diagonal.

    None if a search of all states is cheap enough.
    """
    if frame_count * state_count <= _MAX_RECTANGLE_CELLS:
        return None
    frames, states = np.r_[0, frames, frame_count], np.r_[0, states, state_count]
    lengths = np.diff(frames)
    lower, upper = states[:-1].repeat(lengths), states[1:].repeat(lengths)
    for index in np.flatnonzero(lengths * np.diff(states) > _MAX_RECTANGLE_CELLS):
        rows, first, last = slice(*frames[index : index + 2]), states[index], states[index + 1]
        diagonal, slope = np.linspace(first, last, lengths[index], retstep=True)
        lower[rows] = np.maximum(first, diagonal - _DIAGONAL_RADIUS_STATES - slope)
        upper[rows] = np.minimum(last, diagonal + _DIAGONAL_RADIUS_STATES + slope)
    lower[0] = 0
    return (lower - _MARGIN_STATES).clip(0), (upper + _MARGIN_STATES).clip(0, state_count)


def find_increasing_subsequence(values: Integers) -> Integers:
    """The indices of a longest strictly increasing subsequence."""
    tails: list[int] = []
    parents, get_value = np.empty_like(values), values.data.__getitem__
    for index, value in enumerate(values.data):
        length = bisect_left(tails, value, key=get_value)
        parents[index] = tails[length - 1] if length else -1
        tails[length : length + 1] = [index]
    for position in range(len(tails) - 1, 0, -1):
        tails[position - 1] = parents[tails[position]]
    return np.array(tails, np.int64)


def _match_ngrams(decoded: Integers, written: Integers) -> tuple[Integers, Integers]:
    """Index pairs of equal n-grams, by increasing `decoded` and then decreasing `written` index.

    Of a frequent n-gram, only the occurrences nearest to the proportional position are paired.
    """
    weights = 1021 ** np.arange(NGRAM_SIZE)
    hashes = [sliding_window_view(units, NGRAM_SIZE) @ weights for units in (decoded, written)]
    ranks = np.unique(np.concatenate(hashes), return_inverse=True)[1] * len(written)
    queries, keys = np.split(ranks, [len(hashes[0])])
    keys = np.sort(keys + np.arange(len(keys)))
    first, stop = keys.searchsorted(queries), keys.searchsorted(queries + len(written))
    nearest = keys.searchsorted(queries + np.arange(len(queries)) * len(written) // len(decoded))
    counts = np.minimum(stop - first, _MAX_OCCURRENCES)
    stop = np.clip(nearest + _MAX_OCCURRENCES // 2, first + counts, stop)
    indices = (stop - 1 + counts.cumsum() - counts).repeat(counts) - np.arange(counts.sum())
    return np.arange(len(queries)).repeat(counts), keys[indices] % len(written)
