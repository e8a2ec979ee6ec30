"""Decoded frames on the presentation timeline: gaps become silence, and overlaps are removed."""

from collections import deque
from collections.abc import Iterable, Iterator
from itertools import islice

import av

from uttprep.audio.byte_range import FFMPEG_PIPE_REMEDY
from uttprep.audio.frames import Silence, truncate_frame
from uttprep.errors import DataError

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
) -> Iterator[av.AudioFrame | Silence]:
    """`start_offset` is the presentation time of the first frame, in seconds.

    Where clips were joined without re-encoding, the priming frames of each clip lie on top of its
    predecessor, and are skipped. The remaining overlap is the predecessor's padding, and is cut.
    """
    iterator = iter(frames)
    queue = deque(islice(iterator, _LOOKAHEAD_FRAMES))
    origin = (queue[0].time or 0.0) - start_offset if queue else 0.0
    previous, position, total_gap, skipped = None, 0, 0, 0
    min_overlap, min_gap = MIN_OVERLAP_SECONDS * rate, MIN_GAP_SECONDS * rate

    def measure_overlap(frame: av.AudioFrame, start: int) -> int:
        return 0 if (time := frame.time) is None else start - round((time - origin) * rate)

    while queue:
        frame = queue.popleft()
        queue.extend(islice(iterator, 1))
        overlap = measure_overlap(frame, position)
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
                length = max(1, previous.samples - overlap)
                position -= previous.samples - length
                previous = truncate_frame(previous, length)
        if previous:
            yield previous
        if (gap := -overlap) > (min_gap if previous else 0):
            total_gap += gap
            if gap > _MAX_GAP_HOURS * 3600 * rate or total_gap > _MAX_TOTAL_GAP_HOURS * 3600 * rate:
                raise DataError(
                    f"the gaps in its timestamps exceed the limit of {_MAX_GAP_HOURS} h each, or "
                    f"{_MAX_TOTAL_GAP_HOURS} h in total. {FFMPEG_PIPE_REMEDY}"
                )
            position += gap
            yield Silence(gap, frame.format.name)
        previous, position, skipped = frame, position + frame.samples, 0
    if skipped > _MAX_BACKWARD_JUMP_SECONDS * rate:
        raise _create_overlap_error(position / rate)
    if previous:
        yield previous


def _create_overlap_error(seconds: float) -> DataError:
    return DataError(f"its timestamps stop or go back near {seconds:.2f} s. {FFMPEG_PIPE_REMEDY}")
