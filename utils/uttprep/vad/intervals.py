"""Converts frame decisions to speech intervals."""

import numpy as np
from numpy.typing import NDArray

from uttprep.vad.kaldi import find_true_runs
from uttprep.vad.scp import Interval, merge_intervals
from uttprep.vad.settings import DetectorSettings
from uttprep.vad.silero import Span

# A speech run continues while the probability exceeds this fraction of the threshold.
_RELEASE_RATIO = 0.7


def apply_hysteresis(probabilities: NDArray[np.float32], threshold: float) -> list[Span]:
    """Return the frame runs above the release threshold that reach `threshold` at least once."""
    above_threshold = (probabilities >= threshold).tobytes()
    runs = find_true_runs(probabilities >= threshold * _RELEASE_RATIO)
    return [(start, stop) for start, stop in runs if above_threshold.find(1, start, stop) >= 0]


def bridge_spans(
    spans: list[Span], rate: int, duration: float, settings: DetectorSettings
) -> list[Span]:
    """Merge spans across gaps under min_silence, then remove those under min_speech."""
    # An utterance that is shorter than min_speech can still be entirely speech.
    min_length = min(settings.min_speech, duration) * rate
    groups = merge_intervals(spans, max(settings.min_silence * rate, 1))
    return [(start, stop) for start, stop in groups if stop - start >= min_length]


def smooth_spans(
    spans: list[Span], rate: int, duration: float, settings: DetectorSettings
) -> list[Interval]:
    """Merge across short gaps, remove short spans, then pad. `spans` are sorted sample ranges."""
    return pad_spans(bridge_spans(spans, rate, duration, settings), rate, duration, settings)


def pad_spans(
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
