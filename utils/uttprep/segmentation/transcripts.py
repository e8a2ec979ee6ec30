"""Cut a transcribed utterance between its aligned words."""

import math
from bisect import bisect_left
from collections.abc import Sequence
from itertools import accumulate, groupby, pairwise
from statistics import median
from typing import NamedTuple

from uttprep.alignment.mismatch import DOUBTFUL_CONFIDENCE
from uttprep.alignment.token_boundaries import Certainty, TokenBoundary
from uttprep.annotations.ctm import CtmWord
from uttprep.annotations.phrases import Phrase
from uttprep.segmentation.cuts import PADDING, Cut, SegmentLimits, create_pause_cut, select_cuts
from uttprep.segmentation.whisper_tokens import TIMESTAMP_TOKEN_COUNT, estimate_token_count
from uttprep.vad.scp import Interval

_CERTAINTY_COSTS = {Certainty.BOTH_SIDES: 0, Certainty.ONE_SIDE: 6, Certainty.NONE: 1000}
_MAX_DOUBTFUL_RUN_WORDS = 5
_DOUBTFUL_CONFIDENCE = 0.001
_MIN_PHRASE_PAUSE = 0.6
_STRETCH_RATIO, _MIN_STRETCHED_SECONDS = 2.5, 0.4


class Piece(NamedTuple):
    start: float
    end: float
    tokens: slice


def is_unspoken(word: CtmWord) -> bool:
    return word.start == word.end and word.confidence == 0


def mark_doubtful_skips(
    words: Sequence[CtmWord], untranscribed: Sequence[Interval]
) -> list[CtmWord]:
    """Guard against words that the aligner skipped by stretching their neighbours over them.

    A few unspoken words with no untranscribed speech in their position stay in the text. They,
    and a stretched neighbour of any other unspoken run, get a confidence that flags the segment.
    """
    marked, trailer = list(words), str(_DOUBTFUL_CONFIDENCE)
    rates = [(word.end - word.start) / len(word.word) for word in words if word.end > word.start]
    if not rates:
        return marked
    max_rate = _STRETCH_RATIO * median(rates)
    for is_skipped, group in groupby(range(len(words)), lambda index: is_unspoken(words[index])):
        if not is_skipped:
            continue
        run = list(group)
        before, after = run[0] - 1, run[-1] + 1
        start = words[before].end if before >= 0 else -math.inf
        end = words[after].start if after < len(words) else math.inf
        has_speech = any(first < end and start < last for first, last in untranscribed)
        if len(run) <= _MAX_DOUBTFUL_RUN_WORDS and not has_speech:
            time = start if before >= 0 else end
            for index in run:
                marked[index] = words[index]._replace(start=time, end=time, trailer=trailer)
            continue
        for index in (index for index in (before, after) if 0 <= index < len(words)):
            word = words[index]
            if word.end - word.start > max(_MIN_STRETCHED_SECONDS, max_rate * len(word.word)):
                marked[index] = word._replace(trailer=trailer)
    return marked


def cut_between_words(
    words: Sequence[CtmWord],
    spellings: Sequence[Sequence[TokenBoundary]],
    untranscribed: Sequence[Interval],
    bounds: Interval,
    limits: SegmentLimits,
) -> list[Piece]:
    """Pieces that hold every spoken word, and no unspoken word or `untranscribed` interval.

    `spellings` has the token boundaries in each text that is cut along, such as text.original.
    """
    untranscribed_starts = [start for start, _ in untranscribed]
    runs: list[list[int]] = []
    for index, word in enumerate(words):
        if not is_unspoken(word):
            position = bisect_left(untranscribed_starts, word.start)
            if runs and runs[-1][1:] == [index, position]:
                runs[-1][1] += 1
            else:
                runs.append([index, index + 1, position])

    pieces = []
    for number, (first, stop, position) in enumerate(runs):
        # Padding stops halfway to the neighbouring speech, whether or not that is transcribed.
        start, end = words[first].start, words[stop - 1].end
        before = [untranscribed[position - 1][1]] if position else []
        before += [words[runs[number - 1][1] - 1].end] if number else []
        after = untranscribed_starts[position : position + 1]
        after += [words[run[0]].start for run in runs[number + 1 : number + 2]]
        earliest = max(bounds[0], start - PADDING, *((start + time) / 2 for time in before))
        latest = min([end + PADDING, *((end + time) / 2 for time in after)])
        start, end = min(start, earliest), min(bounds[1], max(end, latest))
        candidates = [Cut(start, start)]
        for index, word in enumerate(words[first:stop], first + 1):
            cut, token_count = Cut(end, end), estimate_token_count(f" {word.word}")
            if index < stop:
                cut = _create_cut(word, words[index], [each[index] for each in spellings])
                pause = words[index].start - word.end
                if spellings[0][index].ends_sentence or pause > _MIN_PHRASE_PAUSE:
                    token_count += TIMESTAMP_TOKEN_COUNT
            is_low = word.confidence is not None and word.confidence < DOUBTFUL_CONFIDENCE
            candidates.append(Cut(*cut[:3], is_low, token_count))
        pieces += [
            Piece(candidates[left].start, candidates[right].end, slice(first + left, first + right))
            for left, right in pairwise(select_cuts(candidates, limits))
        ]
    return pieces


def split_phrases(
    words: Sequence[CtmWord], starts_sentence: Sequence[bool], delimiter: str
) -> list[Phrase]:
    """Sentences, divided further at long pauses, which are all that unpunctuated text has."""
    phrases: list[Phrase] = []
    offsets = accumulate((len(word.word) + len(delimiter) for word in words), initial=0)
    for word, offset, is_first in zip(words, offsets, starts_sentence, strict=False):
        if is_first or not phrases or word.start - phrases[-1].end > _MIN_PHRASE_PAUSE:
            phrases.append(Phrase(word.start, word.end, offset))
        else:
            phrases[-1] = phrases[-1]._replace(end=word.end)
    return phrases


def _create_cut(left: CtmWord, right: CtmWord, boundaries: Sequence[TokenBoundary]) -> Cut:
    ends_sentence = any(boundary.ends_sentence for boundary in boundaries)
    cost = 0.2 if ends_sentence else 1 if any(each.ends_clause for each in boundaries) else 2
    cost += 1 / (0.1 + 10 * max(0, right.start - left.end))
    end, start, cost, *_ = create_pause_cut(left.end, right.start, cost)
    # Next to a doubtful word, the boundary may be in the wrong position.
    confidences = [word.confidence for word in (left, right)]
    cost += 10 * (1 - min((each for each in confidences if each is not None), default=1))
    if _DOUBTFUL_CONFIDENCE in confidences and (left.start == left.end or right.start == right.end):
        cost += _CERTAINTY_COSTS[Certainty.NONE]  # Its audio may be on either side.
    certainty = min(boundary.certainty for boundary in boundaries)
    cost += 0 if ends_sentence and certainty else _CERTAINTY_COSTS[certainty]
    return Cut(end, start, cost)
