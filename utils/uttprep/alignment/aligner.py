"""Word times and mismatch scores of one utterance, from its frame scores."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from uttprep.alignment.arrays import Floats, Integers, Mask
from uttprep.alignment.graph import GARBAGE_UNIT, Graph, Spelling
from uttprep.alignment.kernels import score_maximal_subarrays
from uttprep.alignment.mfcc import FRAME_RATE
from uttprep.alignment.scores import StoredScores
from uttprep.alignment.search import build_band, find_anchors, find_best_path
from uttprep.alignment.word_errors import compute_edit_gains, score_word_errors
from uttprep.vad.kaldi import find_true_runs

FILLER_PENALTY = 60.0
"""The cost of leaving out speech or text, as a multiple of `Calibration.tolerance`."""
_DECODING_LOSS = 0.7  # Of speech that replaces a word, as a multiple of the tolerance.
_NO_SPEECH_MISMATCH = 3.0
_SKIP_LOSS_WEIGHT = 1.5
# These are in units of `Calibration.contrast`.
_MAX_LOSSES = 1.3, 2.0  # Of one frame: in the score of a word, and in that of a stretch.
_STRETCH_OFFSET = 2.0
_EVIDENCE_PER_MISMATCH = 12.0
_SHORT_FRAMES = 2 * FRAME_RATE
_MIN_PHRASE_FRAMES, _MAX_PHRASE_FRAMES = 4 * FRAME_RATE, 10 * FRAME_RATE
_ROWS_PER_READ = 1 << 14


class WordPath(NamedTuple):
    """Times are frame indices. A word that is not spoken has `start == stop`."""

    starts: Integers
    stops: Integers
    columns: Integers
    """The score column of each frame, or -1 where it matches no word or pause."""
    losses: Floats
    """By how much each frame scores below unconstrained decoding."""


class Alignment(NamedTuple):
    path: WordPath
    word_mismatches: Floats
    untranscribed: list[tuple[int, int]]
    mismatch: float


def find_word_path(
    scores: StoredScores, words: Sequence[Spelling], partial: bool = False
) -> WordPath | None:
    """The best path, or None if `words` need more frames than there are.

    With `partial`, speech without text and text without speech are left out instead.
    """
    graph, tolerance = scores.build_graph(words), scores.model.calibration.tolerance
    if partial:
        anchors = find_anchors(scores.decoded_columns, graph)
        band = build_band(*anchors, len(scores), len(graph.columns))
        states = find_best_path(scores, graph, band, FILLER_PENALTY * tolerance)
    else:
        states = find_best_path(scores, graph) if len(graph.units) <= len(scores) else None
    if states is None:
        return None
    indices, losses = graph.columns[states.clip(0)], np.empty(len(states), np.float32)
    for start in range(0, len(states), _ROWS_PER_READ):
        rows = slice(start, start + _ROWS_PER_READ)
        losses[rows] = -np.take_along_axis(scores[rows], indices[rows, None], axis=1)[:, 0]
    losses[states < 0] = 0
    columns = np.where(states < 0, -1, scores.columns[indices])
    # A garbage unit is no evidence for or against the transcript.
    np.minimum(losses, tolerance, out=losses, where=columns == scores.columns[-1])
    # Words that are not spoken are squeezed in by skipping states.
    skips = np.flatnonzero((np.diff(states) == 2) & (states[:-1] >= 0)) + 1
    losses[skips] -= _SKIP_LOSS_WEIGHT * graph.skip_scores[states[skips]]
    return WordPath(*find_word_frames(states, graph), columns, losses)


def align_words(
    scores: StoredScores, words: Sequence[Spelling], partial: bool = False
) -> Alignment | None:
    """The result of `find_word_path`, with its mismatch scores."""
    if not (path := find_word_path(scores, words, partial)):
        return None
    starts, stops, columns, losses = path
    (tolerance, contrast), topology = scores.model.calibration, scores.model.topology
    # A CTC model has all its evidence in one frame per label, so its losses are not limited.
    max_frame_loss, max_stretch_loss = _MAX_LOSSES if topology == "hmm" else (np.inf, np.inf)
    evidence = np.zeros(len(words), np.float32)
    whole = [(slice(0, len(words)), slice(0, len(columns)))] if words else []
    for indices, frames in split_into_phrases(path) if partial else whole:
        limited = scores[frames].clip(-max_frame_loss * contrast)
        decoding_scores = np.full(len(limited), -_DECODING_LOSS * tolerance, np.float32)
        # No change may gain from the frames of a garbage unit.
        limited[:, -2] = np.maximum(limited[:, -1], decoding_scores)
        graph = scores.build_graph(words[indices])
        gains = compute_edit_gains(limited, graph, decoding_scores)
        evidence[indices] = score_word_errors(gains, contrast, graph, (stops - starts)[indices])

    # An error of several words is a stretch of frames that lose more than the tolerance.
    excess = (losses - tolerance) / contrast
    sums = score_maximal_subarrays(excess.clip(max=max_stretch_loss))
    frame_evidence = (sums - _STRETCH_OFFSET).clip(0)
    evidence = np.maximum(evidence, _reduce_to_words(frame_evidence, starts, stops))
    graph, is_speech = scores.build_graph(words), scores.detect_speech()
    untranscribed = _find_untranscribed(columns < 0, is_speech)
    unmatched_frames = sum(stop - start for start, stop in untranscribed)
    unmatched_frames += 2 * int(np.diff(graph.boundaries)[starts == stops].sum())
    # Little speech has less room both for a chance mismatch and for evidence of a real one.
    speech_frames = np.count_nonzero((columns > 1) | is_speech)
    scale = _EVIDENCE_PER_MISMATCH * np.sqrt(np.clip(speech_frames / _SHORT_FRAMES, 0.25, 1))
    word_mismatches = evidence / np.float32(scale)
    if not is_speech.any() and (graph.units != GARBAGE_UNIT).any():
        # Squeezing one or two words into silence costs too little to be flagged.
        word_mismatches = word_mismatches.clip(_NO_SPEECH_MISMATCH)
    least_mismatch = max(frame_evidence.max(), 0.8 * unmatched_frames) / scale
    mismatch = float(word_mismatches.max(initial=least_mismatch))
    return Alignment(path, word_mismatches, untranscribed, mismatch)


def split_into_phrases(path: WordPath) -> Iterator[tuple[slice, slice]]:
    """The words and frames of stretches of a few seconds, cut in pauses and around the filler."""
    starts, stops = path.starts, path.stops
    filler_counts = np.cumulative_sum(path.columns < 0, include_initial=True)
    gap_starts, gap_stops = np.r_[0, stops], np.r_[starts, len(path.columns)]
    has_filler = filler_counts[gap_stops] > filler_counts[gap_starts]
    margins = np.where(
        has_filler, 0, np.minimum((gap_stops - gap_starts) // 2, FRAME_RATE)
    ).tolist()
    ends_run = (has_filler[1:] | np.r_[starts[1:] == stops[1:], True]).tolist()
    first = 0
    for last, stop in enumerate(stops.tolist()):
        length = stop - starts[first]
        is_pause = margins[last + 1] > 2 and length >= _MIN_PHRASE_FRAMES
        if ends_run[last] or is_pause or length >= _MAX_PHRASE_FRAMES or not length:
            if length:
                frames = slice(starts[first] - margins[first], stop + margins[last + 1])
                yield slice(first, last + 1), frames
            first = last + 1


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
