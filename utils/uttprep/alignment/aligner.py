"""Word times and mismatch scores of one utterance, from its frame scores."""

from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

import numpy as np

from uttprep.alignment.anchors import build_band, find_anchors
from uttprep.alignment.arrays import Floats, Integers, Mask, Matrix, SpooledMatrix
from uttprep.alignment.graph import GARBAGE_UNIT, SILENCE_UNIT, Graph, Spelling, build_graph
from uttprep.alignment.kernels import score_maximal_subarrays
from uttprep.alignment.mfcc import FRAME_RATE
from uttprep.alignment.model import AcousticModel, Calibration, FrameScores
from uttprep.alignment.search import find_best_path
from uttprep.alignment.word_errors import EditGains, compute_edit_gains, score_word_errors
from uttprep.vad.kaldi import find_true_runs

FILLER_PENALTY = 60.0
"""The cost of leaving out speech or text, as a multiple of `Calibration.tolerance`."""
# Above 1, so that a tag does not absorb more than a few seconds of untranscribed speech.
_GARBAGE_LOSS = 1.3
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


class _Search(NamedTuple):
    scores: SpooledMatrix
    graph: Graph
    """Its columns index `scores`, whose last two columns are the garbage unit and the filler."""
    decoded_columns: Integers
    path: WordPath | None


def find_word_path(
    model: AcousticModel, blocks: Iterable[FrameScores], words: Sequence[Spelling], partial: bool
) -> WordPath | None:
    """The path of `align_words`, without the cost of its mismatch scores."""
    search = _search_words(model, blocks, words, partial)
    with search.scores:
        return search.path


def align_words(
    model: AcousticModel, blocks: Iterable[FrameScores], words: Sequence[Spelling], partial: bool
) -> Alignment | None:
    """Align `words`, or return None if they need more frames than there are.

    With `partial`, speech without text and text without speech are left out instead.
    """
    scores, graph, decoded, path = _search_words(model, blocks, words, partial)
    calibration = model.calibration
    # A CTC model has all its evidence in one frame per label, so its losses are not limited.
    max_frame_loss, max_stretch_loss = _MAX_LOSSES if model.topology == "hmm" else (np.inf, np.inf)
    with scores:
        if path is None:
            return None
        starts, stops, columns, losses = path
        evidence = np.zeros(len(words), np.float32)
        whole = [(slice(0, len(words)), slice(0, len(columns)))] if words else []
        for indices, frames in split_into_phrases(path) if partial else whole:
            limited = scores[frames].clip(-max_frame_loss * calibration.contrast)
            evidence[indices] = _score_phrase(
                limited, graph.select_words(indices), (stops - starts)[indices], calibration
            )

    # An error of several words is a stretch of frames that lose more than the tolerance.
    excess = (losses - calibration.tolerance) / calibration.contrast
    sums = score_maximal_subarrays(excess.clip(max=max_stretch_loss))
    frame_evidence = (sums - _STRETCH_OFFSET).clip(0)
    evidence = np.maximum(evidence, _reduce_to_words(frame_evidence, starts, stops))
    untranscribed = _find_untranscribed(columns < 0, decoded // 2 != SILENCE_UNIT)
    unmatched_frames = sum(stop - start for start, stop in untranscribed)
    unmatched_frames += 2 * int(np.diff(graph.boundaries)[starts == stops].sum())
    # Little speech has less room both for a chance mismatch and for evidence of a real one.
    speech_frames = np.count_nonzero((columns > 1) | (decoded > 1))
    scale = _EVIDENCE_PER_MISMATCH * np.sqrt(np.clip(speech_frames / _SHORT_FRAMES, 0.25, 1))
    word_mismatches = evidence / np.float32(scale)
    if (decoded // 2 == SILENCE_UNIT).all() and (graph.units != GARBAGE_UNIT).any():
        # Squeezing one or two words into silence costs too little to be flagged.
        word_mismatches = word_mismatches.clip(_NO_SPEECH_MISMATCH)
    least_mismatch = max(frame_evidence.max(), 0.8 * unmatched_frames) / scale
    mismatch = float(word_mismatches.max(initial=least_mismatch))
    return Alignment(path, word_mismatches, untranscribed, mismatch)


def _search_words(
    model: AcousticModel, blocks: Iterable[FrameScores], words: Sequence[Spelling], partial: bool
) -> _Search:
    tolerance = model.calibration.tolerance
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

    scores = SpooledMatrix(select_columns())
    decoded = np.concatenate(decoded_blocks)
    if partial:
        band = build_band(*find_anchors(decoded, graph), len(scores), len(graph.columns))
        states = find_best_path(scores, graph, band, FILLER_PENALTY * tolerance)
    else:
        states = find_best_path(scores, graph) if len(graph.units) <= len(scores) else None
    if states is None:
        return _Search(scores, graph, decoded, None)
    losses = -_gather_scores(scores, get_path_columns(states, graph))
    columns = np.where(states < 0, -1, used_columns[graph.columns[states.clip(0)]])
    losses[states < 0] = 0
    # A garbage unit is no evidence for or against the transcript.
    np.minimum(losses, tolerance, out=losses, where=columns == garbage_column)
    # Words that are not spoken are squeezed in by skipping states.
    skips = np.flatnonzero((np.diff(states) == 2) & (states[:-1] >= 0)) + 1
    losses[skips] -= _SKIP_LOSS_WEIGHT * graph.skip_scores[states[skips]]
    starts, stops = find_word_frames(states, graph)
    return _Search(scores, graph, decoded, WordPath(starts, stops, columns, losses))


def _score_phrase(
    scores: Floats, graph: Graph, frame_counts: Integers, calibration: Calibration
) -> Floats:
    tolerance, contrast = calibration.tolerance, calibration.contrast
    decoding_scores = np.full(len(scores), -_DECODING_LOSS * tolerance, np.float32)
    # No change may gain from the frames of a garbage unit.
    scores[:, -2] = np.maximum(scores[:, -1], decoding_scores)
    gains = compute_edit_gains(scores, graph, decoding_scores)
    return score_word_errors(EditGains(*(each / contrast for each in gains)), graph, frame_counts)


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


def get_path_columns(path: Integers, graph: Graph) -> Integers:
    """The score column of each frame; -1 in a filler state."""
    return np.where(path < 0, -1, graph.columns[path.clip(0)].astype(np.int64))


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
