"""Map time spans between the trimmed and the original timeline, for a whole directory."""

import math
from bisect import bisect_left, bisect_right
from collections.abc import Iterable
from itertools import accumulate
from typing import NamedTuple

from uttprep.datadir.directory import DataDir
from uttprep.errors import DataError
from uttprep.trimming.time_map import OVERSHOOT_SECONDS, TimeMap, read_time_map

_MICROSECONDS = 1_000_000


class TimeSpan(NamedTuple):
    """Seconds within the utterance or recording `key`."""

    key: str
    start: float
    end: float


class TimeMapper:
    """Maps trimmed utterances to their recordings or to the untrimmed utterances, or back."""

    def __init__(self, data: DataDir, to_original: bool, by_recording: bool) -> None:
        if is_trimmed := data.has_file("time_map"):
            self.maps = read_time_map(data.get_path("time_map"))
        else:
            self.maps = _create_segment_maps(data) if data.has_file("segments") else {}
        if not self.maps:
            raise DataError(
                f"{data.path} has no time_map or segments. "
                "Give a directory that trim_silence or segment_data wrote."
            )
        self.to_original, self._by_recording = to_original, by_recording
        self._has_durations = is_trimmed or data.has_file("reco2dur")
        self.timelines: dict[str, _SegmentIndex] = {}
        """The inputs that may cover several utterances."""
        if not to_original:
            pairs = ((key, time_map.recording) for key, time_map in self.maps.items())
            self.add_timelines(pair for pair in pairs if by_recording or pair[1] not in self.maps)
        # What the callers make of the spans, for the log.
        self.written_count = self.collapsed_count = 0
        self.omitted: list[str] = []
        self.errors: list[str] = []

    def add_timelines(self, names: Iterable[tuple[str, str]]) -> None:
        """`names` pairs each utterance id with a name for its recording."""
        segments: dict[str, list[TimeSpan]] = {}
        for key, name in names:
            time_map = self.maps[key]
            edges = time_map.offset, time_map.offset + time_map.frames
            span = TimeSpan(key, *(edge / time_map.rate for edge in edges))
            segments.setdefault(name, []).append(span)
        self.timelines |= {name: _SegmentIndex(spans) for name, spans in segments.items()}

    def get_target_durations(self, key: str) -> dict[str, float]:
        """The id and duration of each timeline that spans of `key` can map to."""
        if index := self.timelines.get(key):
            return {span.key: self.maps[span.key].kept_seconds for span in index.spans}
        time_map = self._get_time_map(key)
        if self.to_original and self._by_recording:
            return {time_map.recording: time_map.recording_seconds}
        return {key: time_map.source_seconds if self.to_original else time_map.kept_seconds}

    def map_span(self, key: str, start: float, end: float) -> list[TimeSpan]:
        if index := self.timelines.get(key):
            time_map = self.maps[index.spans[0].key]
            duration = time_map.recording_seconds if self._has_durations else math.inf
            self._check_end(key, end, duration)
            segments = index.find_segments(min(start, duration), min(end, duration))
            return [
                TimeSpan(utterance, *self.maps[utterance].to_trimmed(start - offset, end - offset))
                for utterance, offset, _ in segments
            ]
        time_map = self._get_time_map(key)
        if not self.to_original:
            self._check_end(key, end, time_map.source_seconds)
            return [TimeSpan(key, *time_map.to_trimmed(start, end))]
        self._check_end(key, end, time_map.kept_seconds)
        start, end = time_map.to_original(start, end)
        if not self._by_recording:
            return [TimeSpan(key, start, end)]
        offset = time_map.offset / time_map.rate
        return [TimeSpan(time_map.recording, offset + start, offset + end)]

    def _check_end(self, key: str, end: float, duration: float) -> None:
        source, target = ("trimmed", "original") if self.to_original else ("untrimmed", "trimmed")
        if end > duration + OVERSHOOT_SECONDS + 1e-6:
            raise DataError(
                f"{end:.3f} s is past the end of {source} {key} ({duration:.3f} s). "
                f"--to {target} takes seconds in the {source} audio"
            )

    def _get_time_map(self, key: str) -> TimeMap:
        if key in self.maps:
            return self.maps[key]
        example, time_map = next(iter(self.maps.items()))
        if time_map.recording != example:
            example += f", of the recording {time_map.recording}"
        kind = "utterance" if self.to_original else "utterance or recording"
        raise DataError(f"time_map has no {kind} {key}. Its ids are like {example}")


class _SegmentIndex:
    """The utterances of one recording, which may overlap."""

    def __init__(self, spans: list[TimeSpan]) -> None:
        self.spans = sorted(spans, key=lambda span: span.start)
        self._starts = [span.start for span in self.spans]
        self._max_ends = list(accumulate((span.end for span in self.spans), max))

    def find_segments(self, start: float, end: float) -> list[TimeSpan]:
        """Those that contain the midpoint, or else the one with the largest overlap."""
        first, stop = bisect_left(self._max_ends, start), bisect_right(self._starts, end)
        candidates = [span for span in self.spans[first:stop] if span.end >= start]
        if matches := [span for span in candidates if span.start <= (start + end) / 2 < span.end]:
            return matches
        overlap = {
            each: round(min(each.end, end) - max(each.start, start), 6) for each in candidates
        }
        candidates = [span for span in candidates if overlap[span] > 0 or start == end]
        return [max(candidates, key=overlap.__getitem__)] if candidates else []


def _create_segment_maps(data: DataDir) -> dict[str, TimeMap]:
    """The maps of untrimmed `segments`. Without reco2dur, a recording ends with its last one."""
    durations = data.read_table("reco2dur") if data.has_file("reco2dur") else {}
    lengths: dict[str, int] = {}
    spans = {}
    for key, segment in data.segments.items():
        try:
            length = round(float(durations.get(segment.recording, 0)) * _MICROSECONDS)
        except ValueError, OverflowError:
            raise DataError(f"{data.path}/reco2dur: {segment.recording} has no duration") from None
        start = round(segment.start * _MICROSECONDS)
        stop = length if segment.end == -1 else round(segment.end * _MICROSECONDS)
        if stop <= start:
            raise DataError(f"{data.path}/segments: {key} has no end. Run uttprep fix_data_dir.")
        spans[key] = segment.recording, start, stop - start
        lengths[segment.recording] = max(length, stop, lengths.get(segment.recording, 0))
    return {
        key: TimeMap(name, _MICROSECONDS, lengths[name], offset, length, ((0, length),))
        for key, (name, offset, length) in spans.items()
    }
