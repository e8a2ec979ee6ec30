"""Formats that libsndfile decodes, with the truncation checks that it lacks."""

import os
import re
from collections.abc import Generator
from contextlib import ExitStack, closing

import numpy as np
import soundfile

from uttprep.audio.byte_range import (
    FFMPEG_PIPE_REMEDY,
    MAX_SHORTFALL_SECONDS,
    ByteRange,
    ConcatenatedAudioError,
    TruncatedAudioError,
)
from uttprep.audio.containers import reject_appended_file
from uttprep.audio.samples import BLOCK_SAMPLES, Audio, Samples
from uttprep.audio.sequential import SequentialAudio, create_decode_error
from uttprep.errors import DataError

_UNKNOWN_FRAME_COUNT = 2**63 - 1
_INT16_SUBTYPES = {"PCM_S8", "PCM_U8", "PCM_16", "ULAW", "ALAW", "IMA_ADPCM", "MS_ADPCM", "GSM610"}
# After a seek, the other codecs give different samples than a pass from the start.
_SEEKABLE_SUBTYPES = ("PCM_", "FLOAT", "DOUBLE", "ULAW", "ALAW")
_MAX_OGG_PAGE_BYTES = 65_307
# Parallel tracks begin on consecutive short pages; a chained stream begins later.
_MAX_OGG_FIRST_PAGE_BYTES = 120
# The first bytes of each format that has enough of them not to occur in samples by chance.
_SIGNATURES = (
    *(b"fLaC\0\0\0\x22", b"fLaC\x80\0\0\x22"),  # With and without metadata after STREAMINFO.
    *(b"NIST_1A\n", b"caff\0\1\0\0", b".snd\0\0\0", b"riff\x2e\x91\xcf\x11"),
)
# libsndfile's log line for a chunk size that it has reduced to fit the file.
_CORRECTED_SIZE = re.compile(r"^ *(?:SSND|data|riff|Data Size) *: (\d+) \(should be (\d+)\)", re.M)
_MIN_PLACEHOLDER_SIZE = 0x7F000000


class SequentialFile(soundfile.SoundFile):  # type: ignore[misc]
    """A SoundFile without implicit seeks and syncs."""

    def seekable(self) -> bool:
        """Otherwise soundfile seeks after every read, which is slow in FLAC."""
        return False

    def flush(self) -> None:
        """Otherwise soundfile calls fsync on closing each file."""


