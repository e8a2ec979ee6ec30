"""Read durations, sample rates and fingerprints from the audio, where no table has them."""

from collections.abc import Iterable, Iterator

import numpy as np

from uttprep.audio.fingerprint import compute_fingerprint
from uttprep.audio.samples import Audio
from uttprep.jobs.task import Job, Result
from uttprep.quality.columns import UtteranceColumns
from uttprep.stage.output import StageOutput
from uttprep.stage.recordings import (
    Recording,
    UtteranceSegment,
    create_recording_tasks,
    process_segments,
)

_MIN_JOB_WEIGHT = 100_000.0  # in seconds of audio, of which only the headers are read


def measure_audio(
    columns: UtteranceColumns, output: StageOutput, fingerprints: dict[str, str] | None
) -> dict[str, str]:
    """Complete `columns` and `fingerprints`, and return the error of each unreadable utterance."""
    is_missing, errors = np.isnan(columns.seconds), dict[str, str]()
    if fingerprints is not None:
        is_missing |= [utt not in fingerprints for utt in columns.ids]
    if not columns.data.has_file("wav.scp") or not is_missing.any():
        return errors
    skip = set(columns.select_ids(~is_missing))
    tasks = create_recording_tasks(columns.data, output, lambda _: None, skip)
    decodes = fingerprints is not None
    weight = _MIN_JOB_WEIGHT / 20 if decodes else _MIN_JOB_WEIGHT
    for result in output.run_jobs(measure_recordings, decodes, tasks, min_job_weight=weight):
        errors.update(result.rows["errors"])
        for utt, value in result.rows["headers"].items():
            if (index := columns.index_by_id.get(utt)) is not None:
                frame_count, rate = map(int, (fields := value.split())[:2])
                if fingerprints is not None:
                    fingerprints.setdefault(utt, fields[2])
                if not np.isnan(columns.seconds[index]):
                    continue
                columns.seconds[index] = frame_count / rate
                if np.isnan(columns.source_rates[index]):
                    columns.source_seconds[index] = frame_count / rate
                    columns.source_rates[index] = rate
    output.seconds_read = None
    return errors


def measure_recordings(job: Job[bool], recordings: Iterable[Recording[None]]) -> Iterator[Result]:
    def format_row(audio: Audio, _: UtteranceSegment[None], start: int, stop: int) -> str:
        fingerprint = compute_fingerprint(audio, start, stop) if job.settings else ""
        return f"{stop - start} {audio.rate} {fingerprint}"

    for recording in recordings:
        headers, errors = process_segments(recording, format_row)
        # Errors are rows, because only some filters require a duration.
        yield Result({"headers": headers, "errors": errors})
