"""From PyAV's decoded frames to blocks of samples."""

from collections.abc import Generator, Iterable
from typing import NamedTuple

import av
import numpy as np
from av.audio.frame import format_dtypes

from uttprep.audio.byte_range import FFMPEG_PIPE_REMEDY
from uttprep.audio.samples import BLOCK_SAMPLES, Samples
from uttprep.errors import DataError


class Silence(NamedTuple):
    length: int
    format_name: str


def truncate_frame(frame: av.AudioFrame, length: int) -> av.AudioFrame:
    truncated = av.AudioFrame(frame.format, frame.layout, length)
    truncated.sample_rate = frame.sample_rate
    for source, target in zip(frame.planes, truncated.planes, strict=True):
        target.update(bytes(source)[: target.buffer_size].ljust(target.buffer_size))
    return truncated


def join_frames(
    frames: Iterable[av.AudioFrame | Silence], rate: int, channels: int
) -> Generator[Samples]:
    """Concatenate the frames' buffers, which is cheaper than an array for each, or a FIFO."""
    batch: list[av.AudioFrame] = []
    length, block_length = 0, BLOCK_SAMPLES // channels
    for frame in frames:
        if not isinstance(frame, Silence):
            batch.append(frame)
            if (length := length + frame.samples) < block_length:
                continue
        if length:
            yield _convert_batch(batch, rate, channels)
        batch, length = [], 0
        if isinstance(frame, Silence):  # Its blocks share one array, so a long gap costs nothing.
            shape = min(frame.length, block_length), channels
            zeros = np.zeros(shape, format_dtypes[frame.format_name])
            yield from (zeros[:remaining] for remaining in range(frame.length, 0, -block_length))
    if length:
        yield _convert_batch(batch, rate, channels)


def _convert_batch(frames: list[av.AudioFrame], rate: int, channels: int) -> Samples:
    sample_format = frames[0].format
    formats = {(frame.sample_rate, frame.layout.nb_channels, frame.format.name) for frame in frames}
    if formats != {(rate, channels, sample_format.name)}:
        raise DataError(f"the sample rate or channels change within the file. {FFMPEG_PIPE_REMEDY}")
    plane_count = channels if sample_format.is_planar else 1
    frame_bytes = sample_format.bytes * channels // plane_count
    planes = []
    for index in range(plane_count):
        # A buffer may be longer than its samples.
        parts = [memoryview(frame.planes[index])[: frame.samples * frame_bytes] for frame in frames]
        planes.append(np.frombuffer(b"".join(parts), format_dtypes[sample_format.name]))
    return planes[0].reshape(-1, channels) if plane_count == 1 else np.stack(planes, axis=1)