def open_with_sndfile(data: ByteRange, stack: ExitStack) -> Audio:
    head = data.read(0, 1024)
    if head.startswith(b"OggS"):
        _check_ogg(data)
    elif head.startswith(b"FORM"):
        size = 8 + int.from_bytes(head[4:8])
        for offset in size, size + 1:  # A chunk of odd size may be padded.
            reject_appended_file(data, offset)
    elif any(data.find(each, 1) >= 0 for each in _SIGNATURES if each[:4] == head[:4]):
        raise ConcatenatedAudioError
    data = data.extract_file(stack)
    try:
        file = stack.enter_context(closing(_open_file(data)))
    except soundfile.LibsndfileError as error:
        if head.startswith((b"fLaC", b"NIST_1A", b"FORM", b"caff")):
            cause = "the audio is truncated or damaged, or its codec is unknown"
            raise DataError(f"{cause}. If it plays: {FFMPEG_PIPE_REMEDY}") from None
        raise DataError(
            f"not audio that can be read: {error.error_string} {FFMPEG_PIPE_REMEDY}"
        ) from None
    has_short_data = _check_declared_length(file, head)

    def decode_blocks() -> Generator[Samples]:
        with closing(_open_file(data)) as reader:
            position = 0
            while len(block := _decode_block(reader, position, BLOCK_SAMPLES // file.channels)):
                position += len(block)
                yield block

    audio: Audio
    frames = None if file.frames == _UNKNOWN_FRAME_COUNT else file.frames
    if frames and file.subtype.startswith(_SEEKABLE_SUBTYPES):
        audio = _SeekableAudio(file)
    else:
        audio = SequentialAudio(decode_blocks, file.samplerate, file.channels, frames, stack)
    audio.fits_int16, audio.lossy = file.subtype in _INT16_SUBTYPES, file.format == "OGG"
    audio.has_short_data, audio.declares_length = has_short_data, frames is not None
    return audio


class _SeekableAudio(Audio):
    def __init__(self, file: SequentialFile) -> None:
        self.rate, self.channels, self.frames = file.samplerate, file.channels, file.frames
        self._file, self._position = file, 0
        self._last_start, self._last_block = 0, np.empty((0, self.channels), np.int16)
        if file.format == "FLAC":  # Only decoding reveals truncation.
            self.read_stored(self.frames - 1, self.frames)

    def read_stored(self, start: int, stop: int) -> Samples:
        # A stage reads an utterance again after its fingerprint.
        if 0 <= (offset := start - self._last_start) <= len(self._last_block) - (stop - start):
            return self._last_block[offset : offset + stop - start]
        try:
            if self._position != start < stop:
                self._file.seek(start)
        except soundfile.LibsndfileError:
            raise create_decode_error(start / self.rate) from None
        self._position = -1
        block = _decode_block(self._file, start, stop - start)
        if len(block) < stop - start:
            raise create_decode_error((start + len(block)) / self.rate)
        self._position = stop if start < stop else -1
        block.flags.writeable = False
        self._last_start, self._last_block = start, block
        return block


def _decode_block(file: SequentialFile, position: int, frame_count: int) -> Samples:
    dtype = "int16" if file.subtype in _INT16_SUBTYPES else "float32"
    block = np.empty((min(frame_count, file.frames - position), file.channels), dtype)
    try:
        return block[: file.buffer_read_into(block, dtype)] if len(block) else block
    except soundfile.LibsndfileError:
        raise create_decode_error(position / file.samplerate) from None


def _open_file(data: ByteRange) -> SequentialFile:
    os.lseek(data.fd, 0, os.SEEK_SET)
    # libsndfile closes a descriptor that it fails to open, so it gets a duplicate.
    return SequentialFile(os.dup(data.fd))


def _check_declared_length(file: SequentialFile, head: bytes) -> bool:
    """Return whether the file has a tolerated shortfall."""
    unit, lengths = "bytes", []
    if file.format == "NIST":
        count = re.search(rb"sample_count -i (\d+)", head)
        # Some corpora count the samples of all channels together.
        if count and int(count[1]) != file.frames * file.channels:
            unit, lengths = "samples", [(int(count[1]), file.frames)]
    elif file.format not in ("FLAC", "OGG") and not head.startswith(b"RIFF"):
        lengths = [(int(a), int(b)) for a, b in _CORRECTED_SIZE.findall(file.extra_info)]
    lengths = [pair for pair in lengths if pair[1] < pair[0] < _MIN_PLACEHOLDER_SIZE]
    for declared, actual in lengths:
        if (declared - actual) * file.frames >= MAX_SHORTFALL_SECONDS * file.samplerate * actual:
            raise TruncatedAudioError(
                f"the header declares {declared:,} {unit}, the file contains {actual:,}"
            )
    return bool(lengths)


def _check_ogg(data: ByteRange) -> None:
    """There must be one stream, and its last page must be complete."""
    tail = data.read(max(0, data.size - 2 * _MAX_OGG_PAGE_BYTES), 2 * _MAX_OGG_PAGE_BYTES)
    page = tail[max(0, tail.rfind(b"OggS\0")) :]
    body_offset = 27 + page[26] if len(page) > 26 else 27
    if len(page) < body_offset + sum(page[27:body_offset]) or not page[5] & 4:
        raise TruncatedAudioError("the Ogg stream has no end-of-stream page")
    if (second_stream := data.find(b"OggS\0\2", 1)) > _MAX_OGG_FIRST_PAGE_BYTES:
        raise ConcatenatedAudioError
    if second_stream >= 0:
        raise DataError(f"the Ogg file contains several tracks. {FFMPEG_PIPE_REMEDY}")
