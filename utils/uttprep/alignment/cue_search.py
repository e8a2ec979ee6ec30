"""Locate cues in a recording by their words, with their given times as a prior.

A search that ignores the times estimates how far they are off. Each cue is then placed near its
corrected time, or left out, so that the total gain over untranscribed speech is highest. A cue
that is left out costs nothing, so a wrong one cannot displace its neighbours.
"""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from uttprep.alignment.aligner import find_word_path
from uttprep.alignment.arrays import Floats, Integers, Mask, SpooledMatrix
from uttprep.alignment.compilation import compile_kernel
from uttprep.alignment.graph import SILENCE_UNIT, Spelling, build_graph
from uttprep.alignment.kernels import IMPOSSIBLE
from uttprep.alignment.mfcc import FRAME_RATE
from uttprep.alignment.model import AcousticModel, FrameScores

type FrameRange = tuple[int, int]

_MARGIN_FRAMES = 8 * FRAME_RATE
_MAX_SHIFT_SPREAD_FRAMES = 60 * FRAME_RATE
_ANCHOR_COUNT = 3
_MIN_ANCHOR_FRAMES = FRAME_RATE // 2
# The cost of placing a cue is quadratic in its length, so a longer one keeps its untimed position.
_MAX_CUE_WORDS, _MAX_CUE_FRAMES = 200, 120 * FRAME_RATE
_BLOCK_FRAMES = 60 * FRAME_RATE
_MIN_UNTRANSCRIBED_FRAMES = FRAME_RATE * 3 // 10
_NEARBY_FRAMES = FRAME_RATE // 2
# In units of `Calibration.contrast`. Untranscribed speech scores halfway between matching text
# and wrong text.
_BACKGROUND_EXCESS = 0.3
_MIN_FRAME_GAIN = -1.5
_INNER_SPEECH_GAIN = -0.25
_INNER_PAUSE_GAIN = -0.01
_GARBAGE_GAIN = 0.05
_COST_PER_SECOND = 3.0
_MAX_CHANCE_GAINS = (0, FRAME_RATE), (3, 11)
"""Frame counts, and the gain that wrong text of that length rarely reaches."""


class TimedWords(NamedTuple):
    """A cue, with its given times as frame indices."""

    start: int
    stop: int
    words: Sequence[Spelling]


class RecordingScores:
    """The frame scores of a whole recording, on disk, for the units of `cues`."""

    def __init__(
        self, model: AcousticModel, blocks: Iterable[FrameScores], cues: Sequence[TimedWords]
    ) -> None:
        units = {SILENCE_UNIT, *(unit for cue in cues for word in cue.words for unit in word)}
        self._columns = [2 * unit + state for unit in units if unit >= 0 for state in (0, 1)]
        self._column_count = 2 * len(model.units)
        decoded_blocks = []

        def select_columns(block: FrameScores) -> Floats:
            decoded_blocks.append(block.decoded_columns)
            return block.scores.take(self._columns, axis=1)

        self.matrix = SpooledMatrix(map(select_columns, blocks))
        self.decoded_columns = np.concatenate(decoded_blocks)

    def read_frames(self, start: int, stop: int) -> FrameScores:
        decoded = self.decoded_columns[start:stop]
        scores = np.zeros((len(decoded), self._column_count), np.float32)
        scores[:, self._columns] = self.matrix[start:stop]
        return FrameScores(scores, decoded)

    def read_blocks(self, start: int, stop: int) -> Iterable[FrameScores]:
        for first in range(start, stop, _BLOCK_FRAMES):
            yield self.read_frames(first, min(first + _BLOCK_FRAMES, stop))


