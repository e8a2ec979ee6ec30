"""MP3, AAC, AMR, short FLAC and the audio of MP4, Matroska and ASF, decoded through PyAV.

Time 0 is the start of the presentation, as in a player, which is what subtitles refer to: encoder
delay and edit lists are applied, and the samples follow the timestamps (see frames.py).
"""

import os
from collections.abc import Generator, Iterable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from functools import partial

import av
import numpy as np
from av.container import InputContainer

from uttprep.audio.byte_range import FFMPEG_PIPE_REMEDY, ByteRange, TruncatedAudioError
from uttprep.audio.containers import (
    XingHeader,
    check_container_size,
    read_xing_header,
    skip_id3_tags,
)
from uttprep.audio.frames import (
    MIN_GAP_SECONDS,
    MIN_OVERLAP_SECONDS,
    follow_timestamps,
    join_frames,
)
from uttprep.audio.samples import BLOCK_SAMPLES, Audio, Samples
from uttprep.audio.sequential import WINDOW_SAMPLES, SequentialAudio, create_decode_error
from uttprep.errors import DataError

type _Packet = av.Packet[av.AudioStream]

_RAW_FORMATS = ("mp3", "aac", "amr")
# The whitelists keep playlists and external references from opening other files or URLs.
_OPEN_OPTIONS = {
    "protocol_whitelist": "fd",
    "format_whitelist": ",".join(["mov", "matroska", "asf", *_RAW_FORMATS]),
}
_LOSSLESS_CODECS = ("pcm_", "flac", "alac", "wavpack", "wmalossless")
_SAMPLE_FORMATS = ("s16", "s32", "flt", "dbl")
# A FLAC or MP3 clip goes to its decoder as one packet, in half the time that a demuxer takes.
MAX_CLIP_SAMPLES = 2 * BLOCK_SAMPLES
_MAX_PACKET_SECONDS = 0.15
_SAMPLES_PER_BYTE = 8  # A typical compression ratio.
_MAX_MP3_JUNK_BYTES = 4096
_MP3_TAGS = (b"ID3", b"TAG", b"APETAGEX", b"LYRICS")


def open_with_ffmpeg(data: ByteRange, stack: ExitStack) -> Audio:
    offset = skip_id3_tags(data)
    header = read_xing_header(data, offset)
    if header and header.byte_count and data.size - offset - header.byte_count in (0, 128):
        decode = partial(_decode_gapless_mp3, data, offset, header, stack)
        audio = SequentialAudio(decode, header.rate, header.channels, header.length, stack)
        audio.fits_int16, audio.lossy = False, True
        return audio

    check_container_size(data)
    data = data.extract_file(stack)
    with _open_stream(data) as (container, stream):
        rate, channels, codec_name = stream.cctx.sample_rate, stream.cctx.channels, stream.cctx.name
        sample_format = stream.cctx.format.packed.name if stream.cctx.format else None
        if not (rate and channels and sample_format):
            raise DataError("the audio is truncated or damaged: no frame can be decoded")
        if sample_format not in _SAMPLE_FORMATS:
            raise DataError(f"{codec_name} samples are not supported. {FFMPEG_PIPE_REMEDY}")
        declared = int(stream.duration * stream.time_base * rate) if stream.duration else 0
        max_padding = max(3 * stream.cctx.frame_size, round(_MAX_PACKET_SECONDS * rate))
        if container.format.name.startswith("mov") and (entries := stream.index_entries):
            last = entries[len(entries) - 1]
            if (end := last.pos + last.size) > data.size:
                raise TruncatedAudioError(
                    f"the index declares {end:,} bytes, the file contains {data.size:,}"
                )
        declares_length = header if container.format.name in _RAW_FORMATS else container.duration
        # A short file is decoded to find its length, since the samples are then kept.
        is_long = (declared * channels or data.size * _SAMPLES_PER_BYTE) > WINDOW_SAMPLES
        is_countable = is_long and container.format.name.startswith(("mov", "matroska"))
        frames = _count_regular_samples(container, stream) if is_countable else None

    def decode_blocks() -> Generator[Samples]:
        blocks = _decode_file(data, rate, channels)
        return _fit_length(blocks, frames, max_padding, rate) if frames else blocks

    audio = SequentialAudio(decode_blocks, rate, channels, frames, stack)
    audio.lossy = not codec_name.startswith(_LOSSLESS_CODECS)
    audio.fits_int16, audio.declares_length = sample_format == "s16", bool(declares_length)
    if header and audio.frames < header.length - MIN_GAP_SECONDS * rate:
        raise TruncatedAudioError(
            f"the header declares {header.length:,} samples, the file contains {audio.frames:,}"
        )
    return audio


