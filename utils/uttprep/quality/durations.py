"""Read durations and sample rates from audio headers, where no table has them."""

from collections.abc import Iterable, Iterator

import numpy as np

from uttprep.jobs.task import Job, Result
from uttprep.quality.columns import UtteranceColumns
from uttprep.stage.output import StageOutput
from uttprep.stage.recordings import Recording, create_recording_tasks, process_segments

_MIN_JOB_WEIGHT = 100_000.0  # in seconds of audio, of which only the headers are read


def fill_missing_durations(columns: UtteranceColumns, output: StageOutput) -> dict[str, str]:
    """Complete `columns`, and return the error message of each unreadable utterance."""
    is_missing, errors = np.isnan(columns.seconds), dict[str, str]()
    if not columns.data.has_file("wav.scp") or not is_missing.any():
        return errors
    skip = set(columns.select_ids(~is_missing))
    tasks = create_recording_tasks(columns.data, output, lambda _: None, skip)
    for result in output.run_jobs(read_headers, None, tasks, min_job_weight=_MIN_JOB_WEIGHT):
        errors.update(result.rows["errors"])
        for utt, value in result.rows["headers"].items():
            if (index := columns.index_by_id.get(utt)) is not None:
                frame_count, rate = map(int, value.split())
                columns.seconds[index] = frame_count / rate
                if np.isnan(columns.source_rates[index]):
                    columns.source_seconds[index] = frame_count / rate
                    columns.source_rates[index] = rate
    output.seconds_read = None
    return errors


def read_headers(job: Job[None], recordings: Iterable[Recording[None]]) -> Iterator[Result]:
    for recording in recordings:
        headers, errors = process_segments(
            recording, lambda audio, _, start, stop: f"{stop - start} {audio.rate}"
        )
        # Errors are rows, because only some filters require a duration.
        yield Result({"headers": headers, "errors": errors})
