"""Locate cues in a recording by their words, with their given times as a prior.

Each of three searches estimates for the next how far the times are off: one that ignores them, one
with wide windows, and one that holds each cue near its corrected time. The last two place each cue
or leave it out, whichever gains more over untranscribed speech, so a wrong cue displaces no other.
"""

import math
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from uttprep.alignment.aligner import find_word_path
from uttprep.alignment.arrays import Floats, Integers, Mask
from uttprep.alignment.compilation import compile_kernel
from uttprep.alignment.graph import SILENCE_UNIT, Spelling
from uttprep.alignment.kernels import IMPOSSIBLE
from uttprep.alignment.mfcc import FRAME_RATE
from uttprep.alignment.scores import StoredScores

_MAX_SHIFT_SPREAD_FRAMES = 60 * FRAME_RATE
_ANCHOR_COUNT = 3
_MIN_ANCHOR_UNITS, _MAX_FRAMES_PER_UNIT = 10, 8
# The cost of placing a cue is quadratic in its length, so a longer one keeps its untimed position.
_MAX_CUE_WORDS, _MAX_CUE_FRAMES = 200, 120 * FRAME_RATE
_MIN_UNTRANSCRIBED_FRAMES = FRAME_RATE * 3 // 10
_MAX_EXTENSION_FRAMES = FRAME_RATE
_NEARBY_FRAMES = FRAME_RATE // 2
# Music matches one sound for seconds, so a state that is held for longer gains little.
_MAX_STATE_FRAMES = 5
# The rest are in units of `Calibration.contrast`. Untranscribed speech scores halfway between
# matching text and wrong text.
_BACKGROUND_EXCESS = 0.3
_MIN_FRAME_GAIN = -1.5
_INNER_SPEECH_GAIN, _INNER_PAUSE_GAIN = -0.25, -0.01
_GARBAGE_GAIN = 0.05
_MIN_ANCHOR_GAIN = 15
_MAX_CHANCE_GAINS = (0, FRAME_RATE), (3, 11)
"""Frame counts, and the gain that wrong text of that length rarely reaches."""


class _Prior(NamedTuple):
    margin_frames: int
    cost_per_second: float
    """Of lying outside the expected interval."""
    held_state_gain: float


_WIDE_PRIOR = _Prior(30 * FRAME_RATE, 0.0, -0.02)
_NARROW_PRIOR = _Prior(8 * FRAME_RATE, 3.0, _GARBAGE_GAIN)


class CueMatch(NamedTuple):
    start: int
    stop: int
    gain: float


