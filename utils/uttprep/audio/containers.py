"""The headers of the formats that FFmpeg decodes, which ignores missing or extra data."""

import re
import struct
from typing import NamedTuple

from uttprep.audio.byte_range import ByteRange, ConcatenatedAudioError, TruncatedAudioError

_MP4 = re.compile(rb"....(?:ftyp|moov|mdat|wide|free|skip|styp)", re.DOTALL)
_MATROSKA = b"\x1a\x45\xdf\xa3"
_ASF = bytes.fromhex("3026b2758e66cf11")
# MP3 and ADTS: a tag, a frame's sync word, or padding.
_RAW_STREAMS = (b"ID3", b"\xff", b"\0\0\0\0", b"#!AMR")
_CONTAINER = re.compile(
    rb"(?:RIFF|RF64|BW64)....WAVE|FORM....AIF|fLaC|OggS|NIST_1A|....ftyp|"
    + b"|".join(map(re.escape, (_MATROSKA, _ASF))),
    re.DOTALL,
)
_MP3_OR_ADTS_FRAME = re.compile(rb"\xff[\xe2\xe3\xf0-\xf3\xf8-\xfb]")
_MATROSKA_SEGMENT = b"\x18\x53\x80\x67"
_ASF_FILE_PROPERTIES = bytes.fromhex("a1dcab8c47a9cf118ee400c00c205365")
_ASF_HEADER_SEARCH_BYTES = 1 << 20
_MPEG1_RATES = (44100, 48000, 32000, 0)
_RATE_DIVISORS = {3: 1, 2: 2, 0: 4}  # MPEG 1, 2 and 2.5
_DECODER_DELAY = 529
# Magic, flags, frame count, byte count, seek table, quality, encoder, encoder delay and padding.
_XING_FIELDS = struct.Struct(">4sIII100x4x4s17x3s")
_HAS_FRAME_COUNT, _HAS_ALL_FIELDS = 1, 15


class XingHeader(NamedTuple):
    """What an MP3 file declares, which PyAV does not expose. Lengths count samples per channel."""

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


def requires_ffmpeg(head: bytes) -> bool:
    return head.startswith((_MATROSKA, _ASF, *_RAW_STREAMS)) or bool(_MP4.match(head))


def skip_id3_tags(data: ByteRange) -> int:
    """The offset of the first byte after leading ID3v2 tags and any padding that follows them."""
    offset = 0
    while (tag := data.read(offset, 10)).startswith(b"ID3") and len(tag) == 10:
        footer_size = 10 if tag[5] & 0x10 else 0
        offset += 10 + footer_size + (tag[6] << 21 | tag[7] << 14 | tag[8] << 7 | tag[9])
    while offset and (block := data.read(offset, 4096)).startswith(b"\0"):
        offset += len(block) - len(block.lstrip(b"\0"))
    return offset


def strip_id3_tags(data: ByteRange) -> tuple[ByteRange, bytes]:
    """Also return the first bytes. Only MP3 and ADTS allow ID3v2, but taggers put it anywhere."""
    if (head := data.read(0, 1024)).startswith(b"ID3"):
        stripped = data.skip_bytes(skip_id3_tags(data))
        if _CONTAINER.match(stripped_head := stripped.read(0, 1024)):
            return stripped, stripped_head
    return data, head


def reject_appended_file(data: ByteRange, offset: int) -> None:
    """Raise ConcatenatedAudioError if another audio file starts at `offset`."""
    head = data.read(offset + skip_id3_tags(data.skip_bytes(offset)), 16)
    if _CONTAINER.match(head) or _MP3_OR_ADTS_FRAME.match(head):
        raise ConcatenatedAudioError


