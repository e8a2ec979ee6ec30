"""Audio for the report: a waveform to draw, and a small file that a browser can play."""

import base64
import io
from contextlib import ExitStack
from typing import NamedTuple

import numpy as np
import soundfile
import soxr

from uttprep.audio.reader import Audio, get_frame_range, open_audio
from uttprep.audio.samples import Samples, to_int16
from uttprep.inspection.history import AudioLocation
from uttprep.vad.scp import Interval

MAX_RATE, MIN_RATE = 16_000, 8_000
_PEAK_COUNT = 400
_HALF_HEIGHT = 50
_MIN_FULL_SCALE = 0.01  # Lower peaks are not normalized, so that a silent file looks silent.


class AudioPreview(NamedTuple):
    """A window of an utterance, in mono."""

    samples: Samples
    rate: int
    offset_seconds: float
    """From the start of the utterance."""
    utterance_seconds: float
    peaks: Samples

    @property
    def seconds(self) -> float:
        return len(self.samples) / self.rate

    def format_svg_path(self) -> str:
        """100 units high and one unit wide per peak, normalized to the highest peak."""
        heights = np.ceil(self.peaks * (_HALF_HEIGHT - 2) / max(self.peaks.max(), _MIN_FULL_SCALE))
        steps = np.diff(np.maximum(heights, 1).astype(int), prepend=0).tolist()
        upper = "".join(f"v{-step}h1" for step in steps)
        lower = "".join(f"h-1v{-step}" for step in reversed(steps))
        return f"M0 {_HALF_HEIGHT}{upper}v{2 * sum(steps)}{lower}z".replace("v0", "")

    def encode_data_url(self, rate: int) -> str:
        """As mu-law WAV, one byte per sample. Opus is smaller, but far slower to encode."""
        rate = max(min(rate, self.rate), MIN_RATE)
        file = io.BytesIO()
        samples = to_int16(_resample_mono(self.samples, self.rate, rate))
        soundfile.write(file, samples, rate, "ULAW", format="WAV")
        return f"data:audio/wav;base64,{base64.b64encode(file.getvalue()).decode()}"


class PreviewReader(ExitStack):
    """Opens a recording once for all of its segments."""

    def __init__(self) -> None:
        super().__init__()
        self._recordings: dict[str, Audio] = {}

    def read_preview(self, location: AudioLocation, window: Interval) -> AudioPreview:
        if location.is_whole_recording:
            with open_audio(location.entry) as audio:
                return _read_preview(audio, location, window)
        if location.entry not in self._recordings:
            self._recordings[location.entry] = self.enter_context(open_audio(location.entry))
        return _read_preview(self._recordings[location.entry], location, window)


def _read_preview(audio: Audio, location: AudioLocation, window: Interval) -> AudioPreview:
    start, stop = get_frame_range(audio, location.start, location.end)
    audio = audio.select_channel(location.channel).select_channel("mix")
    frame_count = max(round((window[1] - window[0]) * audio.rate), 1)
    first = max(min(start + round(window[0] * audio.rate), stop - frame_count), start)
    frames = audio.read(first, min(stop, first + frame_count))[:, 0]
    offsets = np.arange(_PEAK_COUNT) * len(frames) // _PEAK_COUNT
    peaks = np.maximum.reduceat(np.abs(frames), offsets)
    rate = min(audio.rate, MAX_RATE)
    samples = _resample_mono(frames, audio.rate, rate)
    return AudioPreview(
        samples, rate, (first - start) / audio.rate, (stop - start) / audio.rate, peaks
    )


def _resample_mono(samples: Samples, rate: int, new_rate: int) -> Samples:
    resampled = samples if rate == new_rate else soxr.resample(samples, rate, new_rate, "MQ")
    return resampled if len(resampled) else samples[:1]
