"""Train on and align the transcripts of open audio: the two entry points of this package."""

from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from concurrent.futures import Executor, Future
from functools import cache
from itertools import accumulate, chain, islice, pairwise
from pathlib import Path
from typing import NamedTuple

import numpy as np

from uttprep.alignment.aligner import align_words
from uttprep.alignment.arrays import Integers
from uttprep.alignment.features import Features
from uttprep.alignment.graph import SILENCE_UNIT
from uttprep.alignment.mfcc import BLOCK_SECONDS, FRAME_RATE, list_block_ranges, read_sample_blocks
from uttprep.alignment.mismatch import MAX_MISMATCH, MAX_STRICT_SECONDS, compute_confidence
from uttprep.alignment.model import AcousticModel, CorpusModel, FrameScores
from uttprep.alignment.pronunciation import PronouncedWord
from uttprep.alignment.spelling import Speller, select_units
from uttprep.alignment.training import Example, adapt_model
from uttprep.audio.samples import Audio
from uttprep.vad.scp import Interval

_MAX_FRONT_MATTER_WORDS = 5000


class AlignedToken(NamedTuple):
    start: float
    end: float
    confidence: float


class AlignedTranscript(NamedTuple):
    """Times are in seconds from the start of the utterance."""

    tokens: list[AlignedToken]
    mismatch: float
    untranscribed: list[Interval]


class _SampledUtterance(NamedTuple):
    blocks: list[Future[Features]]
    words: list[PronouncedWord]
    is_long: bool
    cache_path: Path


class TrainingSample:
    """Computes the features of utterances on `executor`, and adapts `seed` to them."""

    def __init__(self, seed: CorpusModel, executor: Executor, thread_count: int) -> None:
        self.seconds = 0.0
        self._seed, self._executor = seed, executor
        # With one thread, decoding and encoding alternate, so that they share one core.
        self._max_pending = 4 * (thread_count - 1)
        self._pending: deque[Future[Features]] = deque()
        self._utterances: deque[_SampledUtterance] = deque()

    def add_utterance(
        self,
        audio: Audio,
        start: int,
        stop: int,
        words: list[PronouncedWord],
        max_seconds: float,
        cache_path: Path,
    ) -> None:
        """Of a long utterance, about the first `max_seconds` are read.

        Training saves their features to `cache_path`, for `score_audio`.
        """
        duration, blocks = (stop - start) / audio.rate, []
        deferred = self._seed.defer_features(read_sample_blocks(audio, start, stop))
        for compute_features in islice(deferred, int(max_seconds // BLOCK_SECONDS) + 2):
            blocks.append(self._executor.submit(compute_features))
            self._pending.append(blocks[-1])
            while len(self._pending) > self._max_pending:
                self._pending.popleft().result()
        seconds = min(duration, BLOCK_SECONDS * len(blocks))
        if is_long := duration > MAX_STRICT_SECONDS:
            words = words[: int(1.5 * seconds / duration * len(words)) + _MAX_FRONT_MATTER_WORDS]
        self._utterances.append(_SampledUtterance(blocks, words, is_long, cache_path))
        self.seconds += seconds

    def train_model(self, checks_fit: bool = True) -> CorpusModel:
        symbols = [word.symbols for each in self._utterances for word in each.words]
        units = select_units(symbols)
        spell_word = cache(Speller(units).spell_word)
        utterances: list[Example] = []
        recordings: list[Example] = []
        while self._utterances:
            futures, words, is_long, cache_path = self._utterances.popleft()
            blocks = [future.result() for future in futures]
            np.savez(cache_path, *blocks)
            example = Example(np.concatenate(blocks), [spell_word(word.symbols) for word in words])
            (recordings if is_long else utterances).append(example)
        model = adapt_model(self._seed, units, utterances, recordings, self._executor, checks_fit)
        model.uses_phones = not all(isinstance(word, str) for word in symbols)
        return model


def score_audio(
    model: AcousticModel, audio: Audio, start: int, stop: int, cache_path: Path
) -> Iterator[FrameScores]:
    """The frame scores of each block. Blocks that training saved are not encoded again."""
    sample_blocks = read_sample_blocks(audio, start, stop)
    if not (isinstance(model, CorpusModel) and cache_path.exists()):
        yield from model.score_samples(sample_blocks)
        return
    with np.load(cache_path) as cached:
        remaining = islice(model.defer_features(sample_blocks), len(cached), None)
        is_complete = len(cached) == len(list_block_ranges(start, stop, audio.rate))
        computed = () if is_complete else (compute_features() for compute_features in remaining)
        yield from map(model.score_features, chain(cached.values(), computed))


class TranscriptAligner:
    def __init__(self, model: AcousticModel) -> None:
        self.model = model
        self.spell_word = model.create_speller()

    def score_frames(
        self, audio: Audio, start: int, stop: int, speech: Sequence[Interval], cache_path: Path
    ) -> Iterable[FrameScores]:
        """Audio outside the `speech` intervals, if there are any, always matches silence."""
        blocks = score_audio(self.model, audio, start, stop, cache_path)
        return _apply_speech_intervals(blocks, speech) if speech else blocks

    def align_scores(
        self, blocks: Iterable[FrameScores], words: list[PronouncedWord], duration: float
    ) -> AlignedTranscript:
        found = align_words(
            self.model,
            blocks,
            [self.spell_word(word.symbols) for word in words],
            partial=duration > MAX_STRICT_SECONDS,
        )
        if not found:
            token_count = sum(len(word.token_lengths) for word in words)
            return AlignedTranscript([AlignedToken(0, 0, 0)] * token_count, MAX_MISMATCH, [])
        tokens = []
        frames = found.path.starts, found.path.stops
        if self.model.topology == "hmm":
            frames = _correct_boundaries(*frames)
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


def _correct_boundaries(starts: Integers, stops: Integers) -> tuple[Integers, Integers]:
    """The states of a word extend about one frame past its end, and into a pause before it."""
    is_long = stops - starts > 2
    is_adjacent = np.r_[False, starts[1:] == stops[:-1]] & (stops > starts)
    return np.where(is_adjacent, np.roll(stops - is_long, 1), starts + is_long), stops - is_long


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
