"""Interpret the id of a segment that an earlier run of segment_data made."""

import math
import os
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from uttprep.datadir.directory import DataDir
from uttprep.datadir.values import Segment
from uttprep.errors import DataError
from uttprep.stage.fingerprint import hash_file

_SEGMENT_ID = re.compile(r"(.+)-([0-9]{7,12})-([0-9]{7,12})")
_ROUNDING_SECONDS = 0.006
# Shorter than a word, and longer than the distance that a new alignment moves a cut.
_MIN_OVERLAP_SECONDS = 0.15

type Track = dict[str, Segment]
"""The utterances on one channel of one recording."""


class SegmentId(NamedTuple):
    """SOURCE-START-END: the first source utterance, and times in its recording."""

    source: str
    start: float
    end: float

    def has_overlap(self, other: SegmentId) -> bool:
        shorter = min(self.end - self.start, other.end - other.start)
        overlap = min(self.end, other.end) - max(self.start, other.start)
        return overlap > min(_MIN_OVERLAP_SECONDS, shorter / 2)

    def is_inside(self, span: Segment) -> bool:
        end = span.end + _ROUNDING_SECONDS if span.end > 0 else math.inf
        return span.start - _ROUNDING_SECONDS <= self.start < self.end <= end

    def list_joined_sources(self, track: Track) -> list[str]:
        """The utterances joined into this segment, if `track` has exactly its two times."""
        if abs(track[self.source].start - self.start) > _ROUNDING_SECONDS:
            return []
        start, end = self.start - _ROUNDING_SECONDS, self.end + _ROUNDING_SECONDS
        ends = {
            utt: span.end for utt, span in track.items() if start <= span.start < span.end <= end
        }
        is_joined = len(ends) > 1 and max(ends.values()) >= self.end - _ROUNDING_SECONDS
        return list(ends) if is_joined else []


def parse_segment_id(name: str) -> SegmentId | None:
    match = _SEGMENT_ID.fullmatch(name)
    return SegmentId(match[1], int(match[2]) / 100, int(match[3]) / 100) if match else None


def read_tracks(directories: Iterable[Path]) -> Iterator[dict[str, Track]]:
    """For each distinct `segments` table, which an id may be made from, the track by utterance."""
    paths = filter(os.path.isfile, (directory / "segments" for directory in directories))
    for path in {hash_file(path): path for path in paths}.values():
        data, tracks = DataDir(path.parent), defaultdict[object, Track](dict)
        with suppress(DataError):  # The imported table may be invalid before fix_data_dir.
            for utt, span in data.segments.items():
                tracks[span.recording, data.channels.get(utt)][utt] = span
            yield {utt: track for track in tracks.values() for utt in track}