class CueSearch:
    """`matches` has the cues that are found, by index."""

    def __init__(
        self, scores: StoredScores, cues: Sequence[list[Spelling]], times: Integers
    ) -> None:
        """`times` has the given start and stop frame of each of `cues`, in order of start."""
        self._scores, self._cues, self._frame_count = scores, cues, len(scores)
        self._tolerance, self._contrast = scores.model.calibration
        self._times, self._is_speech = times, scores.detect_speech()
        self._is_claimed: Mask = np.zeros(self._frame_count, np.bool_)
        short = [index for index, cue in enumerate(cues) if 0 < len(cue) <= _MAX_CUE_WORDS]
        untimed = self._search_untimed()
        self.matches: dict[int, CueMatch] = {}
        self._add_matches({i: untimed[i] for i in untimed if len(cues[i]) > _MAX_CUE_WORDS})

        self.shifts = self._estimate_shifts({i: each for i, each in untimed.items() if each.gain})
        """The least, the likeliest and the most frames by which each cue is expected to move."""
        may_be_on_time = np.abs(self.shifts[:, 1]) < _MAX_SHIFT_SPREAD_FRAMES
        self.shifts[may_be_on_time, 1] = 0
        self.shifts[:, 0], self.shifts[:, 2] = self.shifts.min(axis=1), self.shifts.max(axis=1)
        found = self.matches | self._place_cues(short, _WIDE_PRIOR)
        anchors = {index: each for index, each in found.items() if each.gain >= _MIN_ANCHOR_GAIN}
        self.shifts = self._estimate_shifts(anchors or found)

        self._add_matches(self._place_cues(short, _NARROW_PRIOR))
        # These may be out of order, or spoken during another cue.
        remaining = [index for index in short if index not in self.matches]
        found = self._place_cues(remaining, _NARROW_PRIOR)
        self.overlapping = {i for i, (a, b, _) in found.items() if self._is_claimed[a:b].any()}
        """The indices of the cues that were found in the speech of another."""
        self._add_matches(found)
        self._remove_chance_matches(short)
        self._extend_to_pauses()

    def find_untranscribed(self) -> Mask:
        """The frames of speech that no cue has. A breath or the tail of a word is too short."""
        is_speech = self._is_speech & ~self._is_claimed
        gap_indices = np.cumsum(self._is_claimed)
        speech_counts = np.bincount(gap_indices, is_speech)
        return np.asarray(is_speech & (speech_counts >= _MIN_UNTRANSCRIBED_FRAMES)[gap_indices])

    def pad_ranges(self, padding: int) -> dict[int, tuple[int, int]]:
        """Each range with up to `padding` frames, and at most half, of the pause on each side."""
        busy = np.flatnonzero(self._is_claimed | self.find_untranscribed())
        busy = np.r_[-2 * padding - 1, busy, self._frame_count + 2 * padding]
        padded = {}
        for index, (start, stop, _) in self.matches.items():
            before, after = busy[busy.searchsorted([start, stop]) - [1, 0]].tolist()
            padded[index] = (
                max(start - padding, (before + start + 2) // 2, 0),
                min(stop + padding, (stop + after + 1) // 2, self._frame_count),
            )
        return padded

    def _add_matches(self, matches: Mapping[int, CueMatch]) -> None:
        self.matches |= matches
        for start, stop, _ in matches.values():
            self._is_claimed[start:stop] = True

    def _remove_chance_matches(self, indices: Sequence[int]) -> None:
        """Wrong text may fit a part of its speech weakly, and leave the rest untranscribed."""
        is_untranscribed = self.find_untranscribed()
        for index in self.matches.keys() & indices:
            start, stop, gain = self.matches[index]
            nearby = is_untranscribed[max(start - _NEARBY_FRAMES, 0) : stop + _NEARBY_FRAMES]
            if nearby.any() and gain < np.interp(stop - start, *_MAX_CHANCE_GAINS):
                del self.matches[index]
        self._is_claimed[:] = False
        self._add_matches(self.matches)

    def _extend_to_pauses(self) -> None:
        """A drawn-out word is not cut, if it reaches a pause within the cue's corrected times."""
        is_sound = self._is_speech | self._is_claimed
        limits = np.r_[-1, np.flatnonzero(~is_sound | self._is_claimed), self._frame_count]
        for index, (start, stop, gain) in list(self.matches.items()):
            before, after = limits[limits.searchsorted([start, stop]) - [1, 0]].tolist()
            earliest, latest = self._times[index] + self.shifts[index, ::2]
            is_pause = ~is_sound.take([before, after], mode="clip")
            if is_pause[0] and before >= max(earliest, start - _MAX_EXTENSION_FRAMES):
                start = before + 1
            if is_pause[1] and after <= min(latest, stop + _MAX_EXTENSION_FRAMES):
                stop = after
            self._add_matches({index: CueMatch(start, stop, gain)})

    def _search_untimed(self) -> dict[int, CueMatch]:
        """The cues of which any word is found. The gain is infinite for a reliable match, or 0."""
        words = [word for cue in self._cues for word in cue]
        if not (path := find_word_path(self._scores, words, partial=True)):
            return {}
        matches, offset = {}, 0
        for index, cue in enumerate(self._cues):
            indices = slice(offset, offset := offset + len(cue))
            starts, stops = path.starts[indices], path.stops[indices]
            if (is_spoken := stops > starts).any():
                start, stop = int(starts[is_spoken][0]), int(stops[is_spoken][-1])
                unit_count = sum(map(len, cue))
                is_reliable = (
                    is_spoken.all()
                    and unit_count >= max(_MIN_ANCHOR_UNITS, (stop - start) / _MAX_FRAMES_PER_UNIT)
                    and path.losses[start:stop].mean() < self._tolerance
                )
                matches[index] = CueMatch(start, stop, math.inf if is_reliable else 0)
        return matches

    def _estimate_shifts(self, anchors: Mapping[int, CueMatch]) -> Integers:
        """The shift of the next anchor, and the median on each side. They differ at a jump."""
        indices = sorted(anchors)
        shifts = np.array([anchors[i].start - self._times[i, 0] for i in indices] or [0])
        positions = np.searchsorted(indices, np.arange(len(self._cues))).clip(max=len(shifts) - 1)
        padded = np.pad(shifts, _ANCHOR_COUNT, "reflect" if len(shifts) > 1 else "constant")
        medians = np.median(np.lib.stride_tricks.sliding_window_view(padded, _ANCHOR_COUNT), axis=1)
        estimates = np.c_[medians[positions], shifts[positions], medians[positions + _ANCHOR_COUNT]]
        middle, spread = np.median(estimates, axis=1)[:, None], _MAX_SHIFT_SPREAD_FRAMES
        return np.asarray(np.sort(estimates.clip(middle - spread, middle + spread)), np.int64)

    def _place_cues(self, indices: Sequence[int], prior: _Prior) -> dict[int, CueMatch]:
        """The best subset of the cues `indices`, in their order and without overlap."""
        starts, stops = self._times.T
        overlaps = np.r_[False, starts[1:] < np.maximum.accumulate(stops)[:-1]]
        overlaps[:-1] |= starts[1:] < stops[:-1]
        # The earliest start, the likeliest start and the latest stop.
        expected = np.c_[starts, starts, np.minimum(stops, starts + _MAX_CUE_FRAMES)] + self.shifts
        windows = expected[:, ::2] + np.array([-1, 1]) * prior.margin_frames
        # totals[t] is the best gain of the cues so far in the first t frames, up to `frontier`.
        totals, frontier, backpointers = np.zeros(self._frame_count + 1), 0, []
        for index in indices:
            first, last = windows[index].clip(0, self._frame_count).tolist()
            last = max(last, frontier)
            totals[frontier : last + 1], frontier = totals[frontier], last
            seconds = (np.arange(first, last + 1) - expected[index, :, None]) / FRAME_RATE
            graph = self._scores.build_graph(self._cues[index])
            graph.columns[graph.boundaries] = len(self._scores.columns)
            rows = _extend_totals(
                self._compute_gains(first, last, overlaps[index]),
                graph.columns,
                graph.skip_scores / np.float32(self._contrast),
                prior.held_state_gain,
                prior.cost_per_second * _compute_huber_loss(-seconds[0])
                + np.log1p(abs(seconds[1])),
                prior.cost_per_second * _compute_huber_loss(seconds[2]),
                totals[first : last + 1],
            )
            changes = np.flatnonzero(np.diff(rows[:, 1], prepend=-1))
            backpointers.append((index, first, changes[1:], rows[changes]))
        matches = {}
        for index, first, changes, rows in reversed(backpointers):
            start, stop, gain = rows[changes.searchsorted(frontier - first, "right")].tolist()
            if stop:
                matches[index] = CueMatch(first + start, first + stop, gain)
                frontier = first + start
        return matches

    def _compute_gains(self, start: int, stop: int, may_overlap: bool) -> Floats:
        """Scores over the background, with a pause inside a cue in the column of the filler."""
        scores = self._scores[start:stop] / np.float32(self._contrast)
        silence = scores[:, 2 * SILENCE_UNIT]
        background = silence.clip(-self._tolerance / self._contrast - _BACKGROUND_EXCESS)
        is_free = ~self._is_claimed[start:stop] | may_overlap
        background[~is_free] = 0
        garbage = np.where(is_free & (silence < background), _GARBAGE_GAIN, 2 * _INNER_PAUSE_GAIN)
        pause = (silence - background + _INNER_PAUSE_GAIN).clip(_INNER_SPEECH_GAIN)
        gains: Floats = (scores - background[:, None]).clip(_MIN_FRAME_GAIN)
        gains[:, -2], gains[:, -1] = garbage, pause
        return gains


def _compute_huber_loss(values: NDArray[np.float64]) -> NDArray[np.float64]:
    """0 for negative values, quadratic up to 1, and then linear."""
    clipped = values.clip(0, 1)
    return np.asarray(clipped * (values - clipped / 2))


@compile_kernel
def _extend_totals(
    gains: Floats,
    columns: NDArray[np.uint32],
    skip_scores: Floats,
    held_state_gain: float,
    entry_costs: NDArray[np.float64],
    exit_costs: NDArray[np.float64],
    totals: NDArray[np.float64],
) -> NDArray[np.int32]:
    """Raise `totals[t]` where it pays to add one cue that ends by frame t.

    Row t of the result is that cue's start, stop and gain, or zeros where it is left out.
    """
    rows, last = np.zeros((len(totals), 3), np.int32), len(columns) - 2
    paths = np.full(last + 1, float(IMPOSSIBLE))
    origins, entries = np.zeros(last + 1, np.int32), np.zeros(last + 1, np.int32)
    initial, best, start, stop = totals.copy(), -np.inf, 0, 0
    for frame in range(len(gains)):
        paths[0], origins[0] = initial[frame] - entry_costs[frame], frame
        for state in range(last, 0, -1):
            gain = gains[frame, columns[state]]
            is_held = frame - entries[state] >= _MAX_STATE_FRAMES
            paths[state] += min(gain, held_state_gain) if is_held else gain
            source, total = state - 1, paths[state - 1]
            if state > 1 and paths[state - 2] + skip_scores[state] > total:
                source, total = state - 2, paths[state - 2] + skip_scores[state]
            if total + gain > paths[state]:
                paths[state], origins[state], entries[state] = total + gain, origins[source], frame
        if paths[last] - exit_costs[frame + 1] > best:
            best, start, stop = paths[last] - exit_costs[frame + 1], origins[last], frame + 1
        if best > totals[frame + 1]:
            totals[frame + 1] = best
            rows[frame + 1] = start, stop, int(best - initial[start])
    return rows