class CueSearch:
    """`cues` are in the order of their starts. After construction, `ranges` has those found."""

    def __init__(
        self, model: AcousticModel, scores: RecordingScores, cues: Sequence[TimedWords]
    ) -> None:
        self._model, self._scores, self._cues = model, scores, cues
        self.frame_count = len(scores.matrix)
        self._times = np.array([cue[:2] for cue in cues])
        untimed, anchor_indices = self._search_untimed()
        self.shifts = _estimate_shifts(self._times[:, 0], untimed, anchor_indices)
        """The least and the most frames by which each cue is expected to move."""
        short = [index for index, cue in enumerate(cues) if 0 < len(cue.words) <= _MAX_CUE_WORDS]
        self.ranges = {i: untimed[i] for i in untimed if len(cues[i].words) > _MAX_CUE_WORDS}
        self._gains: dict[int, int] = {}
        self._is_claimed: Mask = np.zeros(self.frame_count, np.bool_)
        self._claim_ranges(self.ranges)
        self._claim_ranges(self._place_cues(short))
        # These may be out of order, or spoken during another cue.
        self._claim_ranges(self._place_cues([i for i in short if i not in self.ranges]))
        self._remove_chance_matches()

    def find_untranscribed(self) -> Mask:
        """The frames of speech that no cue has. A breath or the tail of a word is too short."""
        is_speech = (self._scores.decoded_columns // 2 != SILENCE_UNIT) & ~self._is_claimed
        gap_indices = np.cumsum(self._is_claimed)
        speech_counts = np.bincount(gap_indices, is_speech)
        is_untranscribed: Mask = (
            is_speech & (speech_counts >= _MIN_UNTRANSCRIBED_FRAMES)[gap_indices]
        )
        return is_untranscribed

    def pad_ranges(self, padding: int) -> dict[int, FrameRange]:
        """Each range with up to `padding` frames, and at most half, of the pause on each side."""
        busy = np.flatnonzero(self._is_claimed | self.find_untranscribed())
        busy = np.r_[-2 * padding - 1, busy, self.frame_count + 2 * padding]
        padded = {}
        for index, (start, stop) in self.ranges.items():
            before, after = busy[busy.searchsorted([start, stop]) - [1, 0]].tolist()
            padded[index] = (
                max(start - padding, (before + start + 2) // 2, 0),
                min(stop + padding, (stop + after + 1) // 2, self.frame_count),
            )
        return padded

    def _claim_ranges(self, ranges: dict[int, FrameRange]) -> None:
        self.ranges |= ranges
        for start, stop in ranges.values():
            self._is_claimed[start:stop] = True

    def _remove_chance_matches(self) -> None:
        """Wrong text may fit a part of its speech weakly, and leave the rest untranscribed."""
        is_untranscribed = self.find_untranscribed()
        for index, gain in self._gains.items():
            start, stop = self.ranges[index]
            nearby = is_untranscribed[max(start - _NEARBY_FRAMES, 0) : stop + _NEARBY_FRAMES]
            if nearby.any() and gain < np.interp(stop - start, *_MAX_CHANCE_GAINS):
                del self.ranges[index]
        self._is_claimed[:] = False
        self._claim_ranges(self.ranges)

    def _search_untimed(self) -> tuple[dict[int, FrameRange], list[int]]:
        """The cues of which any word is found, and the indices of those that match well."""
        words = [word for cue in self._cues for word in cue.words]
        blocks = self._scores.read_blocks(0, self.frame_count)
        path = find_word_path(self._model, blocks, words, partial=True)
        ranges, anchor_indices, offset = {}, [], 0
        for index, cue in enumerate(self._cues if path else ()):
            assert path
            indices = slice(offset, offset := offset + len(cue.words))
            starts, stops = path.starts[indices], path.stops[indices]
            if (is_spoken := stops > starts).any():
                ranges[index] = int(starts[is_spoken][0]), int(stops[is_spoken][-1])
                losses = path.losses[slice(*ranges[index])]
                matches = is_spoken.all() and losses.mean() < self._model.calibration.tolerance
                if matches and len(losses) >= _MIN_ANCHOR_FRAMES:
                    anchor_indices.append(index)
        return ranges, anchor_indices

    def _place_cues(self, indices: Sequence[int]) -> dict[int, FrameRange]:
        """The best subset of the cues `indices`, in their order and without overlap."""
        starts, stops = self._times.T
        overlaps = np.r_[False, starts[1:] < np.maximum.accumulate(stops)[:-1]]
        overlaps[:-1] |= starts[1:] < stops[:-1]
        expected = np.c_[starts, np.minimum(stops, starts + _MAX_CUE_FRAMES)] + self.shifts
        margins = np.array([-_MARGIN_FRAMES, _MARGIN_FRAMES])
        windows = (expected + margins).clip(0, self.frame_count).tolist()
        # totals[t] is the best gain of the cues so far in the first t frames, up to `frontier`.
        totals, frontier, backpointers = np.zeros(self.frame_count + 1), 0, []
        for index in indices:
            first, last = windows[index][0], max(windows[index][1], frontier)
            totals[frontier : last + 1], frontier = totals[frontier], last
            seconds = (np.arange(first, last + 1) - expected[index, :, None]) / FRAME_RATE
            # Of equal matches, the one that moves least wins.
            least_shift = np.clip(0, *self.shifts[index]) - self.shifts[index, 0]
            entry_costs = _compute_overrun_cost(-seconds[0])
            entry_costs += np.log1p(np.abs(seconds[0] - least_shift / FRAME_RATE))
            graph = build_graph(
                self._cues[index].words, len(self._model.units), self._model.topology
            )
            graph.columns[graph.boundaries] = 2 * len(self._model.units) + 1
            pointers = _extend_totals(
                self._compute_gains(first, last, overlaps[index]),
                graph.columns,
                graph.skip_scores / np.float32(self._model.calibration.contrast),
                entry_costs,
                _compute_overrun_cost(seconds[1]),
                totals[first : last + 1],
            )
            backpointers.append((index, first, pointers))
        ranges = {}
        for index, first, pointers in reversed(backpointers):
            start, stop, gain = pointers[np.clip(frontier - first, 0, len(pointers) - 1)].tolist()
            if stop:
                self._gains[index] = gain
                ranges[index], frontier = (first + start, first + stop), first + start
        return ranges

    def _compute_gains(self, start: int, stop: int, may_overlap: bool) -> Floats:
        """Scores over the background, then a column for the garbage unit and one for a pause."""
        tolerance, contrast = self._model.calibration[:2]
        scores = self._scores.read_frames(start, stop).scores / np.float32(contrast)
        silence = scores[:, 2 * SILENCE_UNIT]
        background = silence.clip(-tolerance / contrast - _BACKGROUND_EXCESS)
        is_free = ~self._is_claimed[start:stop] | may_overlap
        background[~is_free] = 0
        garbage = np.where(is_free & (silence < background), _GARBAGE_GAIN, 2 * _INNER_PAUSE_GAIN)
        pause = (silence - background + _INNER_PAUSE_GAIN).clip(_INNER_SPEECH_GAIN)
        gains = (scores - background[:, None]).clip(_MIN_FRAME_GAIN)
        return np.column_stack([gains, garbage, pause]).astype(np.float32)


def _estimate_shifts(
    starts: Integers, found: dict[int, FrameRange], anchor_indices: list[int]
) -> Integers:
    """For each cue, the median shift of the anchors on either side of it, in ascending order."""
    shifts = np.array([found[index][0] - starts[index] for index in anchor_indices] or [0])
    positions = np.searchsorted(anchor_indices, np.arange(len(starts))).clip(max=len(shifts) - 1)
    padded = np.pad(shifts, _ANCHOR_COUNT, mode="edge" if len(shifts) > 2 else "constant")
    medians = np.median(np.lib.stride_tricks.sliding_window_view(padded, _ANCHOR_COUNT), axis=1)
    estimates = np.sort(
        [medians[positions], shifts[positions], medians[positions + _ANCHOR_COUNT]], 0
    )
    limited = estimates.clip(*(estimates[1] + sign * _MAX_SHIFT_SPREAD_FRAMES for sign in (-1, 1)))
    result: Integers = limited[::2].T.astype(np.int64)
    return result


def _compute_overrun_cost(seconds: NDArray[np.float64]) -> NDArray[np.float64]:
    """The Huber loss of lying `seconds` outside the expected interval."""
    quadratic = seconds.clip(0, 1)
    return _COST_PER_SECOND * quadratic * (seconds - quadratic / 2)


@compile_kernel
def _extend_totals(
    gains: Floats,
    columns: NDArray[np.uint32],
    skip_scores: Floats,
    entry_costs: NDArray[np.float64],
    exit_costs: NDArray[np.float64],
    totals: NDArray[np.float64],
) -> NDArray[np.int32]:
    """Raise `totals[t]` where it pays to add one cue that ends by frame t.

    Row t of the result is that cue's frame range and gain, or zeros where the cue is left out.
    """
    ranges = np.zeros((len(totals), 3), np.int32)
    paths, origins = np.full(len(columns) - 1, float(IMPOSSIBLE)), np.zeros(len(columns), np.int32)
    initial, best, best_start, best_stop = totals.copy(), -np.inf, 0, 0
    for frame in range(len(gains)):
        paths[0], origins[0] = initial[frame] - entry_costs[frame], frame
        for state in range(len(paths) - 1, 0, -1):
            source = state - 1 if paths[state - 1] > paths[state] else state
            total = paths[source]
            if state > 1 and paths[state - 2] + skip_scores[state] > total:
                source, total = state - 2, paths[state - 2] + skip_scores[state]
            paths[state], origins[state] = total + gains[frame, columns[state]], origins[source]
        if paths[-1] - exit_costs[frame + 1] > best:
            best, best_start, best_stop = paths[-1] - exit_costs[frame + 1], origins[-2], frame + 1
        if best > totals[frame + 1]:
            totals[frame + 1] = best
            ranges[frame + 1] = best_start, best_stop, int(best - initial[best_start])
    return ranges
