"""The options of trim_silence, and the payload of its tasks. Importing this loads no numpy."""

from contextlib import suppress
from typing import Annotated, Literal, NamedTuple

from uttprep.audio.channels import SAMPLE_RATES, ChannelOption
from uttprep.errors import UsageError
from uttprep.options import File, JobOptions, Syntax

GAIN_ROWS = "gain"
"""The name of the result rows that give the gain of each rescaled recording, in dB."""


def _parse_sample_rate(text: str) -> int | None:
    if text.lower() == "none":
        return None
    with suppress(ValueError):
        if (rate := round(float(text.lower().replace("k", "e3")), 6)) in SAMPLE_RATES:
            return int(rate)
    raise ValueError(
        f"expected {SAMPLE_RATES[0]} to {SAMPLE_RATES[-1]} Hz, such as 16000, not {text!r}"
    )


class TrimOptions(JobOptions):
    vad: Annotated[File | None, "speech intervals to use instead of SRC/vad.scp"] = None
    mode: Annotated[
        Literal["all", "edges", "segments", "none"],
        "remove all silence; only leading and trailing silence; the same, by writing "
        "`segments` and no audio; or nothing, which only converts the audio",
    ] = "all"
    audio_format: Annotated[
        Literal["wav", "flac", "wav.ark", "flac.ark"], "always 16-bit; Kaldi reads wav and wav.ark"
    ] = "wav"
    fs: Annotated[
        int | None, "resample: 16000 or 16k; none keeps each rate", Syntax("HZ", _parse_sample_rate)
    ] = None
    channel: ChannelOption = None
    missing_vad: Annotated[
        Literal["error", "keep"],
        "an utterance with no line in vad.scp is an error, or is kept whole",
    ] = "error"
    fingerprint: Annotated[
        bool, "add the rows of utt2fingerprint that compute_vad did not write, to find duplicates"
    ] = False

    def check_conflicts(self) -> None:
        converts = self.fs or self.channel not in (None, "all") or self.audio_format != "wav"
        if self.mode == "segments" and converts:
            raise UsageError(
                "--mode segments writes no audio, so it takes no --fs, --channel or "
                "--audio-format. Use --mode edges to write the same ranges as audio, or --fs none."
            )


class TrimSettings(NamedTuple):
    """What workers depend on."""

    mode: str = "all"
    audio_format: str = "wav"
    fs: int | None = None
    converts_recordings: bool = False
    """Whether `--mode none` writes whole recordings and `segments`, instead of utterances."""
    computes_fingerprints: bool = False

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
    fingerprint: str | None = None
    """The row of utt2fingerprint, if an earlier stage computed it."""
