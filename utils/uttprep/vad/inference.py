"""Scores the frames of audio of any sample rate, duration and channel count, in batches.

Audio is cut into blocks of 32 s, and each channel of a block is one LSTM sequence. Its scores
depend on its own samples alone, so neither batching nor the division into jobs changes a result.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import reduce
from itertools import accumulate, pairwise
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from uttprep.audio.samples import Audio
from uttprep.vad import frontend, silero
from uttprep.vad.kaldi import find_true_runs
from uttprep.vad.silero import FRAME_SAMPLES, RATE, Floats, SileroNetwork, Span

# Four seconds are a whole number of samples at any rate, and of frames.
_UNIT_SECONDS = 4
_UNITS_PER_BLOCK = 8
_MAX_BLOCK_SAMPLES = 1 << 23
_WARMUP_FRAMES = 16
_BATCH_FRAMES = 12_000
# Signals up to this length wait for others of the same frame count, to share their numpy calls.
_MAX_GROUPED_FRAMES = 100

# The LSTM adapts to a regular rhythm, and then misses about half of an evenly paced word list.
# Sound that is away from speech and above the noise floor is decoded again from a zero state.
_SPEECH_PROBABILITY = 0.4
_MIN_DECIBELS_ABOVE_FLOOR = 8
_MAX_DECIBELS_BELOW_PEAK = 50
_MIN_SOUND_FRAMES = 3
_MARGIN_FRAMES = 6
_RESTART_FRAMES = 64
_RESTART_WARMUP_FRAMES = 10
# A restart has more false positives. Unless it is confident, it only counts as weak evidence.
_CONFIRMED_PROBABILITY, _MAX_UNCONFIRMED_PROBABILITY = 0.8, 0.2


class SpeechScores(NamedTuple):
    """One value per 32 ms frame: the maximum over channels."""

    probabilities: Floats
    levels: Floats
    """The power above 180 Hz before gain normalization, in decibels with an arbitrary offset."""
    is_stationary: bool


@dataclass(slots=True)
class _Sequence:
    warmup_frames: int
    scores: SpeechScores | None = None


type PendingScores = list[list[_Sequence]]


class BatchScorer:
    """Collects audio with `submit_audio`, and runs the network on many utterances at once."""

    def __init__(self, network: SileroNetwork) -> None:
        self._network = network
        self._groups: dict[int, list[tuple[Floats, _Sequence]]] = {}
        self._encoded: list[tuple[_Sequence, Floats, bool]] = []
        """Each sequence in `_features`, with its gains and whether it is stationary."""
        # A block of up to 1.5 times the usual length may overfill a batch.
        self._features = np.empty((_BATCH_FRAMES + 1600, 128), np.float32)
        self._powers = np.empty(len(self._features), np.float32)
        self._batch_frames = self._encoded_frames = 0

    def submit_audio(self, audio: Audio, blocks: list[Span], origin: int) -> PendingScores:
        """Read consecutive `blocks` of the utterance that starts at sample `origin`."""
        pending = []
        for start, stop in blocks:
            warmup_frames = _WARMUP_FRAMES if start > origin else 0
            samples = audio.read(start - warmup_frames * FRAME_SAMPLES * audio.rate // RATE, stop)
            if audio.rate != RATE:
                # The rounding of the warm-up must not change the frame count.
                length = warmup_frames * FRAME_SAMPLES + (stop - start) * RATE // audio.rate
                samples = frontend.resample_for_network(samples, audio.rate)[:length]
            if not len(samples):
                continue
            block = [self._add_sequence(samples[:, 0], warmup_frames)]
            for index in range(1, audio.channels):
                if not np.array_equal(samples[:, index], samples[:, 0]):
                    block.append(self._add_sequence(samples[:, index], warmup_frames))
            pending.append(block)
        return pending

    def collect_scores(self, pending: PendingScores) -> SpeechScores:
        if pending and pending[-1][-1].scores is None:
            self._score_batch()
        blocks = ([each.scores for each in block if each.scores] for block in pending)
        return concatenate_scores([reduce(_merge_channels, block) for block in blocks])

    def _add_sequence(self, samples: Floats, warmup_frames: int) -> _Sequence:
        sequence, frame_count = _Sequence(warmup_frames), -(-len(samples) // FRAME_SAMPLES)
        group = self._groups.setdefault(frame_count, [])
        group.append((samples, sequence))
        self._batch_frames += frame_count
        is_full = len(group) * frame_count >= silero.ENCODER_BATCH_FRAMES
        if is_full or frame_count > _MAX_GROUPED_FRAMES:
            self._encode_group(frame_count)
        if self._batch_frames >= _BATCH_FRAMES:
            self._score_batch()
        return sequence

    def _encode_group(self, frame_count: int) -> None:
        signals, sequences = zip(*self._groups.pop(frame_count), strict=True)
        frames = frontend.split_into_frames(signals, frame_count)
        gains, powers = frontend.compute_gains(frames)
        # The network can take stationary noise for speech.
        stationary = frontend.find_stationary_signals(frames, powers)
        self._encoded += zip(sequences, gains, stationary, strict=True)
        rows = frontend.build_input_rows(frames, np.sqrt(gains))
        for features, powers in self._network.encode_frames(rows):
            start, self._encoded_frames = self._encoded_frames, self._encoded_frames + len(powers)
            self._features[start : self._encoded_frames] = features
            self._powers[start : self._encoded_frames] = powers

    def _score_batch(self) -> None:
        for frame_count in list(self._groups):
            self._encode_group(frame_count)
        encoded, gains = self._encoded, [gains for _, gains, _ in self._encoded]
        features, powers = self._features[: self._batch_frames], self._powers[: self._batch_frames]
        self._encoded, self._batch_frames, self._encoded_frames = [], 0, 0

        levels = 10 * np.log10(np.maximum(powers / np.concatenate(gains), 1e-20))
        spans = list(pairwise(accumulate(map(len, gains), initial=0)))
        probabilities = np.concatenate(self._network.decode_sequences(features, spans))

        restarts = [each for span in spans for each in _plan_restarts(probabilities, levels, *span)]
        results = self._network.decode_sequences(features, [span for span, _ in restarts])
        for ((start, stop), first), restarted in zip(restarts, results, strict=True):
            restarted = restarted[first - start :]
            if restarted.max() < _CONFIRMED_PROBABILITY:
                restarted = np.minimum(restarted, _MAX_UNCONFIRMED_PROBABILITY)
            np.maximum(probabilities[first:stop], restarted, out=probabilities[first:stop])

        for (sequence, _, is_stationary), (start, stop) in zip(encoded, spans, strict=True):
            kept = slice(start + sequence.warmup_frames, stop)
            sequence.scores = SpeechScores(probabilities[kept], levels[kept], is_stationary)


def split_into_blocks(audio: Audio, start: int, stop: int) -> list[Span]:
    """Return sample ranges of about 32 s. A short remainder joins the last block."""
    unit = _UNIT_SECONDS * audio.rate
    step = unit * max(1, min(_UNITS_PER_BLOCK, _MAX_BLOCK_SAMPLES // (unit * audio.channels)))
    if stop - start <= step:
        return [(start, stop)] if start < stop else []
    boundaries = range(start + step, stop - step // 2, step)
    return list(pairwise([start, *boundaries, stop]))


def concatenate_scores(parts: list[SpeechScores]) -> SpeechScores:
    if len(parts) == 1:
        return parts[0]
    empty = np.zeros(0, np.float32)
    probabilities, levels, stationary = zip((empty, empty, True), *parts, strict=True)
    return SpeechScores(np.concatenate(probabilities), np.concatenate(levels), all(stationary))


def compute_moving_sum(mask: NDArray[np.bool_], radius: int) -> NDArray[np.int32]:
    """Count the True values within `radius` frames of each frame."""
    radius = min(radius, len(mask))
    padded = np.zeros(len(mask) + 2 * radius + 1, np.int32)
    padded[radius + 1 : radius + 1 + len(mask)] = mask
    np.add.accumulate(padded, out=padded)
    return padded[2 * radius + 1 :] - padded[: len(mask)]


def get_percentile(ranked: Floats, percent: int) -> float:
    """`ranked` is sorted. numpy.percentile costs more than the rest of a short clip."""
    return float(ranked[len(ranked) * percent // 100])


def _merge_channels(first: SpeechScores, second: SpeechScores) -> SpeechScores:
    return SpeechScores(
        np.maximum(first.probabilities, second.probabilities),
        np.maximum(first.levels, second.levels),
        first.is_stationary and second.is_stationary,
    )


def _plan_restarts(
    probabilities: Floats, levels: Floats, start: int, stop: int
) -> Iterator[tuple[Span, int]]:
    """Yield each span to decode again, and its first frame after the warm-up."""
    if stop - start <= 2 * _RESTART_WARMUP_FRAMES:
        return  # The state is still fresh.
    is_speech = probabilities[start:stop] >= _SPEECH_PROBABILITY
    is_sound = compute_moving_sum(is_speech, _MARGIN_FRAMES) == 0
    ranked = np.sort(levels[start:stop])
    is_sound &= levels[start:stop] > max(
        get_percentile(ranked, 10) + _MIN_DECIBELS_ABOVE_FLOOR,
        get_percentile(ranked, 90) - _MAX_DECIBELS_BELOW_PEAK,
    )
    if np.count_nonzero(is_sound) < _MIN_SOUND_FRAMES:
        return
    for run_start, run_stop in find_true_runs(compute_moving_sum(is_sound, _MARGIN_FRAMES) > 0):
        if np.count_nonzero(is_sound[run_start:run_stop]) >= _MIN_SOUND_FRAMES:
            for first in range(start + run_start, start + run_stop, _RESTART_FRAMES):
                if first - _RESTART_WARMUP_FRAMES > start:
                    last = min(first + _RESTART_FRAMES, start + run_stop)
                    yield (first - _RESTART_WARMUP_FRAMES, last), first
