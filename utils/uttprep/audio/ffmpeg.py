"""MP3, AAC, AMR and the audio of MP4, Matroska and ASF containers, decoded through PyAV.

Time 0 is the start of the presentation, as in a player, which is what subtitles refer to: encoder
delay and edit lists are applied, and the samples follow the timestamps (see timeline.py).
"""

import os
from collections.abc import Generator, Iterable, Iterator
from contextlib import ExitStack
from functools import partial

import av
import numpy as np
from av.container import InputContainer

from uttprep.audio.byte_range import FFMPEG_PIPE_REMEDY, ByteRange, TruncatedAudioError
from uttprep.audio.containers import check_container_size
from uttprep.audio.frames import join_frames
from uttprep.audio.samples import Audio, Samples
from uttprep.audio.sequential import WINDOW_SAMPLES, SequentialAudio, create_decode_error
from uttprep.audio.short_clips import decode_short_mp3
from uttprep.audio.timeline import MIN_GAP_SECONDS, MIN_OVERLAP_SECONDS, follow_timestamps
from uttprep.audio.xing import XingHeader, read_xing_header, skip_id3_tags
from uttprep.errors import DataError

_RAW_FORMATS = ("mp3", "aac", "amr")
# The whitelists keep playlists and external references from opening other files or URLs.
_OPEN_OPTIONS = {
    "protocol_whitelist": "fd",
    "format_whitelist": ",".join(["mov", "matroska", "asf", *_RAW_FORMATS]),
}
_LOSSLESS_CODECS = ("pcm_", "flac", "alac", "wavpack", "wmalossless")
_SAMPLE_FORMATS = ("s16", "s32", "flt", "dbl")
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
    with _open_container(data) as container:
        stream = _select_stream(container)
        rate, channels, codec_name = stream.cctx.sample_rate, stream.cctx.channels, stream.cctx.name
        sample_format = stream.cctx.format.packed.name if stream.cctx.format else None
        if not (rate and channels and sample_format):
            raise DataError("the audio is truncated or damaged: no frame can be decoded")
        if sample_format not in _SAMPLE_FORMATS:
            raise DataError(f"{codec_name} samples are not supported. {FFMPEG_PIPE_REMEDY}")
        declared = int(stream.duration * stream.time_base * rate) if stream.duration else 0
        max_padding = max(3 * stream.cctx.frame_size, round(_MAX_PACKET_SECONDS * rate))
        if container.format.name.startswith("mov"):
            _check_sample_index(stream, data.size)
        # A short file is decoded to find its length, since the samples are then kept.
        is_long = (declared * channels or data.size * _SAMPLES_PER_BYTE) > WINDOW_SAMPLES
        is_countable = is_long and container.format.name.startswith(("mov", "matroska"))
        frames = _count_regular_samples(container, stream) if is_countable else None

    def decode_blocks() -> Generator[Samples]:
        blocks = _decode_file(data, rate, channels)
        return _fit_length(blocks, frames, max_padding, rate) if frames else blocks

    audio = SequentialAudio(decode_blocks, rate, channels, frames, stack)
    audio.lossy = not codec_name.startswith(_LOSSLESS_CODECS)
    audio.fits_int16 = sample_format == "s16"
    if header and audio.frames < header.length - MIN_GAP_SECONDS * rate:
        raise TruncatedAudioError(
            f"the header declares {header.length:,} samples, the file contains {audio.frames:,}"
        )
    return audio


def _open_container(data: ByteRange) -> InputContainer:
    os.lseek(data.fd, 0, os.SEEK_SET)
    # FFmpeg misses a Xing header that does not directly follow the tags.
    options = {"fd": str(data.fd), "skip_initial_bytes": str(skip_id3_tags(data))}
    try:
        return av.open("fd:", "r", container_options=_OPEN_OPTIONS | options)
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


def _check_sample_index(stream: av.AudioStream, file_size: int) -> None:
    if entries := stream.index_entries:
        last = entries[len(entries) - 1]
        if (end := last.pos + last.size) > file_size:
            raise TruncatedAudioError(
                f"the index declares {end:,} bytes, the file contains {file_size:,}"
            )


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
    for packet in _demux_packets(container, stream):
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
    if (samples := decode_short_mp3(data, offset, header)) is not None:
        yield samples
    else:
        blocks = _decode_file(data.extract_file(stack), header.rate, header.channels)
        yield from _fit_length(blocks, header.length, header.samples_per_packet, header.rate)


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
    with _open_container(data) as container:
        stream = _select_stream(container)
        packets = _demux_packets(container, stream)
        is_mp3 = container.format.name == "mp3"
        frames = _decode_mp3_packets(packets) if is_mp3 else _decode_packets(packets)
        if container.format.name in _RAW_FORMATS:
            yield from join_frames(frames, rate, channels)
        else:
            timeline = follow_timestamps(frames, _get_start_offset(container, stream), rate)
            yield from join_frames(timeline, rate, channels)


type _Packets = Iterator[av.Packet[av.AudioStream]]


def _demux_packets(container: InputContainer, stream: av.AudioStream) -> _Packets:
    try:
        yield from container.demux(stream)
    except av.FFmpegError as error:
        raise DataError(f"the audio is truncated or damaged: {error.strerror}") from None


def _get_packet_time(packet: av.Packet[av.AudioStream]) -> float:
    return float(packet.pts * packet.time_base) if packet.pts else 0.0


def _decode_packets(packets: _Packets) -> Iterator[av.AudioFrame]:
    for packet in packets:
        try:
            yield from packet.decode()
        except av.FFmpegError:
            raise create_decode_error(_get_packet_time(packet)) from None


def _decode_mp3_packets(packets: _Packets) -> Iterator[av.AudioFrame]:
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
