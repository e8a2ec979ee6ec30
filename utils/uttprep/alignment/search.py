"""Banded Viterbi search over a matrix of frame scores, in bounded memory."""

import math
from itertools import pairwise

import numpy as np

from uttprep.alignment.arrays import Integers
from uttprep.alignment.graph import Graph
from uttprep.alignment.kernels import IMPOSSIBLE, advance_viterbi, trace_viterbi
from uttprep.alignment.scores import StoredScores

MAX_BLOCK_CELLS = 48 << 20
MAX_BLOCK_FRAMES = 1 << 16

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
    checkpoints = []
    for frames in _split_into_blocks(upper - lower):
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


def _split_into_blocks(widths: Integers) -> list[slice]:
    costs = np.maximum(widths, MAX_BLOCK_CELLS // MAX_BLOCK_FRAMES).cumsum() // MAX_BLOCK_CELLS
    edges = [0, *(np.flatnonzero(costs[1:] != costs[:-1]) + 1).tolist(), len(widths)]
    return [slice(start, stop) for start, stop in pairwise(edges)]
