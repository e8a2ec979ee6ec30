"""The `time_map` table: the position of each utterance's kept ranges in its source.

    UTT 1 RECORDING RATE RECORDING_FRAMES OFFSET FRAMES START:STOP [START:STOP ...]

1 is the version of the format. All numbers count samples at the source's RATE. Before trimming,
the utterance was FRAMES long and began at OFFSET in the recording; ranges count from there.
"""

from bisect import bisect_left, bisect_right
from dataclasses import dataclass
from functools import cached_property
from itertools import accumulate
from pathlib import Path
from typing import Self

from uttprep.datadir.table import read_table
from uttprep.errors import DataError
from uttprep.vad.scp import locate_errors

type FrameRange = tuple[int, int]

VERSION = "1"
# The rounding error of times with two decimals, which must not extend a word across a pause.
ROUNDING_SECONDS = 0.005
# Framing and padding put times up to this far past the end of the audio.
OVERSHOOT_SECONDS = 0.1
_MALFORMED_LINE = "not a line that trim_silence wrote. Run trim_silence again"


@dataclass
class TimeMap:
    """One line. Its methods take and give seconds from the start of the utterance."""

    recording: str
    rate: int
    recording_frames: int
    offset: int
    frames: int
    ranges: tuple[FrameRange, ...]

    @classmethod
    def parse(cls, value: str) -> Self:
        """`value` is what follows the utterance id."""
        fields = value.split()
        if fields and fields[0].isdecimal() and fields[0] != VERSION:
            raise DataError(f"this is version {fields[0]} of the format. Upgrade uttprep")
        try:
            rate, recording_frames, offset, frames = map(int, fields[2:6])
            ranges = tuple((int(a), int(b)) for a, b in (field.split(":") for field in fields[6:]))
        except ValueError:
            raise DataError(_MALFORMED_LINE) from None
        edges = [edge for frame_range in ranges for edge in frame_range]
        if not (
            fields[0] == VERSION
            and 0 < rate < 2**63
            and 0 <= offset <= recording_frames - frames
            and recording_frames < 2**63
            and edges
            and edges == sorted(set(edges))
            and 0 <= edges[0] < edges[-1] <= frames
        ):
            raise DataError(_MALFORMED_LINE)
        return cls(fields[1], rate, recording_frames, offset, frames, ranges)

    def __str__(self) -> str:
        ranges = " ".join([f"{start}:{stop}" for start, stop in self.ranges])
        return (
            f"{VERSION} {self.recording} {self.rate} {self.recording_frames} "
            f"{self.offset} {self.frames} {ranges}"
        )

    @property
    def source_seconds(self) -> float:
        return self.frames / self.rate

    @property
    def kept_seconds(self) -> float:
        return self._trimmed_offsets[-1]

    @property
    def recording_seconds(self) -> float:
        return self.recording_frames / self.rate

    @cached_property
    def intervals(self) -> list[tuple[float, float]]:
        """The kept ranges, in seconds."""
        return [(start / self.rate, stop / self.rate) for start, stop in self.ranges]

    @cached_property
    def _trimmed_offsets(self) -> list[float]:
        """Where each range starts in the trimmed audio, and where the last one ends."""
        lengths = (stop - start for start, stop in self.ranges)
        return [frames / self.rate for frames in accumulate(lengths, initial=0)]

    def to_trimmed(self, start: float, end: float) -> tuple[float, float]:
        """A span shrinks by the audio removed from it, possibly to a point."""
        return self._map_to_trimmed(start), self._map_to_trimmed(end)

    def to_original(self, start: float, end: float) -> tuple[float, float]:
        """A span across a boundary includes the removed audio; one that ends there does not."""
        margin = min(ROUNDING_SECONDS, (end - start) / 2)
        count = len(self.ranges)
        first = bisect_right(self._trimmed_offsets, start + margin, 1, count) - 1
        last = max(first, bisect_left(self._trimmed_offsets, end - margin, 1, count) - 1)
        return self._map_to_original(start, first), self._map_to_original(end, last)

    def _map_to_trimmed(self, time: float) -> float:
        index = bisect_right(self.intervals, time, 1, key=lambda interval: interval[0]) - 1
        start, end = self.intervals[index]
        offsets = self._trimmed_offsets
        return offsets[index + 1] if time >= end else offsets[index] + max(time - start, 0)

    def _map_to_original(self, time: float, index: int) -> float:
        start, end = self.intervals[index]
        return min(start + max(time - self._trimmed_offsets[index], 0), end)


def read_time_map(path: Path) -> dict[str, TimeMap]:
    maps = {}
    for key, value in read_table(path, sort=False).items():
        try:
            maps[key] = TimeMap.parse(value)
        except DataError as error:
            raise DataError(*locate_errors(path, {key: error})) from None
    return maps
