"""Interpret the id of a segment that an earlier run of segment_data made."""

import math
import os
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import suppress
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

from uttprep.datadir.directory import DataDir
from uttprep.errors import DataError
from uttprep.stage.fingerprint import hash_file

_SEGMENT_ID = re.compile(r"(.+)-([0-9]{7,12})-([0-9]{7,12})")
_ROUNDING_SECONDS = 0.006
# Shorter than a word, and longer than the distance that a new alignment moves a cut.
_MIN_OVERLAP_SECONDS = 0.15


class SegmentId(NamedTuple):
    """SOURCE-START-END: the first source utterance, and times in its recording."""

    source: str
    start: float
    end: float

    def has_overlap(self, other: SegmentId) -> bool:
        shorter = min(self.end - self.start, other.end - other.start)
        overlap = min(self.end, other.end) - max(self.start, other.start)
        return overlap > min(_MIN_OVERLAP_SECONDS, shorter / 2)


def parse_segment_id(name: str) -> SegmentId | None:
    match = _SEGMENT_ID.fullmatch(name)
    return SegmentId(match[1], int(match[2]) / 100, int(match[3]) / 100) if match else None


class _Track(NamedTuple):
    """One channel of one recording."""

    recording: str
    channel: int | None


class SourceTimes:
    """The `segments` tables of several stages, any of which an id may have been made from."""

    def __init__(self, directories: Iterable[Path]) -> None:
        self._directories = directories

    def find_joined_sources(self, segment: SegmentId) -> list[str]:
        """The utterances joined into `segment`, from a table that has exactly its two times."""
        for data, track_ids in self._find_tables(segment.source):
            if abs(data.segments[segment.source].start - segment.start) > _ROUNDING_SECONDS:
                continue
            start, end = segment.start - _ROUNDING_SECONDS, segment.end + _ROUNDING_SECONDS
            spans = ((utt, data.segments[utt]) for utt in track_ids)
            ends = {utt: span.end for utt, span in spans if start <= span.start < span.end <= end}
            if len(ends) > 1 and max(ends.values()) >= segment.end - _ROUNDING_SECONDS:
                return list(ends)
        return []

    def list_spans(self, source: str) -> list[tuple[float, float]]:
        """The times of `source` in each table, widened by the rounding error of an id."""
        spans = (data.segments[source] for data, _ in self._find_tables(source))
        return [
            (start - _ROUNDING_SECONDS, end + _ROUNDING_SECONDS if end > 0 else math.inf)
            for _, start, end in spans
        ]

    def _find_tables(self, source: str) -> Iterator[tuple[DataDir, list[str]]]:
        for data, ids_by_track in self._tables:
            if span := data.segments.get(source):
                yield data, ids_by_track[_Track(span.recording, data.channels.get(source))]

    @cached_property
    def _tables(self) -> list[tuple[DataDir, dict[_Track, list[str]]]]:
        paths = (directory / "segments" for directory in self._directories)
        tables = []
        for path in {hash_file(path): path for path in paths if os.path.isfile(path)}.values():
            data, ids_by_track = DataDir(path.parent), defaultdict[_Track, list[str]](list)
            with suppress(DataError):  # The imported table may be invalid before fix_data_dir.
                for utt, span in data.segments.items():
                    ids_by_track[_Track(span.recording, data.channels.get(utt))].append(utt)
                tables.append((data, dict(ids_by_track)))
        return tables
