"""Audio for the report: a waveform to draw, and a small file that a browser can play."""

import base64
import io
from typing import Any

import numpy as np
import soundfile
import soxr

from uttprep.audio.reader import Audio, get_frame_range
from uttprep.audio.samples import Samples, to_int16
from uttprep.inspection.history import AudioLocation
from uttprep.vad.scp import Interval

MAX_RATE, MIN_RATE = 16_000, 8_000
_PEAK_COUNT = 400
_HALF_HEIGHT = 50
_MIN_FULL_SCALE = 0.01  # Lower peaks are not normalized, so that a silent file looks silent.


class AudioPreview:
    """A `window` of an utterance, in mono. Times are in seconds from the utterance's start."""

    def __init__(self, audio: Audio, location: AudioLocation, window: Interval) -> None:
        start, stop = get_frame_range(audio, location.start, location.end)
        audio = audio.select_channel(location.channel).select_channel("mix")
        frame_count = max(round((window[1] - window[0]) * audio.rate), 1)
        first = max(min(start + round(window[0] * audio.rate), stop - frame_count), start)
        frames = audio.read(first, min(stop, first + frame_count))[:, 0]
        offsets = np.arange(_PEAK_COUNT) * len(frames) // _PEAK_COUNT
        self._peaks = np.maximum.reduceat(np.abs(frames), offsets)
        self._rate = min(audio.rate, MAX_RATE)
        self._samples = _resample_mono(frames, audio.rate, self._rate)
        self._total_seconds = (stop - start) / audio.rate
        self.offset, self.seconds = (first - start) / audio.rate, len(self._samples) / self._rate

    def format_svg_path(self) -> str:
        """100 units high and one unit wide per peak, normalized to the highest peak."""
        heights = self._peaks * (_HALF_HEIGHT - 2) / max(self._peaks.max(), _MIN_FULL_SCALE)
        steps = np.diff(np.maximum(np.ceil(heights), 1).astype(int), prepend=0).tolist()
        upper = "".join(f"v{-step}h1" for step in steps)
        lower = "".join(f"h-1v{-step}" for step in reversed(steps))
        return f"M0 {_HALF_HEIGHT}{upper}v{2 * sum(steps)}{lower}z".replace("v0", "")

    def serialize_track(self, rate: int) -> dict[str, Any]:
        """As mu-law WAV, one byte per sample. Opus is smaller, but far slower to encode."""
        rate, file = max(min(rate, self._rate), MIN_RATE), io.BytesIO()
        samples = to_int16(_resample_mono(self._samples, self._rate, rate))
        soundfile.write(file, samples, rate, "ULAW", format="WAV")
        return {
            "url": f"data:audio/wav;base64,{base64.b64encode(file.getvalue()).decode()}",
            "offset": self.offset,
            "seconds": self.seconds,
            "totalSeconds": self._total_seconds,
        }


def _resample_mono(samples: Samples, rate: int, new_rate: int) -> Samples:
    resampled = samples if rate == new_rate else soxr.resample(samples, rate, new_rate, "MQ")
    return resampled if len(resampled) else samples[:1]