def check_container_size(data: ByteRange) -> None:
    """Raise IncompleteAudioError if the file ends before its container, or has a second one."""
    head, declared = data.read(0, 16), 0
    if _MP4.match(head):
        declared = _read_mp4_size(data)
    elif head.startswith(_MATROSKA):
        declared = _read_matroska_size(data)
        reject_appended_file(data, declared)
    elif head.startswith(_ASF):
        declared = _read_asf_size(data)
        if data.find(_ASF, declared or 1) >= 0:
            raise ConcatenatedAudioError
    elif head.startswith(b"#!AMR"):
        if data.find(head.partition(b"\n")[0] + b"\n", 1) >= 0:
            raise ConcatenatedAudioError
    elif (header := read_xing_header(data, offset := skip_id3_tags(data))) and header.byte_count:
        # Some encoders count tags too, so they are not subtracted.
        declared = header.byte_count - 128
        if _CONTAINER.match(data.read(offset + header.byte_count, 16)):
            raise ConcatenatedAudioError
    if declared > data.size:
        raise TruncatedAudioError(
            f"the container declares at least {declared:,} bytes, the file contains {data.size:,}"
        )


def _read_mp4_size(data: ByteRange) -> int:
    """The end of the last top-level box that has samples or their index."""
    offset = end = 0
    while len(header := data.read(offset, 16)) >= 8:
        size = int.from_bytes(header[:4])
        if end and (header[4:8] == b"ftyp" or not _MP4.match(header)):
            reject_appended_file(data, offset)
        if size == 1:
            size = int.from_bytes(header[8:].ljust(8, b"\xff"))
        if size < 8:  # The box extends to the end of the file.
            break
        offset += size
        if header[4:8] in (b"mdat", b"moov"):
            end = offset
        elif header[4:8] == b"moof":  # A fragment's index is always followed by its samples.
            end = offset + 8
    return end


def _read_matroska_size(data: ByteRange) -> int:
    """The end of the segment. A live recording declares only the sizes of inner elements."""
    offset = 0
    while (header := data.read(offset, 12)) and header[0] >= 0x10:
        if offset and header.startswith(_MATROSKA):
            break
        id_bytes = 9 - header[0].bit_length()
        size_bytes = 9 - header.ljust(12, b"\xff")[id_bytes].bit_length()
        unknown_size = (1 << 7 * size_bytes) - 1
        size = int.from_bytes(header[id_bytes : id_bytes + size_bytes]) & unknown_size
        offset += id_bytes + size_bytes
        if size != unknown_size:
            offset += size
            if header.startswith(_MATROSKA_SEGMENT) and size:
                break
    return offset


def _read_asf_size(data: ByteRange) -> int:
    header = data.read(0, min(int.from_bytes(data.read(16, 8), "little"), _ASF_HEADER_SEARCH_BYTES))
    properties = header.partition(_ASF_FILE_PROPERTIES)[2][:73]
    if len(properties) < 73 or properties[72] & 1:  # A broadcast declares no size.
        return 0
    # The index after the last packet is optional, so the packets are measured instead.
    header_size = int.from_bytes(header[16:24], "little")
    return header_size + int.from_bytes(data.read(header_size + 16, 8), "little")


def read_xing_header(data: ByteRange, offset: int) -> XingHeader | None:
    """The header in the Layer III frame at `offset`, if it declares a frame count."""
    frame = data.read(offset, 36 + _XING_FIELDS.size).ljust(36 + _XING_FIELDS.size)
    divisor = _RATE_DIVISORS.get(frame[1] >> 3 & 3)
    if frame[0] != 0xFF or frame[1] & 0xE6 != 0xE2 or not divisor:
        return None
    rate, channels = _MPEG1_RATES[frame[2] >> 2 & 3] // divisor, 1 if frame[3] >= 0xC0 else 2
    start = 4 + ((17, 32) if divisor == 1 else (9, 17))[channels - 1]  # After the side information.
    magic, flags, count, size, encoder, gapless = _XING_FIELDS.unpack_from(frame, start)
    if magic not in (b"Xing", b"Info") or not (flags & _HAS_FRAME_COUNT and count and rate):
        return None
    packet_samples = 1152 if divisor == 1 else 576
    delay, padding = divmod(int.from_bytes(gapless), 1 << 12)
    if flags != _HAS_ALL_FIELDS or encoder not in (b"LAME", b"Lavc", b"Lavf"):
        delay = padding = size = 0
    length = count * packet_samples - delay - max(padding, _DECODER_DELAY)
    delay += _DECODER_DELAY
    return XingHeader(rate, channels, count, packet_samples, delay, max(0, length), size)
