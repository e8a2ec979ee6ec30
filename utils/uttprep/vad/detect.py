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
from uttprep.vad.extension import extend_speech, find_audible_events
from uttprep.vad.inference import BatchScorer, SpeechScores, split_into_blocks
from uttprep.vad.kaldi import find_true_runs, find_voiced_spans
from uttprep.vad.scp import Interval, merge_intervals
from uttprep.vad.settings import DEFAULTS, DetectorSettings
from uttprep.vad.silero import FRAME_SAMPLES, RATE, Floats, SileroNetwork, Span

# A speech run continues while the probability exceeds this fraction of the threshold.
_RELEASE_RATIO = 0.7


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
    scores = scorer.collect_scores(pending)
    return find_intervals(scores, audio.frames / rate, settings, keep_events)


def find_intervals(
    scores: SpeechScores, duration: float, settings: DetectorSettings, keep_events: bool
) -> list[Interval]:
    """Return the intervals to keep, in seconds, given the scores of a whole utterance."""
    if scores.is_stationary:
        return []
    speech = apply_hysteresis(scores.probabilities, settings.threshold)
    groups = _bridge_spans(_convert_to_samples(speech), RATE, duration, settings)
    intervals = _pad_spans(groups, RATE, duration, settings)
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
    spans = find_voiced_spans(audio, start, stop, settings.energy_threshold)
    return smooth_spans(spans, audio.rate, (stop - start) / audio.rate, settings)


def apply_hysteresis(probabilities: Floats, threshold: float) -> list[Span]:
    """Return the frame runs above the release threshold that reach `threshold` at least once."""
    above_threshold = (probabilities >= threshold).tobytes()
    runs = find_true_runs(probabilities >= threshold * _RELEASE_RATIO)
    return [(start, stop) for start, stop in runs if above_threshold.find(1, start, stop) >= 0]


def smooth_spans(
    spans: list[Span], rate: int, duration: float, settings: DetectorSettings
) -> list[Interval]:
    """Merge across short gaps, remove short spans, then pad. `spans` are sorted sample ranges."""
    return _pad_spans(_bridge_spans(spans, rate, duration, settings), rate, duration, settings)


def _bridge_spans(
    spans: list[Span], rate: int, duration: float, settings: DetectorSettings
) -> list[Span]:
    """Merge spans across gaps under min_silence, then remove those under min_speech."""
    # An utterance that is shorter than min_speech can still be entirely speech.
    min_length = min(settings.min_speech, duration) * rate
    groups = merge_intervals(spans, max(settings.min_silence * rate, 1))
    return [(start, stop) for start, stop in groups if stop - start >= min_length]


def _pad_spans(
    spans: list[Span], rate: int, duration: float, settings: DetectorSettings
) -> list[Interval]:
    """Widen sorted sample ranges by pad_start and pad_end, and convert them to seconds."""
    pads = settings.pad_start, settings.pad_end
    before, after = (round(min(pad, duration + 1) * rate) for pad in pads)
    padded = ((start - before, stop + after) for start, stop in spans)
    return [
        (max(start, 0) / rate, min(stop / rate, duration))
        for start, stop in merge_intervals(padded)
    ]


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
