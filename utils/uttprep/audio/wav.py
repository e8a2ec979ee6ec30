"""WAV headers. libsndfile accepts truncated files, and is slow to open one."""

import re
import struct

from uttprep.audio.byte_range import (
    MAX_SHORTFALL_SECONDS,
    ByteRange,
    IncompleteAudioError,
    TruncatedAudioError,
)
from uttprep.audio.containers import reject_appended_file
from uttprep.errors import DataError

_PCM, _FLOAT, _EXTENSIBLE = 1, 3, 0xFFFE
_MPEG_CODECS = (0x50, 0x55)
_SAMPLE_TYPES = {
    (_PCM, 1): "u1",
    (_PCM, 2): "<i2",
    (_PCM, 3): "V3",
    (_PCM, 4): "<i4",
    (_FLOAT, 4): "<f4",
    (_FLOAT, 8): "<f8",
}
# What sox, arecord, ffmpeg and others write for an unknown length.
_PLACEHOLDER_SIZES = (0x7FFFF000, 0x7FFFFFFF, 0x80000000, 0xFFFFFFFF)
_MAX_CHUNKS = 1000
# The data chunk may be followed by padding, or by chunks and tags, which begin with a name.
_TRAILER_NAME = re.compile(rb"(?!RIFF)[\w ]{3}")
_MAX_UNNAMED_TRAILER_BYTES = 4096
_FORMAT_CHUNK = struct.Struct("<HHIIHH")
_HEADER = struct.Struct("<4sI4s4sIHHIIHH4sI")
HEADER_BYTES = _HEADER.size
MAX_DATA_BYTES = 0xFFFFFFFF - HEADER_BYTES


def is_wav(head: bytes) -> bool:
    return head.startswith((b"RIFF", b"RF64", b"BW64")) and b"WAVE".startswith(head[8:12])


def pack_header(rate: int, channels: int, data_size: int) -> bytes:
    """The canonical header of 16-bit PCM, which every version of Kaldi reads."""
    frame_bytes = 2 * channels
    return _HEADER.pack(
        *(b"RIFF", HEADER_BYTES - 8 + data_size, b"WAVE"),
        *(b"fmt ", 16, _PCM, channels, rate, rate * frame_bytes, frame_bytes, 16),
        *(b"data", data_size),
    )


def locate_samples(file: ByteRange, head: bytes) -> tuple[ByteRange, tuple[int, int, str] | None]:
    """The bytes to decode and, unless they need a codec, their rate, channels and numpy dtype."""
    position, format_chunk, rf64_size = 12, b"", None
    for _ in range(_MAX_CHUNKS):
        is_in_head = position + 48 <= len(head)
        chunk = head[position : position + 48] if is_in_head else file.read(position, 48)
        if len(chunk) < 8:
            raise TruncatedAudioError("the WAV header ends before the data chunk")
        name, size = chunk[:4], int.from_bytes(chunk[4:8], "little")
        position += 8
        if name == b"data":
            break
        if name == b"fmt ":
            format_chunk = chunk[8 : 8 + size]
        elif name == b"ds64":
            rf64_size = int.from_bytes(chunk[16:24], "little")
        position += size
        # A chunk of odd size is padded with a zero, which some writers omit.
        if size % 2 and not file.read(position, 1).isalpha():
            position += 1
    else:
        raise _create_header_error("it has no data chunk")
    if len(format_chunk) < 16:
        raise _create_header_error("no format chunk precedes the data chunk")
    codec, channels, rate, byte_rate, frame_bytes, bits = _FORMAT_CHUNK.unpack_from(format_chunk)
    if codec == _EXTENSIBLE:
        codec = int.from_bytes(format_chunk[24:26], "little")
    if not (channels and rate and frame_bytes):
        raise _create_header_error(f"{channels} channels, {rate} Hz, block align {frame_bytes}")
    declared, available = size if rf64_size is None else rf64_size, file.size - position
    is_streamed = _is_placeholder_size(file, position, declared, frame_bytes)
    has_short_data, size = file.has_short_data, available
    max_shortfall = 0 if file.in_ark else MAX_SHORTFALL_SECONDS * min(byte_rate, rate * frame_bytes)
    if not is_streamed and 0 < declared - available <= max_shortfall:
        has_short_data = True
    elif is_streamed or (file.is_streamed and declared > available):
        if file.in_ark:
            raise _create_header_error("it declares no length, so its end in the ark is unknown")
        # One extra byte after an odd length is the chunk's padding.
        if size % frame_bytes > (0 if size % 2 else 1):
            raise TruncatedAudioError("the last sample is incomplete")
    elif declared != available:
        size = _check_data_size(file, position, declared)
    width = (bits + 7) // 8
    # libsndfile handles the writers whose block align disagrees with their sample size.
    sample_type = _SAMPLE_TYPES.get((codec, width)) if frame_bytes == channels * width else None
    if not sample_type and codec not in _MPEG_CODECS:  # libsndfile needs the header.
        position, size = 0, position + size
    data = ByteRange(file.fd, file.offset + position, size, False, is_streamed, has_short_data)
    return data, (rate, channels, sample_type) if sample_type else None


def _check_data_size(file: ByteRange, offset: int, declared: int) -> int:
    """Return the real size of the data chunk at `offset`."""
    if declared > (available := file.size - offset):
        raise TruncatedAudioError(
            f"the WAV header declares {declared:,} bytes of data, the file contains {available:,}"
        )
    if file.in_ark:
        return declared
    # Past 4 GiB, writers let the 32-bit size overflow.
    declared += (available - declared) >> 32 << 32
    if available - declared > _MAX_UNNAMED_TRAILER_BYTES:
        trailer = file.read(offset + declared, _MAX_UNNAMED_TRAILER_BYTES).lstrip(b"\0")
        if trailer and not _TRAILER_NAME.match(trailer):
            raise IncompleteAudioError(
                f"the WAV header declares {declared:,} bytes of data, but {available:,} follow. "
                "Files were joined with cat, or the recorder stopped early. Join them with sox, "
                "or read all with: sox --ignore-length FILE -t wav - |"
            )
    if available - declared > HEADER_BYTES:  # Chunks or tags may precede an appended file.
        reject_appended_file(
            file, max(offset + declared, 8 + int.from_bytes(file.read(4, 4), "little"))
        )
    return declared


def _is_placeholder_size(file: ByteRange, offset: int, declared: int, frame_bytes: int) -> bool:
    if declared:
        # sox rounds its placeholder down to whole frames.
        return declared >= _PLACEHOLDER_SIZES[0] - frame_bytes and any(
            0 <= size - declared < frame_bytes for size in _PLACEHOLDER_SIZES
        )
    # Zero is the real size if tags follow instead of samples.
    return not file.in_ark and file.read(offset, 4) not in (b"LIST", b"id3 ", b"ID3 ")


def _create_header_error(detail: str) -> DataError:
    return DataError(f"the WAV header is damaged: {detail}. Export the file again")
