"""The options of trim_silence, and the payload of its tasks. Importing this loads no numpy."""

from pathlib import Path
from typing import NamedTuple

from uttprep.audio.channels import Channel

GAIN_ROWS = "gain"
"""The name of the result rows that give the gain of each rescaled recording, in dB."""


class TrimOptions(NamedTuple):
    vad: Path | None = None
    mode: str = "all"
    audio_format: str = "wav"
    fs: int | None = None
    channel: Channel | None = None
    missing_vad: str = "error"


class TrimSettings(NamedTuple):
    """What workers depend on."""

    mode: str = "all"
    audio_format: str = "wav"
    fs: int | None = None
    converts_recordings: bool = False
    """Whether `--mode none` writes whole recordings and `segments`, instead of utterances."""

    @property
    def writes_segments(self) -> bool:
        return self.mode == "segments" or self.converts_recordings


class TrimRequest(NamedTuple):
    intervals: list[tuple[float, float]] | None = None
    """None if no detector has run."""
    in_kaldi_frames: bool = False
    """Whether the times count Kaldi's frames as 10 ms, which is inexact at some sample rates."""
    stem: str | None = None
    """The name of the audio file, if the id cannot be used."""
