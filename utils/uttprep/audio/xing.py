"""The Xing header, in which an MP3 file declares its length. PyAV does not expose it."""

import struct
from typing import NamedTuple

from uttprep.audio.byte_range import ByteRange

_MPEG1_RATES = (44100, 48000, 32000, 0)
_RATE_DIVISORS = {3: 1, 2: 2, 0: 4}  # MPEG 1, 2 and 2.5
_DECODER_DELAY = 529
# Magic, flags, frame count, byte count, seek table, quality, encoder, encoder delay and padding.
_FIELDS = struct.Struct(">4sIII100x4x4s17x3s")
_HAS_FRAME_COUNT, _HAS_ALL_FIELDS = 1, 15


class XingHeader(NamedTuple):
    """Lengths count samples per channel, except for the two counts."""

    rate: int
    channels: int
    packet_count: int
    samples_per_packet: int
    delay: int
    """Samples to discard from the start of the decoder's output."""
    length: int
    """Samples that follow the delay, without padding."""
    byte_count: int
    """The size of the stream; 0 unless the header also has a valid delay and padding."""


def skip_id3_tags(data: ByteRange) -> int:
    """The offset of the first byte after leading ID3v2 tags and any padding that follows them."""
    offset = 0
    while (tag := data.read(offset, 10)).startswith(b"ID3") and len(tag) == 10:
        footer_size = 10 if tag[5] & 0x10 else 0
        offset += 10 + footer_size + (tag[6] << 21 | tag[7] << 14 | tag[8] << 7 | tag[9])
    while offset and (block := data.read(offset, 4096)).startswith(b"\0"):
        offset += len(block) - len(block.lstrip(b"\0"))
    return offset


def read_xing_header(data: ByteRange, offset: int) -> XingHeader | None:
    """The header in the Layer III frame at `offset`, if it declares a frame count."""
    frame = data.read(offset, 36 + _FIELDS.size).ljust(36 + _FIELDS.size)
    divisor = _RATE_DIVISORS.get(frame[1] >> 3 & 3)
    if frame[0] != 0xFF or frame[1] & 0xE6 != 0xE2 or not divisor:
        return None
    rate, channels = _MPEG1_RATES[frame[2] >> 2 & 3] // divisor, 1 if frame[3] >= 0xC0 else 2
    side_info_bytes = ((17, 32) if divisor == 1 else (9, 17))[channels - 1]
    magic, flags, count, size, encoder, gapless = _FIELDS.unpack_from(frame, 4 + side_info_bytes)
    if magic not in (b"Xing", b"Info") or not (flags & _HAS_FRAME_COUNT and count and rate):
        return None
    packet_samples = 1152 if divisor == 1 else 576
    delay, padding = divmod(int.from_bytes(gapless), 1 << 12)
    if flags != _HAS_ALL_FIELDS or encoder not in (b"LAME", b"Lavc", b"Lavf"):
        delay = padding = size = 0
    length = count * packet_samples - delay - max(padding, _DECODER_DELAY)
    delay += _DECODER_DELAY
    return XingHeader(rate, channels, count, packet_samples, delay, max(0, length), size)
