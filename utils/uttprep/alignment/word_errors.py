"""Likelihood ratios of a transcript to the same transcript with one word changed.

A forward and a backward Viterbi pass give the best score up to and from each word boundary at each
frame. Joining the two across a word, or across a stretch of unconstrained decoding, realigns the
whole utterance for every such change at once.
"""

from typing import NamedTuple

import numpy as np

from uttprep.alignment.arrays import Floats, Integers
from uttprep.alignment.graph import GARBAGE_UNIT, Graph
from uttprep.alignment.kernels import compute_boundary_totals

_MIN_WORD_FRAMES = 5
# Of the replacement gain, the removal gain, the compression and the unit count of a word, relative
# to an insertion gain. They were fitted to errors planted in Iban and Mboshi.
_WRONG_WORD_WEIGHTS = np.array([1.25, 0.4, 1.2, -0.8])
_WRONG_WORD_BIAS = -2.0


class EditGains(NamedTuple):
    """By how much each change raises the score of the best path."""

    removal: Floats
    """Of each word."""
    replacement: Floats
    """Of each word, by any speech."""
    insertion: Floats
    """Of any speech, at each word boundary."""


def compute_edit_gains(scores: Floats, graph: Graph, decoding_scores: Floats) -> EditGains:
    """`decoding_scores` is the score of each frame for speech that is not in the transcript."""
    columns, skip_scores, boundaries = graph[:3]
    forward = compute_boundary_totals(scores, columns, skip_scores, boundaries)
    backward = compute_boundary_totals(
        scores[::-1].copy(),
        columns[::-1].copy(),
        np.roll(skip_scores[::-1], 2),
        boundaries[-1] - boundaries[::-1],
    )[::-1, ::-1]
    forward -= forward[-1, -1]
    sums = np.cumulative_sum(decoding_scores, include_initial=True)[:, None]
    entries = np.maximum.accumulate(forward - sums)[:-_MIN_WORD_FRAMES]
    exits = (backward + sums)[_MIN_WORD_FRAMES:]
    totals = forward[:, :-1] + backward[:, 1:], entries[:, :-1] + exits[:, 1:], entries + exits
    return EditGains(*(each.max(axis=0, initial=-1e3) for each in totals))


def score_word_errors(
    gains: EditGains, contrast: float, graph: Graph, frame_counts: Integers
) -> Floats:
    """The evidence, in units of `contrast`, that each word is wrong or one is missing beside it."""
    removal, replacement, insertion = (each / contrast for each in gains)
    first_units = graph.unit_states.searchsorted(graph.boundaries)
    unit_counts = np.diff(first_units)
    expected_frames = unit_counts * frame_counts.sum() / unit_counts.sum()
    compression = np.log(expected_frames / frame_counts.clip(1)) * np.sqrt(unit_counts)
    terms = np.array([replacement, removal, compression, unit_counts])
    wrong = _WRONG_WORD_WEIGHTS @ terms + _WRONG_WORD_BIAS
    wrong[np.minimum.reduceat(graph.units, first_units[:-1]) == GARBAGE_UNIT] = -np.inf
    evidence = np.maximum(wrong, np.maximum(insertion[:-1], insertion[1:]))
    # Changing a word next to an error explains a part of it too, so only the peaks are kept.
    padded = np.pad(evidence, 1, constant_values=-np.inf)
    peaks: Floats = np.where(evidence >= np.maximum(padded[:-2], padded[2:]), evidence, 0)
    return peaks.astype(np.float32)
