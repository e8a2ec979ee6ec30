"""Choose among the readings of each number, by the frame scores around it."""

from collections.abc import Callable, Sequence
from itertools import groupby
from typing import NamedTuple

import numpy as np

from uttprep.alignment.aligner import align_words, find_word_path
from uttprep.alignment.graph import GARBAGE_UNIT, SILENCE_UNIT, Spelling
from uttprep.alignment.mfcc import FRAME_RATE
from uttprep.alignment.mismatch import MAX_STRICT_SECONDS
from uttprep.alignment.scores import StoredScores
from uttprep.text.candidates import NumberSpan

_CONTEXT_WORDS = 2
_MAX_MARGIN_FRAMES = 2 * FRAME_RATE
_MAX_WINDOW_FRAMES = MAX_STRICT_SECONDS * FRAME_RATE
# In units of `Calibration.contrast`. Leaving out a weakly spoken word or ending costs the search
# less than adding one that was not spoken, and the two bonuses offset that.
_MIN_GAIN, _WORD_BONUS, _UNIT_BONUS = 2.0, 2.0, 0.6
# The chosen reading must fit, too. The further it beats the default, the looser the limit.
_MAX_UNVERBALIZED_MISMATCH = 0.5
_MAX_MISMATCH_BY_GAIN = (5.0, 45.0), (0.5, 1.5)
_MAX_ENDING_GAIN = 3.0


class Choice(NamedTuple):
    candidate: int
    is_confirmed: bool
    """False if another ending fits clearly better: the spoken form may be no candidate."""


def choose_readings(
    scores: StoredScores,
    tokens: list[str],
    spans: Sequence[NumberSpan],
    spell_tokens: Callable[[list[str]], list[Spelling]],
) -> list[Choice | None]:
    """For each of `spans`, the candidate that was spoken, or None to keep `tokens`."""
    words, numbers, position = [], [], 0
    for span in spans:  # `numbers` index words, which need not be one per token.
        words += spell_tokens(tokens[position : span.start])
        start, position = len(words), span.end
        words += spell_tokens(tokens[span.start : span.end])
        numbers.append(span._replace(start=start, end=len(words)))
    words += spell_tokens(tokens[position:])
    # The partial search would skip a wrong default together with the words around it.
    masked, partial = list(words), len(scores) > _MAX_WINDOW_FRAMES
    for start, end, *_ in numbers if partial else ():
        masked[start:end] = [(GARBAGE_UNIT,)] * (end - start)
    if not (path := find_word_path(scores, masked, partial)):
        return [None] * len(numbers)
    # Each word stands for a list, so that a chosen reading is the context of the next number.
    current = [[word] for word in words]
    edges = [0, *path.stops.tolist()], [*path.starts.tolist(), len(path.columns)]
    choices: list[Choice | None] = []
    for start, end, _, is_unverbalized, candidates in numbers:
        readings = list(map(spell_tokens, candidates))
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
            window = scores.select_frames(window_start, window_stop)
            choice = _choose_reading(
                window, before, after, None if is_unverbalized else default, readings
            )
        if choice is not None:
            current[start:end] = [readings[choice.candidate], *[[]] * (end - start - 1)]
        choices.append(choice)
    return choices


def _choose_reading(
    window: StoredScores,
    before: list[Spelling],
    after: list[Spelling],
    default: list[Spelling] | None,
    readings: list[list[Spelling]],
) -> Choice | None:
    """`default` is None for a number that is still in digits."""

    def compute_loss(reading: list[Spelling]) -> float:
        path = find_word_path(window, [*before, *reading, *after])
        return float(path.losses.sum()) / window.model.calibration.contrast if path else np.inf

    def compute_cost(reading: list[Spelling]) -> float:
        return compute_loss(reading) - sum(_WORD_BONUS + _UNIT_BONUS * len(w) for w in reading)

    costs = list(map(compute_cost, readings))
    best, max_mismatch = int(np.argmin(costs)), _MAX_UNVERBALIZED_MISMATCH
    if default:
        gain = compute_cost(default) - costs[best]
        if not gain > _MIN_GAIN:
            return None
        max_mismatch = float(np.interp(gain, *_MAX_MISMATCH_BY_GAIN))
    found = align_words(window, [*before, *readings[best], *after])
    indices = slice(len(before), len(before) + len(readings[best]))
    if not found or found.word_mismatches[indices].max() > max_mismatch:
        return None
    if default:
        return Choice(best, is_confirmed=True)
    # A wrong ending barely raises the mismatch score, so others are tried against it.
    *leading, last = readings[best]
    frames = slice(*np.append(found.path.starts, len(window))[[indices.stop - 1, indices.stop]])
    variants = _vary_ending(last, (window.decoded_columns[frames] // 2).tolist())
    least_loss = min(compute_loss([*leading, word]) for word in variants)
    return Choice(best, compute_loss(readings[best]) - least_loss <= _MAX_ENDING_GAIN)


def _vary_ending(word: Spelling, frame_units: list[int]) -> set[Spelling]:
    """`word` with its last units replaced by the last, or nearly the last, of `frame_units`."""
    decoded = tuple(unit for unit, _ in groupby(frame_units) if unit != SILENCE_UNIT)
    stems = word, word[:-1], word[:-2]
    endings = [(), *(units[-count:] for units in (decoded, decoded[:-1]) for count in (1, 2, 3))]
    return {stem + ending for stem in stems for ending in endings if stem}
