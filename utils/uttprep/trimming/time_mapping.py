"""Map time spans between the trimmed and the original timeline, for a whole directory."""

import math
from bisect import bisect_left, bisect_right
from collections.abc import Mapping
from dataclasses import dataclass, field
from itertools import accumulate
from typing import NamedTuple

from uttprep.errors import DataError
from uttprep.trimming.time_map import OVERSHOOT_SECONDS, TimeMap

type TimeMapper = OriginalTimeMapper | TrimmedTimeMapper


class TimeSpan(NamedTuple):
    """Seconds within the utterance or recording `key`."""

    key: str
    start: float
    end: float


@dataclass
class TimeMappingStatistics:
    written_count: int = 0
    collapsed_count: int = 0
    """Words in removed audio, which now have a duration of zero."""
    omitted: list[str] = field(default_factory=list)
    errors: list[str] = field(default_factory=list)


class OriginalTimeMapper:
    """From trimmed utterances to their recordings, or to the untrimmed utterances."""

    def __init__(self, maps: Mapping[str, TimeMap], by_recording: bool) -> None:
        self.maps, self._by_recording = maps, by_recording
        self.input_keys = maps.keys()

    def get_target_durations(self, key: str) -> dict[str, float]:
        """The id and duration of each timeline that spans of `key` can map to."""
        time_map = _get_time_map(self.maps, key, "utterance")
        if self._by_recording:
            return {time_map.recording: time_map.recording_seconds}
        return {key: time_map.source_seconds}

    def map_span(self, span: TimeSpan) -> list[TimeSpan]:
        time_map = _get_time_map(self.maps, span.key, "utterance")
        _check_span(span, time_map.kept_seconds, "trimmed", "original")
        start, end = time_map.to_original(span.start, span.end)
        if not self._by_recording:
            return [TimeSpan(span.key, start, end)]
        offset = time_map.offset_seconds
        return [TimeSpan(time_map.recording, offset + start, offset + end)]


class TrimmedTimeMapper:
    """From recordings or untrimmed utterances to trimmed utterances."""

    def __init__(
        self, maps: Mapping[str, TimeMap], by_recording: bool, has_durations: bool = True
    ) -> None:
        """Without `has_durations`, a recording may be longer than `maps` state."""
        self.maps, self.has_durations = maps, has_durations
        segments: dict[str, list[TimeSpan]] = {}
        for key, time_map in maps.items():
            if by_recording or time_map.recording not in maps:
                end = (time_map.offset + time_map.frames) / time_map.rate
                span = TimeSpan(key, time_map.offset_seconds, end)
                segments.setdefault(time_map.recording, []).append(span)
        self._recordings = {key: _SegmentIndex(spans) for key, spans in segments.items()}
        self.input_keys = maps.keys() | self._recordings.keys()

    def get_target_durations(self, key: str) -> dict[str, float]:
        if index := self._recordings.get(key):
            return {span.key: self.maps[span.key].kept_seconds for span in index.spans}
        return {key: _get_time_map(self.maps, key, "utterance or recording").kept_seconds}

    def map_span(self, span: TimeSpan) -> list[TimeSpan]:
        if not (index := self._recordings.get(span.key)):
            time_map = _get_time_map(self.maps, span.key, "utterance or recording")
            _check_span(span, time_map.source_seconds, "untrimmed", "trimmed")
            return [TimeSpan(span.key, *time_map.to_trimmed(span.start, span.end))]
        duration = self.maps[index.spans[0].key].recording_seconds
        duration = duration if self.has_durations else math.inf
        _check_span(span, duration, "untrimmed", "trimmed")
        segments = index.find_segments(min(span.start, duration), min(span.end, duration))
        return [
            TimeSpan(key, *self.maps[key].to_trimmed(span.start - offset, span.end - offset))
            for key, offset, _ in segments
        ]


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


def _check_span(span: TimeSpan, duration: float, timeline: str, direction: str) -> None:
    if span.end > duration + OVERSHOOT_SECONDS + 1e-6:
        raise DataError(
            f"{span.end:.3f} s is past the end of {timeline} {span.key} ({duration:.3f} s). "
            f"--to {direction} takes seconds in the {timeline} audio"
        )


def _get_time_map(maps: Mapping[str, TimeMap], key: str, key_kind: str) -> TimeMap:
    if key in maps:
        return maps[key]
    example, time_map = next(iter(maps.items()))
    if time_map.recording != example:
        example += f", of the recording {time_map.recording}"
    raise DataError(f"time_map has no {key_kind} {key}. Its ids are like {example}")
