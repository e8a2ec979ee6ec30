"""Word times and mismatch scores of one utterance, from its frame scores."""

from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

import numpy as np

from uttprep.alignment.anchors import build_band, find_anchors
from uttprep.alignment.arrays import Floats, Integers, Mask, Matrix, SpooledMatrix
from uttprep.alignment.features import FRAME_RATE
from uttprep.alignment.graph import GARBAGE_UNIT, SILENCE_UNIT, Graph, Spelling, build_graph
from uttprep.alignment.kernels import score_maximal_subarrays
from uttprep.alignment.model import AcousticModel, Calibration, FrameScores
from uttprep.alignment.search import find_best_path
from uttprep.vad.kaldi import find_true_runs

FILLER_PENALTY = 60.0
"""The cost of leaving out speech or text, as a multiple of `Calibration.tolerance`."""
# Above 1, so that a tag does not absorb more than a few seconds of untranscribed speech.
_GARBAGE_LOSS = 1.3
_NO_SPEECH_MISMATCH = 3.0
_SKIP_LOSS_WEIGHT = 1.5
_REFERENCE_FRAMES = 20 * FRAME_RATE
_LENGTH_EXPONENT = 0.3
_ROWS_PER_READ = 1 << 14


class Alignment(NamedTuple):
    """Times are frame indices. A word that is not spoken has `start == stop`."""

    starts: Integers
    stops: Integers
    word_mismatches: Floats
    untranscribed: list[tuple[int, int]]
    mismatch: float
    columns: Integers
    """The score column of each frame, or -1 where it matches no word or pause."""
    losses: Floats
    """By how much each frame scores below unconstrained decoding."""


def align_words(
    model: AcousticModel, blocks: Iterable[FrameScores], words: Sequence[Spelling], partial: bool
) -> Alignment | None:
    """Align `words`, or return None if they need more frames than there are.

    With `partial`, speech without text and text without speech are left out instead.
    """
    tolerance, scale = model.calibration
    graph = build_graph(words, len(model.units), model.topology)
    garbage_column = 2 * len(model.units)
    # A CTC model may have thousands of labels, so only the columns in use are stored.
    used_columns, indices = np.unique(np.append(graph.columns, garbage_column), return_inverse=True)
    graph = graph._replace(columns=indices[:-1].astype(np.uint32))
    decoded_blocks = []

    def select_columns() -> Iterator[Floats]:
        for scores, decoded_columns in blocks:
            decoded_blocks.append(decoded_columns)
            # The filler matches any speech as well as a barely matching word does.
            limits = np.array([-_GARBAGE_LOSS * tolerance, -tolerance], np.float32)
            garbage_and_filler = np.maximum(scores[:, 2 * SILENCE_UNIT, None], limits)
            garbage_and_filler[:, 0] -= 0.01  # A pause next to a tag stays a pause.
            yield np.hstack([scores.take(used_columns[:-1], axis=1), garbage_and_filler])

    with SpooledMatrix(select_columns()) as scores:
        decoded = np.concatenate(decoded_blocks)
        if partial:
            band = build_band(*find_anchors(decoded, graph), len(scores), len(graph.columns))
            path = find_best_path(scores, graph, band, FILLER_PENALTY * tolerance)
        else:
            path = find_best_path(scores, graph) if len(graph.units) <= len(scores) else None
        if path is None:
            return None
        losses = -_gather_scores(scores, get_path_columns(path, graph))
    columns = np.where(path < 0, -1, used_columns[graph.columns[path.clip(0)]])
    losses[path < 0] = 0
    # A garbage unit is no evidence for or against the transcript.
    np.minimum(losses, tolerance, out=losses, where=columns == garbage_column)
    # Words that are not spoken are squeezed in by skipping states.
    skips = np.flatnonzero((np.diff(path) == 2) & (path[:-1] >= 0)) + 1
    losses[skips] -= _SKIP_LOSS_WEIGHT * graph.skip_scores[path[skips]]

    frame_mismatches = _compute_frame_mismatches(losses, model.calibration)
    starts, stops = find_word_frames(path, graph)
    untranscribed = _find_untranscribed(path < 0, decoded // 2 != SILENCE_UNIT)
    unmatched_frames = sum(stop - start for start, stop in untranscribed)
    unmatched_frames += 2 * int(np.diff(graph.boundaries)[starts == stops].sum())
    mismatch = max(float(frame_mismatches.max()), 2 * tolerance * unmatched_frames / scale)
    if (decoded // 2 == SILENCE_UNIT).all() and (graph.units != GARBAGE_UNIT).any():
        # Squeezing one or two words into silence costs too little to be flagged.
        frame_mismatches = np.maximum(frame_mismatches, _NO_SPEECH_MISMATCH)
        mismatch = max(mismatch, _NO_SPEECH_MISMATCH)
    word_mismatches = _reduce_to_words(frame_mismatches, starts, stops)
    return Alignment(starts, stops, word_mismatches, untranscribed, mismatch, columns, losses)


def get_path_columns(path: Integers, graph: Graph) -> Integers:
    """The score column of each frame; -1 in a filler state."""
    return np.where(path < 0, -1, graph.columns[path.clip(0)].astype(np.int64))


def _compute_frame_mismatches(losses: Floats, calibration: Calibration) -> Floats:
    """The excess loss of the mismatching stretch around each frame."""
    # A short utterance has less room both for a chance mismatch and for evidence of a real one.
    length_factor = min(1, len(losses) / _REFERENCE_FRAMES) ** _LENGTH_EXPONENT
    sums = score_maximal_subarrays(losses - np.float32(calibration.tolerance))
    return sums / np.float32(calibration.scale * length_factor)


def _gather_scores(scores: Matrix, columns: Integers) -> Floats:
    gathered = np.empty(len(columns), np.float32)
    for start in range(0, len(columns), _ROWS_PER_READ):
        rows = slice(start, start + _ROWS_PER_READ)
        gathered[rows] = np.take_along_axis(scores[rows], columns[rows, None], axis=1)[:, 0]
    return gathered


def find_word_frames(path: Integers, graph: Graph) -> tuple[Integers, Integers]:
    """The first frame of each word, and the frame after its last."""
    states = np.where(path < 0, graph.boundaries[(~path).clip(0)], path)
    starts = states.searchsorted(graph.boundaries[:-1], "right")
    return starts, states.searchsorted(graph.boundaries[1:])


def _reduce_to_words(frame_values: Floats, starts: Integers, stops: Integers) -> Floats:
    """The maximum over each word and the nearer half of the pause on each side of it."""
    edges = np.r_[0, (stops[:-1] + starts[1:]) // 2][: len(starts)]
    return np.maximum.reduceat(frame_values, edges.clip(max=len(frame_values) - 1))


def _find_untranscribed(is_filler: Mask, is_speech: Mask) -> list[tuple[int, int]]:
    ranges = []
    for start, stop in find_true_runs(is_filler):
        if len(frames := np.flatnonzero(is_speech[start:stop])):
            ranges.append((start + int(frames[0]), start + int(frames[-1]) + 1))
    return ranges
