"""The CTM lines and scores of a transcript, from the alignment of its pronounced words."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import accumulate, pairwise
from typing import NamedTuple, Self

import numpy as np

from uttprep.alignment.aligner import align_words
from uttprep.alignment.arrays import Integers
from uttprep.alignment.graph import SILENCE_UNIT, Spelling
from uttprep.alignment.mfcc import FRAME_RATE
from uttprep.alignment.mismatch import MAX_MISMATCH, MAX_STRICT_SECONDS, compute_confidence
from uttprep.alignment.pronunciation import PronouncedWord
from uttprep.alignment.scores import FrameScores, StoredScores
from uttprep.annotations.ctm import CtmWord, format_ctm_line
from uttprep.vad.scp import Interval, format_intervals

_UNCONFIRMED_MISMATCH = 2.0  # Above any threshold of the flag.


class Transcript(NamedTuple):
    tokens: list[str]
    words: list[PronouncedWord]
    spellings: list[Spelling]
    """One for each of `words`."""


class AlignedTranscript(NamedTuple):
    """Times are in seconds from the start of the utterance."""

    tokens: list[str]
    times: list[Interval]
    confidences: list[float]
    mismatch: float
    untranscribed: Sequence[Interval] = ()

    def mark_unconfirmed(self, indices: Iterable[int]) -> Self:
        """A copy in which the tokens `indices` score as wrong words."""
        confidences, mismatch = list(self.confidences), self.mismatch
        for index in indices:
            confidences[index] = min(confidences[index], compute_confidence(_UNCONFIRMED_MISMATCH))
            mismatch = max(mismatch, _UNCONFIRMED_MISMATCH)
        return self._replace(confidences=confidences, mismatch=mismatch)

    def format_rows(self, key: str) -> dict[str, str]:
        """The row of utterance `key` in each table."""
        lines = (
            format_ctm_line(CtmWord(key, "1", *times, token, f"{confidence:.3f}"))
            for token, times, confidence in zip(*self[:3], strict=True)
        )
        rows = {"ctm": "\n".join(lines), "utt2mismatch": f"{min(self.mismatch, MAX_MISMATCH):.4f}"}
        if self.untranscribed:
            rows["utt2untranscribed"] = format_intervals(self.untranscribed)
        return rows


def align_transcript(
    scores: StoredScores, transcript: Transcript, duration: float
) -> AlignedTranscript:
    tokens, words, spellings = transcript
    if not (found := align_words(scores, spellings, partial=duration > MAX_STRICT_SECONDS)):
        return AlignedTranscript(tokens, [(0, 0)] * len(tokens), [0] * len(tokens), MAX_MISMATCH)
    frames = found.path.starts, found.path.stops
    if scores.model.topology == "hmm":
        frames = _correct_boundaries(*frames)
    starts, ends = (np.minimum(each / FRAME_RATE, duration).tolist() for each in frames)
    times: list[Interval] = []
    confidences = []
    for (_, lengths), start, end, mismatch in zip(
        words, starts, ends, found.word_mismatches.tolist(), strict=True
    ):
        step = (end - start) / max(1, sum(lengths))
        times += pairwise(start + step * total for total in accumulate(lengths, initial=0))
        # A confidence of exactly 0 is reserved for a word that is not spoken.
        confidence = max(compute_confidence(mismatch), 0.001) if end > start else 0
        confidences += [confidence] * len(lengths)
    gaps = [(a / FRAME_RATE, min(b / FRAME_RATE, duration)) for a, b in found.untranscribed]
    return AlignedTranscript(tokens, times, confidences, found.mismatch, gaps)


def _correct_boundaries(starts: Integers, stops: Integers) -> tuple[Integers, Integers]:
    """The states of a word extend about one frame past its end, and into a pause before it."""
    is_long = stops - starts > 2
    is_adjacent = np.r_[False, starts[1:] == stops[:-1]] & (stops > starts)
    return np.where(is_adjacent, np.roll(stops - is_long, 1), starts + is_long), stops - is_long


def apply_speech_intervals(
    blocks: Iterable[FrameScores], speech: Sequence[Interval]
) -> Iterator[FrameScores]:
    """Make the frames outside `speech` always match silence."""
    starts, ends = np.sort(np.array(speech) * FRAME_RATE, axis=0).T
    offset = 0
    for scores, decoded_columns in blocks:
        frames = np.arange(offset, offset := offset + len(scores)) + 0.5
        is_pause = starts.searchsorted(frames) == ends.searchsorted(frames)
        scores[is_pause, 2 * SILENCE_UNIT] = scores[is_pause, 2 * SILENCE_UNIT].clip(0)
        decoded_columns[is_pause] = 2 * SILENCE_UNIT
        yield FrameScores(scores, decoded_columns)
