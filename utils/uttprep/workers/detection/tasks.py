"""Divides long recordings among the jobs of compute_vad, and merges their results."""

import os
from collections.abc import Iterable, Iterator
from itertools import groupby, islice
from pathlib import Path
from typing import NamedTuple

from uttprep.datadir.directory import DataDir
from uttprep.datadir.scp import parse_scp_entry
from uttprep.datadir.table import stream_rows
from uttprep.jobs.task import Job, Result, Task
from uttprep.stage.output import StageOutput
from uttprep.stage.recordings import (
    Recording,
    UtteranceSegment,
    create_recording_tasks,
    create_sorted_lookup,
)
from uttprep.text.tags import has_audible_event
from uttprep.vad.settings import DetectorSettings
from uttprep.workers.detection import PARTS_TABLE, DetectionRequest

# Jobs read the graph from the staging directory, so a node needs neither a cache nor a network.
_GRAPH_FILENAME = ".detector.onnx"
_PART_SECONDS = 400
_MAX_PARTS = 256
_SEEKABLE_EXTENSIONS = (".wav", ".flac", ".sph", ".aif", ".aiff", ".w64", ".rf64")

type DetectionTask = Task[Recording[DetectionRequest]]


class JobSettings(NamedTuple):
    detector: DetectorSettings
    model: Path | None
    """Makes cached results depend on the content of the file."""


def run_detection(data: DataDir, output: StageOutput, settings: JobSettings) -> Iterator[Result]:
    """Run the jobs, and replace the consecutive parts of each long utterance by one result."""
    graph_path, method = output.staging_directory / _GRAPH_FILENAME, settings.detector.method

    def write_graph() -> None:
        from uttprep.vad.model import load_optimized_graph

        if method == "silero":
            graph_path.write_bytes(load_optimized_graph(settings.model))

    tasks = _create_tasks(data, output, method)
    results = output.run_jobs(run_detection_job, settings, tasks, write_graph)
    graph_path.unlink(missing_ok=True)
    for key, group in groupby(results, lambda result: min(result.rows.get(PARTS_TABLE, [""]))):
        if not key:
            yield from group
        elif key not in output.failed:
            from uttprep.workers.detection.worker import merge_parts

            parts = (result.rows[PARTS_TABLE][key] for result in group)
            yield merge_parts(key, parts, settings.detector)


def _create_tasks(data: DataDir, output: StageOutput, method: str) -> Iterator[DetectionTask]:
    if method == "energy":  # Its threshold depends on the whole utterance, and it is fast.
        yield from create_recording_tasks(data, output, lambda _: DetectionRequest())
        return
    get_transcript = create_sorted_lookup(data, "text")
    job_count = output.execution.nj or os.process_cpu_count() or 1
    recording_count = len(list(islice(stream_rows(data.get_path("wav.scp")), job_count)))
    for task in create_recording_tasks(
        data, output, lambda key: DetectionRequest(has_audible_event(get_transcript(key) or ""))
    ):
        yield from split_task(task, job_count // recording_count)


def run_detection_job(
    job: Job[JobSettings], recordings: Iterable[Recording[DetectionRequest]]
) -> Iterator[Result]:
    from uttprep.workers.detection.worker import detect_in_recordings

    settings = job.settings.detector
    graph_path = job.staging_directory / _GRAPH_FILENAME
    graph = graph_path.read_bytes() if settings.method == "silero" else None
    return detect_in_recordings(recordings, settings, graph)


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
