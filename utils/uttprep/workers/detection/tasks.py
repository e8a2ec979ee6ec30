"""Divides long recordings among the jobs of compute_vad, and merges their results."""

from collections.abc import Container, Iterable, Iterator
from itertools import groupby

from uttprep.datadir.scp import parse_scp_entry
from uttprep.jobs.task import Result, Task
from uttprep.stage.recordings import Recording, UtteranceSegment
from uttprep.vad.settings import DetectorSettings
from uttprep.workers.detection.request import PARTS_TABLE, DetectionRequest

_PART_SECONDS = 400
_MAX_PARTS = 256
_SEEKABLE_EXTENSIONS = (".wav", ".flac", ".sph", ".aif", ".aiff", ".w64", ".rf64")


type DetectionTask = Task[Recording[DetectionRequest]]


def split_task(task: DetectionTask, max_sequential_parts: int) -> Iterator[DetectionTask]:
    """Divide a long recording into tasks. The number of parts does not affect any result.

    A format that cannot seek is decoded from its start by each part, so it is divided into at most
    `max_sequential_parts`. A pipe must run once, and is not divided.
    """
    recording, weight, stamp = task
    part_count = min(int(weight // _PART_SECONDS), _MAX_PARTS)
    if part_count > 1 and not recording.entry.lower().endswith(_SEEKABLE_EXTENSIONS):
        is_pipe = parse_scp_entry(recording.entry).command is not None
        part_count = 1 if is_pipe else min(part_count, max_sequential_parts)
    if part_count <= 1:
        yield task
        return
    group: list[UtteranceSegment[DetectionRequest]] = []
    group_weight, part_weight = 0.0, weight / part_count
    for segment in recording.segments:
        duration = segment.end - segment.start if segment.end > 0 else weight
        if (count := round(min(duration, weight) / part_weight)) > 1:
            for index in range(count):
                request = DetectionRequest(segment.payload.keep_events, index, count)
                part = recording._replace(segments=[segment._replace(payload=request)])
                yield Task(part, duration / count, stamp)
            continue
        group.append(segment)
        group_weight += duration + 1
        if group_weight >= part_weight:
            yield Task(recording._replace(segments=group), group_weight, stamp)
            group, group_weight = [], 0.0
    if group:
        yield Task(recording._replace(segments=group), group_weight, stamp)


def merge_results(
    results: Iterable[Result], settings: DetectorSettings, failed: Container[str]
) -> Iterator[Result]:
    """Replace the consecutive parts of each long utterance by one result."""
    for key, group in groupby(results, lambda result: min(result.rows.get(PARTS_TABLE, [""]))):
        if not key:
            yield from group
        elif key not in failed:
            from uttprep.workers.detection.worker import merge_parts

            yield merge_parts((result.rows[PARTS_TABLE][key] for result in group), settings)
