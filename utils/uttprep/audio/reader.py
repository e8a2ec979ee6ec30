"""The one reader of wav.scp values."""

import math
import os
import stat
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

from uttprep.audio import wav
from uttprep.audio.byte_range import ByteRange, TruncatedAudioError
from uttprep.audio.channels import MAX_CHANNELS, SAMPLE_RATES
from uttprep.audio.containers import requires_ffmpeg, strip_id3_tags
from uttprep.audio.samples import Audio as Audio
from uttprep.audio.samples import PlainAudio, prefix_error
from uttprep.datadir.scp import parse_scp_entry
from uttprep.errors import DataError

# The default of Kaldi's extract-segments, so that what Kaldi accepts works here.
SEGMENT_OVERSHOOT_SECONDS = 0.5


@contextmanager
def open_audio(entry: str) -> Iterator[Audio]:
    """Open a path, a `command |` or a `file.ark:offset`.

    Missing, empty and truncated audio raise DataError here; corruption inside a compressed file
    may raise it only when that part is read. The message starts with the entry.
    """
    entry = entry.strip()
    with ExitStack() as stack:
        try:
            audio = _open_decoder(_open_entry(entry, stack), stack)
        except (DataError, OSError) as error:
            raise prefix_error(entry, error) from None
        audio.name = entry
        audio.declares_length |= entry.endswith("|")  # A command has its exit status instead.
        yield audio


def get_frame_range(audio: Audio, start: float, end: float) -> tuple[int, int]:
    """The frame range of a line of `segments`. An `end` of -1 is the end of the recording."""
    duration = audio.frames / audio.rate
    if not (0 <= start < math.inf and (end == -1 or start < end)):
        problem = "must start at 0 or later, and end after that or at -1"
    elif start >= duration or end > duration + SEGMENT_OVERSHOOT_SECONDS:
        problem = (
            f"runs past the end of {audio.name} ({duration:.3f} s). "
            "Check that segments is in seconds, and belongs to this audio"
        )
    else:
        stop = audio.frames if end == -1 else min(round(end * audio.rate), audio.frames)
        if (first := round(start * audio.rate)) < stop:
            return first, stop
        problem = "contains no samples. Correct or remove its line in segments"
    raise DataError(f"the segment from {start} to {end} s {problem}")


def _open_entry(value: str, stack: ExitStack) -> ByteRange:
    path, command, offset, matrix_range = parse_scp_entry(value)
    if command is not None:
        from uttprep.audio.pipe import run_pipe

        return run_pipe(command, stack)
    if matrix_range is not None:
        raise DataError("a range selects rows of a matrix. Use `segments` for a part of audio")
    try:
        fd = os.open(path, os.O_RDONLY | os.O_NONBLOCK)  # Otherwise opening a FIFO blocks.
    except FileNotFoundError:
        raise DataError(f"no such file. {_suggest_path_remedy(path)}") from None
    stack.callback(os.close, fd)
    status = os.fstat(fd)
    if not stat.S_ISREG(status.st_mode):
        raise DataError("not a regular file. Name an audio file, or a command that ends in |")
    if not status.st_size:
        raise DataError("the file is empty (0 bytes). Copy or download it again")
    file = ByteRange(fd, 0, status.st_size)
    return file if offset is None else _locate_ark_entry(file, offset)


def _suggest_path_remedy(path: str) -> str:
    if path.startswith(("~", "$", '"', "'")):
        return "Write the path in full, without quotes, ~ or variables"
    if " -" in path:
        return "If this is a command, end it with |"
    if not os.path.isabs(path):
        return f"A relative path starts from the working directory, {os.getcwd()}"
    return "Correct the path in wav.scp"


def _locate_ark_entry(ark: ByteRange, offset: int) -> ByteRange:
    """Parse Kaldi's or kaldiio's framing. kaldiio itself would unpickle some entries."""
    head = ark.read(offset, 16)
    if not head:
        raise TruncatedAudioError(f"the ark contains only {ark.size:,} bytes")
    if head.startswith(b"RIFF"):
        return ByteRange(ark.fd, offset, ark.size - offset, in_ark=True)
    if head.startswith(b"fLaC"):
        # FLAC declares no size in bytes. Its decoder stops before the next entry's key.
        next_entry = ark.find(b" fLaC", offset)
        return ByteRange(ark.fd, offset, (next_entry if next_entry > 0 else ark.size) - offset)
    if head.startswith(b"AUDIO") and len(head) > 5:
        size = int.from_bytes(head[6 : 6 + head[5]], "little")
        start = offset + 6 + head[5]
        if (missing_bytes := start + size - ark.size) > 0:
            raise TruncatedAudioError(f"the ark lacks the entry's last {missing_bytes:,} bytes")
        return ByteRange(ark.fd, start, size)
    if head.startswith(b"PKL"):
        raise DataError(
            "this ark entry is a pickle, which is never loaded because it can run code. "
            "Write the ark again with WAV or FLAC entries"
        )
    if head.startswith((b"\0B", b"NPY")):
        raise DataError("this ark entry is a matrix, not audio. Is the line from feats.scp?")
    raise DataError("no audio starts at this offset. Write the ark and its scp again together")


def _open_decoder(data: ByteRange, stack: ExitStack) -> Audio:
    data, head = strip_id3_tags(data)
    if wav.is_wav(head):
        data, pcm_format = wav.locate_samples(data, head)
        audio = PlainAudio(data, *pcm_format) if pcm_format else _open_encoded_audio(data, stack)
        audio.declares_length = not data.is_streamed
    else:
        audio = _open_encoded_audio(data, stack)
    audio.has_short_data |= data.has_short_data
    if not audio.frames:
        raise DataError("the audio is empty: it has a header but no samples. Export it again")
    if audio.rate not in SAMPLE_RATES or audio.channels > MAX_CHANNELS:
        raise DataError(
            f"the header declares {audio.channels:,} channels at {audio.rate:,} Hz; the limits are "
            f"{MAX_CHANNELS:,} channels and {SAMPLE_RATES[0]:,} to {SAMPLE_RATES[-1]:,} Hz"
        )
    return audio


def _open_encoded_audio(data: ByteRange, stack: ExitStack) -> Audio:
    """Decoders are imported on demand, so that a WAV corpus loads none."""
    if (head := data.read(0, 1024)).startswith(b"NIST_1A") and b"shorten" in head:
        raise DataError("shorten compression needs a pipe in wav.scp: sph2pipe -f wav FILE |")
    if requires_ffmpeg(head) or head.startswith(b"fLaC"):
        from uttprep.audio.ffmpeg import open_short_flac, open_with_ffmpeg

        open_stream = open_with_ffmpeg if requires_ffmpeg(head) else open_short_flac
        if audio := open_stream(data, stack):
            return audio
    from uttprep.audio.sndfile import open_with_sndfile

    return open_with_sndfile(data, stack)