def open_short_flac(data: ByteRange, stack: ExitStack) -> Audio | None:
    """None for any other file, or on any error, which libsndfile then reports."""
    stream_info = data.read(8, 34)
    fields = int.from_bytes(stream_info[10:18])
    rate, channels, frames = fields >> 44, (fields >> 41 & 7) + 1, fields % 2**36
    sample_bits = (fields >> 36 & 31) + 1
    if sample_bits != 16 or not 0 < max(frames * channels, data.size) <= MAX_CLIP_SAMPLES:
        return None
    content, offset, is_last_block = data.read(0, data.size), 4, False
    while not is_last_block and offset < len(content):
        is_last_block = content[offset] >= 0x80
        offset += 4 + int.from_bytes(content[offset + 1 : offset + 4])
    decoder = av.CodecContext.create("flac", "r")
    decoder.extradata, decoder.thread_count = stream_info, 1
    decoder.options = {"err_detect": "crccheck+explode"}
    try:
        decoded = decoder.decode(av.Packet(content[offset:]))
        blocks = list(join_frames(((0, each, each.samples) for each in decoded), rate, channels))
    except av.FFmpegError, DataError:
        return None
    if not blocks or sum(map(len, blocks)) != frames or blocks[0].dtype != np.int16:
        return None
    audio = SequentialAudio(lambda: (block for block in blocks), rate, channels, frames, stack)
    audio.fits_int16 = True
    return audio


@contextmanager
def _open_stream(data: ByteRange) -> Iterator[tuple[InputContainer, av.AudioStream]]:
    """The container and its only audio track. FFmpeg's errors within the block become DataError."""
    os.lseek(data.fd, 0, os.SEEK_SET)
    # FFmpeg misses a Xing header that does not directly follow the tags.
    options = {"fd": str(data.fd), "skip_initial_bytes": str(skip_id3_tags(data))}
    try:
        with av.open("fd:", "r", container_options=_OPEN_OPTIONS | options) as container:
            yield container, _select_stream(container)
    except av.FFmpegError as error:
        raise DataError(f"the audio is truncated or damaged: {error.strerror}") from None


def _select_stream(container: InputContainer) -> av.AudioStream:
    streams = [stream for stream in container.streams.audio if stream.cctx]
    if not streams:
        raise DataError("the file has no audio track that can be decoded")
    if len(streams) > 1:
        raise DataError(
            f"the file has {len(streams)} audio tracks, and the transcript may belong to any. "
            "Select one with a pipe in wav.scp: ffmpeg -v error -i FILE -map 0:a:0 -f wav - |"
        )
    for other in container.streams:
        if other.index != streams[0].index:
            other.discard = av.stream.Discard.all  # Video is then not even read.
    streams[0].cctx.thread_count = 1
    return streams[0]


def _get_start_offset(container: InputContainer, stream: av.AudioStream) -> float:
    """Seconds from the start of the presentation to that of the audio."""
    if stream.start_time is None or len(container.streams) == 1:
        return 0.0
    origin = max(0, container.start_time or 0) / av.time_base
    return max(0.0, float(stream.start_time * stream.time_base) - origin)


def _count_regular_samples(container: InputContainer, stream: av.AudioStream) -> int | None:
    """The length without decoding, if the timestamps agree with the codec's packet lengths."""
    rate, frame_size = stream.cctx.sample_rate, stream.cctx.frame_size
    is_opus, samples_per_tick = stream.cctx.name == "opus", float(stream.time_base * rate)
    if not (is_opus or (stream.cctx.name == "aac" and frame_size)):
        return None
    position, end, max_jitter = None, 0, MIN_OVERLAP_SECONDS / 2 * rate
    for packet in container.demux(stream):
        if packet.size and packet.pts is not None:
            start = packet.pts * samples_per_tick
            duration = (packet.duration or 0) * samples_per_tick
            length = round(duration) if is_opus else frame_size
            position = round(start) if position is None else position
            if not length or abs(start - position) > max_jitter:
                return None
            if not packet.is_discard:  # An exact duration excludes the last packet's padding.
                is_exact = samples_per_tick == 1 and duration
                end = position + (min(round(duration), length) if is_exact else length)
            position += length
    start_offset = _get_start_offset(container, stream) * rate
    origin = (stream.start_time or 0) * samples_per_tick - start_offset
    return max(0, end - round(origin)) or None


