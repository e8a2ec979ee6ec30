"""Voice activity detection for one utterance, from a file or an array."""

from bisect import bisect_right
from functools import lru_cache
from operator import itemgetter
from os import PathLike
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike

from uttprep.audio.channels import MAX_CHANNELS, SAMPLE_RATES
from uttprep.audio.samples import Audio, Samples
from uttprep.errors import DataError
from uttprep.vad.energy import detect_voiced_frames
from uttprep.vad.extension import extend_speech, find_audible_events
from uttprep.vad.inference import BatchScorer, SpeechScores, split_into_blocks
from uttprep.vad.intervals import apply_hysteresis, bridge_spans, pad_spans, smooth_spans
from uttprep.vad.kaldi import find_true_runs, get_frame_sizes
from uttprep.vad.scp import Interval
from uttprep.vad.settings import DEFAULTS, DetectorSettings
from uttprep.vad.silero import FRAME_SAMPLES, RATE, SileroNetwork, Span


def detect_speech(
    samples: ArrayLike,
    rate: int,
    *,
    method: str = DEFAULTS.method,
    model: str | PathLike[str] | None = None,
    threshold: float = DEFAULTS.threshold,
    energy_threshold: float = DEFAULTS.energy_threshold,
    max_extension: float = DEFAULTS.max_extension,
    min_speech: float = DEFAULTS.min_speech,
    min_silence: float = DEFAULTS.min_silence,
    pad_start: float = DEFAULTS.pad_start,
    pad_end: float = DEFAULTS.pad_end,
    keep_events: bool = False,
) -> list[Interval]:
    """Return the (start, end) seconds of each speech interval; an empty list if there is none.

    `samples` is frames, or frames x channels, as floats, int16 or int32. The options are those of
    `compute_vad`, which finds the same intervals. `keep_events` also keeps any audible sound, as
    `compute_vad` does when the transcript names an event such as `[laughter]`.
    """
    settings = DetectorSettings.from_values(locals())
    audio = _ArrayAudio(np.asarray(samples), rate)
    if method == "energy":
        return detect_by_energy(audio, 0, audio.frames, settings)
    scorer = BatchScorer(_load_network(Path(model) if model else None))
    pending = scorer.submit_audio(audio, split_into_blocks(audio, 0, audio.frames), 0)
    return find_intervals(
        scorer.collect_scores(pending), audio.frames / rate, settings, keep_events
    )


def find_intervals(
    scores: SpeechScores, duration: float, settings: DetectorSettings, keep_events: bool
) -> list[Interval]:
    """Return the intervals to keep, in seconds, given the scores of a whole utterance."""
    if scores.is_stationary:
        return []
    speech = apply_hysteresis(scores.probabilities, settings.threshold)
    groups = bridge_spans(_convert_to_samples(speech), RATE, duration, settings)
    intervals = pad_spans(groups, RATE, duration, settings)
    if intervals in ([], [(0, duration)]):
        return intervals
    # A detection that min_speech removes must not come back through its extension.
    spans = speech = [span for span in speech if _is_covered(span[0] * FRAME_SAMPLES, groups)]
    if settings.max_extension:
        spans = extend_speech(scores, speech, settings.threshold, settings.max_extension)
    if keep_events:
        spans = sorted(spans + find_audible_events(scores.levels, speech))
        settings = settings._replace(min_speech=0)  # A click lasts one frame.
    return smooth_spans(_convert_to_samples(spans), RATE, duration, settings)


def detect_by_energy(
    audio: Audio, start: int, stop: int, settings: DetectorSettings
) -> list[Interval]:
    """Return intervals in seconds from sample `start`, by Kaldi's energy threshold."""
    blocks = (audio.read(*block) for block in split_into_blocks(audio, start, stop))
    runs = find_true_runs(detect_voiced_frames(blocks, audio.rate, settings.energy_threshold))
    shift = get_frame_sizes(audio.rate)[1]
    spans = [(first * shift, last * shift) for first, last in runs]
    return smooth_spans(spans, audio.rate, (stop - start) / audio.rate, settings)


def _convert_to_samples(spans: list[Span]) -> list[Span]:
    return [(start * FRAME_SAMPLES, stop * FRAME_SAMPLES) for start, stop in spans]


def _is_covered(sample: int, groups: list[Span]) -> bool:
    index = bisect_right(groups, sample, key=itemgetter(0))
    return index > 0 and sample < groups[index - 1][1]


@lru_cache(maxsize=4)
def _load_network(model: Path | None) -> SileroNetwork:
    from uttprep.vad.model import load_optimized_graph

    return SileroNetwork(load_optimized_graph(model))


class _ArrayAudio(Audio):
    name = "samples"

    def __init__(self, array: Samples, rate: int) -> None:
        if not (SAMPLE_RATES[0] <= rate <= SAMPLE_RATES[-1] and rate == int(rate)):
            raise DataError(
                f"the sample rate must be an integer from {SAMPLE_RATES[0]:,} to "
                f"{SAMPLE_RATES[-1]:,} Hz, not {rate}"
            )
        if array.dtype.kind != "f" and array.dtype.name not in ("int16", "int32"):
            raise DataError(f"samples must be floats, int16 or int32, not {array.dtype}")
        self._array = array.reshape(-1, 1) if array.ndim < 2 else array
        # More channels than frames indicates the channels-first layout of torchaudio and librosa.
        max_channels = min(MAX_CHANNELS, max(len(self._array), 8))
        if self._array.ndim != 2 or not 0 < self._array.shape[1] <= max_channels:
            raise DataError(
                f"samples must be frames, or frames x channels, not of shape {array.shape}. "
                "If channels come first, pass samples.T"
            )
        self.rate = int(rate)
        self.frames, self.channels = self._array.shape

    def read_stored(self, start: int, stop: int) -> Samples:
        return self._array[start:stop]
