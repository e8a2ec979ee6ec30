"""Train on and align the transcripts of open audio: the two entry points of this package."""

from collections.abc import Iterable, Iterator, Sequence
from functools import cache
from itertools import accumulate, pairwise
from pathlib import Path
from typing import NamedTuple

import numpy as np

from uttprep.alignment.aligner import align_words
from uttprep.alignment.arrays import Floats, Integers
from uttprep.alignment.bootstrap import train_on_sample
from uttprep.alignment.features import (
    CONTEXT,
    FRAME_RATE,
    compute_features,
    join_feature_blocks,
    read_sample_blocks,
)
from uttprep.alignment.graph import SILENCE_UNIT
from uttprep.alignment.mismatch import MAX_MISMATCH, MAX_STRICT_SECONDS, compute_confidence
from uttprep.alignment.model import AcousticModel, CorpusModel, FrameScores
from uttprep.alignment.pronunciation import PronouncedWord
from uttprep.alignment.spelling import Speller, select_units
from uttprep.alignment.training import Example
from uttprep.audio.samples import Audio
from uttprep.vad.scp import Interval


class AlignedToken(NamedTuple):
    start: float
    end: float
    confidence: float


class AlignedTranscript(NamedTuple):
    """Times are in seconds from the start of the utterance."""

    tokens: list[AlignedToken]
    mismatch: float
    untranscribed: list[Interval]


class TrainingSample:
    """Collects the features and words of utterances, and trains a model on them."""

    def __init__(self) -> None:
        self.seconds = 0.0
        self._items: list[tuple[Floats, list[PronouncedWord], float | None]] = []

    def add_utterance(
        self,
        audio: Audio,
        start: int,
        stop: int,
        words: list[PronouncedWord],
        max_seconds: float,
        cache_path: Path,
    ) -> None:
        """Of a long utterance, only the first `max_seconds` are read.

        The features of a whole utterance are saved to `cache_path`, to avoid decoding it again.
        """
        is_long = stop - start > MAX_STRICT_SECONDS * audio.rate
        end = min(stop, start + round(max(max_seconds, MAX_STRICT_SECONDS) * audio.rate))
        blocks = list(compute_features(read_sample_blocks(audio, start, end)))
        if end == stop:
            np.savez(cache_path, *blocks)
        features = join_feature_blocks(blocks)
        if is_long or sum(len(word.symbols) for word in words) < len(features) - 2 * CONTEXT:
            self._items.append(
                (features, words, (end - start) / (stop - start) if is_long else None)
            )
        self.seconds += (end - start) / audio.rate

    def train_model(self) -> CorpusModel:
        symbols = [
            word.symbols
            for _, words, share in self._items
            for word in words[: int(len(words) * (share or 1)) + 1]
        ]
        units = select_units(symbols)
        spell_word = cache(Speller(units).spell_word)
        utterances, recordings = [], []
        for features, words, share in self._items:
            example = Example(features, [spell_word(word.symbols) for word in words])
            if share:
                recordings.append((example, share))
            else:
                utterances.append(example)
        model = train_on_sample(utterances, recordings, units)
        model.uses_phones = not all(isinstance(word, str) for word in symbols)
        return model


class TranscriptAligner:
    def __init__(self, model: AcousticModel) -> None:
        self._model = model
        self._spell_word = model.create_speller()

    def align_transcript(
        self,
        audio: Audio,
        start: int,
        stop: int,
        words: list[PronouncedWord],
        speech: Sequence[Interval],
        cache_path: Path,
    ) -> AlignedTranscript:
        """Audio outside the `speech` intervals, if there are any, always matches silence."""
        duration = (stop - start) / audio.rate
        blocks: Iterable[FrameScores]
        if isinstance(self._model, CorpusModel) and cache_path.exists():
            with np.load(cache_path) as arrays:
                blocks = map(self._model.score_features, list(arrays.values()))
        else:
            blocks = self._model.score_samples(read_sample_blocks(audio, start, stop))
        found = align_words(
            self._model,
            _apply_speech_intervals(blocks, speech) if speech else blocks,
            [self._spell_word(word.symbols) for word in words],
            partial=duration > MAX_STRICT_SECONDS,
        )
        if not found:
            token_count = sum(len(word.token_lengths) for word in words)
            return AlignedTranscript([AlignedToken(0, 0, 0)] * token_count, MAX_MISMATCH, [])
        tokens = []
        frames = found.starts, found.stops
        if self._model.topology == "hmm":
            frames = _delay_onsets(*frames, len(found.columns))
        starts, ends = (np.minimum(each / FRAME_RATE, duration).tolist() for each in frames)
        for word, first, last, mismatch in zip(
            words, starts, ends, found.word_mismatches.tolist(), strict=True
        ):
            confidence = compute_confidence(mismatch) if last > first else 0
            step = (last - first) / max(1, sum(word.token_lengths))
            times = (first + step * total for total in accumulate(word.token_lengths, initial=0))
            tokens += [AlignedToken(*pair, confidence) for pair in pairwise(times)]
        untranscribed = [
            (a / FRAME_RATE, min(b / FRAME_RATE, duration)) for a, b in found.untranscribed
        ]
        return AlignedTranscript(tokens, min(found.mismatch, MAX_MISMATCH), untranscribed)


def _delay_onsets(starts: Integers, stops: Integers, frame_count: int) -> tuple[Integers, Integers]:
    """A unit's first state models the transition into it, so a word starts one frame later."""
    delayed = starts + ((stops - starts > 1) & (starts + 2 < frame_count))
    is_adjacent = (stops[:-1] == starts[1:]) & (stops[:-1] > starts[:-1])
    stops = stops.copy()
    stops[:-1][is_adjacent] = delayed[1:][is_adjacent]
    return delayed, stops


def _apply_speech_intervals(
    blocks: Iterable[FrameScores], speech: Sequence[Interval]
) -> Iterator[FrameScores]:
    starts, ends = np.sort(np.array(speech) * FRAME_RATE, axis=0).T
    offset = 0
    for scores, decoded_columns in blocks:
        frames = np.arange(offset, offset := offset + len(scores)) + 0.5
        is_pause = starts.searchsorted(frames) == ends.searchsorted(frames)
        scores[is_pause, 2 * SILENCE_UNIT] = scores[is_pause, 2 * SILENCE_UNIT].clip(0)
        decoded_columns[is_pause] = 2 * SILENCE_UNIT
        yield FrameScores(scores, decoded_columns)
