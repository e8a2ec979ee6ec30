"""The one reader of wav.scp values."""

import math
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from functools import cache

import numpy as np

from uttprep.audio import wav
from uttprep.audio.byte_range import ByteRange
from uttprep.audio.containers import requires_ffmpeg, strip_id3_tags
from uttprep.audio.samples import BLOCK_SAMPLES, Audio, PlainAudio, prefix_error
from uttprep.audio.source import SAMPLE_RATES, open_entry
from uttprep.datadir.scp import parse_scp_entry
from uttprep.errors import DataError

__all__ = ["Audio", "get_frame_range", "open_audio"]

# The default of Kaldi's extract-segments, so that what Kaldi accepts works here.
SEGMENT_OVERSHOOT_SECONDS = 0.5
MAX_CHANNELS = 1024


@contextmanager
def open_audio(entry: str) -> Iterator[Audio]:
    """Open a path, a `command |` or a `file.ark:offset`.

    Missing, empty and truncated audio raise DataError here; corruption inside a compressed file
    may raise it only when that part is read. The message starts with the entry.
    """
    _raise_mmap_threshold()
    entry = entry.strip()
    with ExitStack() as stack:
        try:
            data = open_entry(parse_scp_entry(entry), stack)
            audio = _open_decoder(data, stack)
            audio.has_short_data |= data.has_short_data
            _check_limits(audio)
        except (DataError, OSError) as error:
            raise prefix_error(entry, error) from None
        audio.name = entry
        yield audio


def get_frame_range(audio: Audio, start: float, end: float) -> tuple[int, int]:
    """The frame range of a line of `segments`. An `end` of -1 is the end of the recording."""
    duration = audio.frames / audio.rate
    segment = f"the segment from {start} to {end} s"
    if not (0 <= start < math.inf and (end == -1 or start < end)):
        raise DataError(f"{segment} must start at 0 or later, and end after that or at -1")
    if start >= duration or end > duration + SEGMENT_OVERSHOOT_SECONDS:
        raise DataError(
            f"{segment} runs past the end of {audio.name} ({duration:.3f} s). "
            "Check that segments is in seconds, and belongs to this audio"
        )
    first = round(start * audio.rate)
    stop = audio.frames if end == -1 else min(round(end * audio.rate), audio.frames)
    if first >= stop:
        raise DataError(f"{segment} contains no samples. Correct or remove its line in segments")
    return first, stop


@cache
def _raise_mmap_threshold() -> None:
    """glibc unmaps freed arrays, and page-faults on the next, until a larger one has been freed."""
    np.empty(4 * BLOCK_SAMPLES, np.float32)


def _open_decoder(data: ByteRange, stack: ExitStack) -> Audio:
    if (head := data.read(0, 1024)).startswith(b"ID3"):
        data = strip_id3_tags(data)
        head = data.read(0, 1024)
    if not wav.is_wav(head):
        return _open_encoded_audio(data, head, stack)
    layout = wav.read_layout(data)
    payload = ByteRange(data.fd, data.offset + layout.data_offset, layout.data_size)
    audio: Audio
    if layout.sample_type:
        audio = PlainAudio(payload, layout.rate, layout.channels, layout.sample_type)
    elif layout.is_mp3:
        audio = _open_encoded_audio(payload, payload.read(0, 1024), stack)
    else:
        size = layout.data_offset + layout.data_size
        audio = _open_encoded_audio(data._replace(size=size), head, stack)
    audio.has_short_data = layout.has_short_data
    return audio


def _open_encoded_audio(data: ByteRange, head: bytes, stack: ExitStack) -> Audio:
    """Decoders are imported on demand, so that a WAV corpus loads none."""
    if head.startswith(b"NIST_1A") and b"shorten" in head:
        raise DataError("shorten compression needs a pipe in wav.scp: sph2pipe -f wav FILE |")
    if requires_ffmpeg(head):
        from uttprep.audio.ffmpeg import open_with_ffmpeg

        return open_with_ffmpeg(data, stack)
    if head.startswith(b"fLaC"):
        from uttprep.audio.short_clips import open_short_flac

        if audio := open_short_flac(data, stack):
            return audio
    from uttprep.audio.sndfile import open_with_sndfile

    return open_with_sndfile(data, stack)


def _check_limits(audio: Audio) -> None:
    if not audio.frames:
        raise DataError("the audio is empty: it has a header but no samples. Export it again")
    if audio.rate not in SAMPLE_RATES or audio.channels > MAX_CHANNELS:
        raise DataError(
            f"the header declares {audio.channels:,} channels at {audio.rate:,} Hz; the limits are "
            f"{MAX_CHANNELS:,} channels and {SAMPLE_RATES[0]:,} to {SAMPLE_RATES[-1]:,} Hz"
        )
