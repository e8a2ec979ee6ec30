"""From PyAV's decoded frames to blocks of samples on the presentation timeline."""

from collections import deque
from collections.abc import Generator, Iterable, Iterator
from itertools import islice

import av
import numpy as np
from av.audio.frame import format_dtypes

from uttprep.audio.byte_range import FFMPEG_PIPE_REMEDY
from uttprep.audio.samples import BLOCK_SAMPLES, Samples
from uttprep.errors import DataError

type TimedFrame = tuple[int, av.AudioFrame, int]
"""The samples of silence before a frame, the frame, and how many of its samples to keep."""

# Smaller differences between timestamps and sample counts are jitter.
MIN_GAP_SECONDS = 0.1
MIN_OVERLAP_SECONDS = 0.015
# Live recordings have bursts of early timestamps, so an overlap must persist for this many frames.
_LOOKAHEAD_FRAMES = 16
_TIMESTAMP_PRECISION_SECONDS = 0.002  # Matroska counts milliseconds.
_MAX_GAP_HOURS, _MAX_TOTAL_GAP_HOURS = 1, 4
_MAX_BACKWARD_JUMP_SECONDS = 1
# A clip that was cut without re-encoding starts at a video key frame, up to this much too early.
_MAX_SKIPPED_SECONDS = 20


def follow_timestamps(
    frames: Iterable[av.AudioFrame], start_offset: float, rate: int
) -> Iterator[TimedFrame]:
    """Fill gaps and remove overlaps. The first frame is presented at `start_offset` seconds.

    Where clips were joined without re-encoding, the priming frames of each clip lie on top of its
    predecessor, and are skipped. The remaining overlap is the predecessor's padding, and is cut.
    """
    iterator = iter(frames)
    queue = deque(islice(iterator, _LOOKAHEAD_FRAMES))
    origin = (queue[0].time or 0.0) - start_offset if queue else 0.0
    previous, position, gap, total_gap, skipped = None, 0, 0, 0, 0
    min_overlap, min_gap = MIN_OVERLAP_SECONDS * rate, MIN_GAP_SECONDS * rate

    def measure_overlap(frame: av.AudioFrame, start: int) -> int:
        return 0 if (time := frame.time) is None else start - round((time - origin) * rate)

    while queue:
        frame = queue.popleft()
        queue.extend(islice(iterator, 1))
        overlap, length = measure_overlap(frame, position), previous.samples if previous else 0
        if previous and overlap > (0 if skipped else min_overlap):
            start = position + frame.samples
            for later in queue:
                overlap = min(overlap, measure_overlap(later, start))
                start += later.samples
            if overlap > _MAX_BACKWARD_JUMP_SECONDS * rate or skipped > _MAX_SKIPPED_SECONDS * rate:
                raise _create_overlap_error(position / rate)
            if overlap > 0 and overlap >= frame.samples - _TIMESTAMP_PRECISION_SECONDS * rate:
                skipped += frame.samples
                continue
            if overlap > (0 if skipped else min_overlap):
                length = max(1, length - overlap)
                position -= previous.samples - length
        if previous:
            yield gap, previous, length
        gap = -overlap if -overlap > (min_gap if previous else 0) else 0
        total_gap += gap
        if gap > _MAX_GAP_HOURS * 3600 * rate or total_gap > _MAX_TOTAL_GAP_HOURS * 3600 * rate:
            raise DataError(
                f"the gaps in its timestamps exceed the limit of {_MAX_GAP_HOURS} h each, or "
                f"{_MAX_TOTAL_GAP_HOURS} h in total. {FFMPEG_PIPE_REMEDY}"
            )
        previous, position, skipped = frame, position + gap + frame.samples, 0
    if skipped > _MAX_BACKWARD_JUMP_SECONDS * rate:
        raise _create_overlap_error(position / rate)
    if previous:
        yield gap, previous, previous.samples


def _create_overlap_error(seconds: float) -> DataError:
    return DataError(f"its timestamps stop or go back near {seconds:.2f} s. {FFMPEG_PIPE_REMEDY}")


def join_frames(frames: Iterable[TimedFrame], rate: int, channels: int) -> Generator[Samples]:
    """Concatenate the frames' buffers, which is cheaper than an array for each, or a FIFO."""
    batch: list[tuple[av.AudioFrame, int]] = []
    batch_length, block_length = 0, BLOCK_SAMPLES // channels
    for gap, frame, length in frames:
        if batch_length and (gap or batch_length >= block_length):
            yield _convert_batch(batch, rate, channels)
            batch, batch_length = [], 0
        if gap:  # Its blocks share one array, so a long gap costs nothing.
            zeros = np.zeros((min(gap, block_length), channels), format_dtypes[frame.format.name])
            yield from (zeros[:remaining] for remaining in range(gap, 0, -block_length))
        batch.append((frame, length))
        batch_length += length
    if batch_length:
        yield _convert_batch(batch, rate, channels)


def _convert_batch(batch: list[tuple[av.AudioFrame, int]], rate: int, channels: int) -> Samples:
    sample_format = batch[0][0].format
    formats = {(each.sample_rate, each.layout.nb_channels, each.format.name) for each, _ in batch}
    if formats != {(rate, channels, sample_format.name)}:
        raise DataError(f"the sample rate or channels change within the file. {FFMPEG_PIPE_REMEDY}")
    plane_count = channels if sample_format.is_planar else 1
    frame_bytes = sample_format.bytes * channels // plane_count
    planes = []
    for index in range(plane_count):
        parts = [memoryview(frame.planes[index])[: length * frame_bytes] for frame, length in batch]
        planes.append(np.frombuffer(b"".join(parts), format_dtypes[sample_format.name]))
    return planes[0].reshape(-1, channels) if plane_count == 1 else np.stack(planes, axis=1)
