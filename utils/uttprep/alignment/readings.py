"""Choose among the readings of each number, by the frame scores around it."""

from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

import numpy as np

from uttprep.alignment.aligner import align_words, find_word_path
from uttprep.alignment.arrays import Floats, SpooledMatrix
from uttprep.alignment.graph import GARBAGE_UNIT, Spelling
from uttprep.alignment.mfcc import FRAME_RATE
from uttprep.alignment.mismatch import MAX_STRICT_SECONDS
from uttprep.alignment.model import AcousticModel, FrameScores

_CONTEXT_WORDS = 2
_MAX_MARGIN_FRAMES = 2 * FRAME_RATE
_MAX_WINDOW_FRAMES = MAX_STRICT_SECONDS * FRAME_RATE
_FRAMES_PER_BLOCK = 1 << 12
# In units of `Calibration.contrast`. Leaving out a weakly spoken word or ending costs the search
# less than adding one that was not spoken, and the two bonuses offset that.
_MIN_GAIN, _WORD_BONUS, _UNIT_BONUS = 2.0, 2.0, 0.6
# The chosen reading must fit, too. The further it beats the default, the looser the limit.
_MAX_UNVERBALIZED_MISMATCH = 0.5
_MAX_MISMATCH_BY_GAIN = (5.0, 45.0), (0.5, 1.5)


class Alternatives(NamedTuple):
    """Readings that may replace `words[start:end]`."""

    start: int
    end: int
    is_unverbalized: bool
    readings: list[list[Spelling]]


class StoredScores:
    """The frame scores of an utterance, for more than one search."""

    def __init__(self, blocks: Iterable[FrameScores]) -> None:
        decoded = []

        def split_block(block: FrameScores) -> Floats:
            decoded.append(block.decoded_columns)
            return block.scores

        self._scores = SpooledMatrix(map(split_block, blocks))
        self._decoded = np.concatenate(decoded)

    def drain_blocks(self) -> Iterator[FrameScores]:
        """Iterate for the last time, and close the file."""
        with self._scores:
            yield from self

    def __iter__(self) -> Iterator[FrameScores]:
        starts = range(0, len(self._decoded), _FRAMES_PER_BLOCK)
        return (self.read_frames(start, start + _FRAMES_PER_BLOCK) for start in starts)

    def read_frames(self, start: int, stop: int) -> FrameScores:
        return FrameScores(self._scores[start:stop], self._decoded[start:stop])


def choose_readings(
    model: AcousticModel,
    scores: StoredScores,
    words: Sequence[Spelling],
    numbers: Sequence[Alternatives],
    partial: bool,
) -> list[int | None]:
    """For each of `numbers`, the index of the reading that was spoken, or None to keep `words`."""
    # The partial search would skip a wrong default together with the words around it.
    masked = list(words)
    for start, end, *_ in numbers if partial else ():
        masked[start:end] = [(GARBAGE_UNIT,)] * (end - start)
    path = find_word_path(model, scores, masked, partial)
    if path is None:
        return [None] * len(numbers)
    # Each word stands for a list, so that a chosen reading is the context of the next number.
    current = [[word] for word in words]
    edges = [0, *path.stops.tolist()], [*path.starts.tolist(), len(path.columns)]
    choices: list[int | None] = []
    for start, end, is_unverbalized, readings in numbers:
        first, last = max(0, start - _CONTEXT_WORDS), min(len(words), end + _CONTEXT_WORDS)
        for other in numbers[max(0, len(choices) - 2) : len(choices) + 3]:
            first = min(first, other.start) if other.end > first else first
            last = max(last, other.end) if other.start < last else last
        window_start = max(edges[0][first], edges[1][first] - _MAX_MARGIN_FRAMES)
        window_stop = min(edges[1][last], edges[0][last] + _MAX_MARGIN_FRAMES)
        choice = None
        if 0 < window_stop - window_start <= _MAX_WINDOW_FRAMES:
            before, default, after = (
                [word for group in current[a:b] for word in group]
                for a, b in ((first, start), (start, end), (end, last))
            )
            window = scores.read_frames(window_start, window_stop)
            choice = _choose_reading(
                model, window, before, after, None if is_unverbalized else default, readings
            )
        if choice is not None:
            current[start:end] = [readings[choice], *[[]] * (end - start - 1)]
        choices.append(choice)
    return choices


def _choose_reading(
    model: AcousticModel,
    window: FrameScores,
    before: list[Spelling],
    after: list[Spelling],
    default: list[Spelling] | None,
    readings: list[list[Spelling]],
) -> int | None:
    """`default` is None for a number that is still in digits."""

    def compute_cost(reading: list[Spelling]) -> float:
        path = find_word_path(model, [window], [*before, *reading, *after], partial=False)
        loss = float(path.losses.sum()) / model.calibration.contrast if path else np.inf
        return loss - sum(_WORD_BONUS + _UNIT_BONUS * len(word) for word in reading)

    costs = list(map(compute_cost, readings))
    best, max_mismatch = int(np.argmin(costs)), _MAX_UNVERBALIZED_MISMATCH
    if default:
        gain = compute_cost(default) - costs[best]
        if not gain > _MIN_GAIN:
            return None
        max_mismatch = float(np.interp(gain, *_MAX_MISMATCH_BY_GAIN))
    found = align_words(model, [window], [*before, *readings[best], *after], partial=False)
    indices = slice(len(before), len(before) + len(readings[best]))
    return best if found and found.word_mismatches[indices].max() <= max_mismatch else None