def _decode_gapless_mp3(
    data: ByteRange, offset: int, header: XingHeader, stack: ExitStack
) -> Generator[Samples]:
    is_short = max(header.length * header.channels, header.byte_count) <= MAX_CLIP_SAMPLES
    if is_short and (samples := _decode_short_mp3(data, offset, header)) is not None:
        yield samples
    else:
        blocks = _decode_file(data.extract_file(stack), header.rate, header.channels)
        yield from _fit_length(blocks, header.length, header.samples_per_packet, header.rate)


def _decode_short_mp3(data: ByteRange, offset: int, header: XingHeader) -> Samples | None:
    """The same samples as `_decode_file` gives, or None on an error, which that then reports."""
    decoder = av.CodecContext.create("mp3float", "r")
    assert isinstance(decoder, av.AudioCodecContext)
    decoder.thread_count = 1
    with suppress(av.FFmpegError, IndexError):
        frames = decoder.decode(av.Packet(data.read(offset, header.byte_count)))
        # Every frame fills its buffers, so one check of the total replaces those of `join_frames`.
        planes = [
            np.frombuffer(b"".join([frame.planes[index] for frame in frames]), np.float32)
            for index in range(header.channels)
        ]
        # The header's own packet decodes as silence.
        if len(planes[0]) == (header.packet_count + 1) * header.samples_per_packet:
            samples = planes[0][:, None] if len(planes) == 1 else np.stack(planes, axis=1)
            return samples[header.samples_per_packet + header.delay :][: header.length]
    return None


def _fit_length(
    blocks: Iterable[Samples], frames: int, max_padding: int, rate: int
) -> Generator[Samples]:
    """Pad or cut to the `frames` that a header declared, by at most `max_padding`."""
    position, pending = 0, []
    for block in blocks:
        position += len(block)
        if position < frames:
            yield block
        elif position <= frames + max_padding:
            pending.append(block)  # Withheld until nothing more follows.
        else:
            raise DataError(f"the file has more samples than it declares. {FFMPEG_PIPE_REMEDY}")
    if not position or position < frames - max_padding:
        raise create_decode_error(position / rate)
    yield from pending or [np.zeros((frames - position, block.shape[1]), block.dtype)]


def _decode_file(data: ByteRange, rate: int, channels: int) -> Generator[Samples]:
    with _open_stream(data) as (container, stream):
        decode = _decode_mp3_packets if container.format.name == "mp3" else _decode_packets
        frames = decode(container.demux(stream))
        if container.format.name in _RAW_FORMATS:
            yield from join_frames(((0, each, each.samples) for each in frames), rate, channels)
        else:
            timeline = follow_timestamps(frames, _get_start_offset(container, stream), rate)
            yield from join_frames(timeline, rate, channels)


def _get_packet_time(packet: _Packet) -> float:
    return float(packet.pts * packet.time_base) if packet.pts else 0.0


def _decode_packets(packets: Iterable[_Packet]) -> Iterator[av.AudioFrame]:
    for packet in packets:
        try:
            yield from packet.decode()
        except av.FFmpegError:
            raise create_decode_error(_get_packet_time(packet)) from None


def _decode_mp3_packets(packets: Iterable[_Packet]) -> Iterator[av.AudioFrame]:
    """Tags follow an MP3 stream and separate joined ones. Other junk has replaced audio."""
    sync_word = content = b""
    junk_bytes, is_in_tag = 0, True
    for packet in packets:
        content = bytes(packet) or content
        sync_word = sync_word or content[:2]
        try:
            frames = packet.decode()
        except av.FFmpegError:
            frames = []
        if not (frames and content.startswith(b"\xff")):
            junk_bytes += packet.size
            is_in_tag = is_in_tag or content.startswith(_MP3_TAGS)
        elif packet.size and junk_bytes > _MAX_MP3_JUNK_BYTES and not is_in_tag:
            raise create_decode_error(_get_packet_time(packet))
        else:
            junk_bytes, is_in_tag = 0, False
        yield from frames
    # The parser withholds an incomplete packet.
    if content.startswith(sync_word) and not av.CodecContext.create("mp3", "r").parse(content):
        raise TruncatedAudioError("the last MP3 frame is incomplete")
