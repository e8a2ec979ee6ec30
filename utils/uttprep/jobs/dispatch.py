"""Distribute tasks among jobs, and run only those that have no cached result."""

import hashlib
import os
import shutil
import sys
import tempfile
from array import array
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from itertools import accumulate, compress, islice, pairwise
from pathlib import Path
from typing import Any

from uttprep.errors import DataError, format_count, format_truncated_list
from uttprep.jobs.results import merge_results, read_result_lines, reuse_results
from uttprep.jobs.task import Job, Task, Worker, encode_json
from uttprep.jobs.worker import build_job_argv, run_batches
from uttprep.jobs.workspace import Workspace
from uttprep.options import JobOptions
from uttprep.program import log


def run_tasks[Settings, Arguments](
    worker: Worker[Settings, Arguments],
    settings: Settings,
    tasks: Iterable[Task[Arguments]],
    workspace: Workspace,
    options: JobOptions,
    min_job_weight: float,
    cache_salt: str,
    prepare: Callable[[], None],
) -> None:
    """Leave the result of each task, in order, in the staging directory."""
    job = Job(settings, workspace.staging_directory, workspace.destination, "")
    common = encode_json([cache_salt, worker.__name__, settings, workspace.destination])
    with tempfile.TemporaryDirectory("", "jobs-", workspace.root, True) as name:
        job_directory = Path(name)
        keys, weights = _write_tasks(job_directory / "all.tasks", tasks, common)
        is_pending = _reuse_cached_results(workspace, keys)
        if pending_weights := array("d", compress(weights, is_pending)):
            prepare()
            if reused_count := len(keys) - len(pending_weights):
                log.info(f"reusing {reused_count:,} of {format_count(len(keys), 'task')}")
            job_count = _choose_job_count(options, pending_weights, weights, min_job_weight)
            job_sizes = partition_tasks(pending_weights, job_count)
            with (job_directory / "all.tasks").open("rb") as file:
                lines = compress(file, is_pending)
                _run_jobs(worker, job, lines, job_sizes, job_directory, options.cmd)
    merge_results(workspace.staging_directory, keys)


def _write_tasks(
    path: Path, tasks: Iterable[Task[Any]], common: bytes
) -> tuple[list[bytes], array[float]]:
    """Spool the tasks to `path`, so that memory holds only their keys and weights."""
    keys, weights = [], array("d")
    common_hash = hashlib.sha256(common)
    with path.open("wb") as file:
        for arguments, weight, stamp in tasks:
            encoded = encode_json(arguments)
            task_hash = common_hash.copy()
            task_hash.update(encoded + stamp.encode())
            keys.append(key := task_hash.hexdigest()[:32].encode())
            weights.append(weight)
            file.write(b"%b\t%b\n" % (key, encoded))
    return keys, weights


def _reuse_cached_results(workspace: Workspace, keys: list[bytes]) -> list[bool]:
    """Whether each task still has to run."""
    staging_directory, pending_keys = workspace.staging_directory, set(keys)
    reuse_results(workspace.destination, staging_directory, pending_keys, workspace.edited_files)
    for attempt in workspace.list_previous_attempts():
        reuse_results(attempt, staging_directory, pending_keys, ())
        shutil.rmtree(attempt, ignore_errors=True)
    return list(map(pending_keys.__contains__, keys))


def _choose_job_count(
    options: JobOptions, pending: array[float], weights: array[float], min_job_weight: float
) -> int:
    if options.cmd.strip() not in ("local", ""):
        from uttprep.jobs.runners import limit_job_count

        # Queue only the missing jobs, at their original size.
        missing_count = round((options.nj or 1) * sum(pending) / (sum(weights) or 1))
        return limit_job_count(options.cmd, max(1, missing_count))
    core_count = os.process_cpu_count() or 1
    return options.nj or max(1, min(core_count, int(sum(pending) / min_job_weight)))


def partition_tasks(weights: Sequence[float], job_count: int) -> list[int]:
    """The task count of each job. Jobs take consecutive tasks, of nearly equal total weight."""
    job_count = min(job_count, len(weights))
    totals = array("d", accumulate(weights, initial=0.0))
    boundaries = [0]
    for remaining_jobs in range(job_count, 1, -1):
        start = boundaries[-1]
        target = totals[start] + (totals[-1] - totals[start]) / remaining_jobs
        stop = start + 1
        while stop <= len(weights) - remaining_jobs and totals[stop] + weights[stop] / 2 < target:
            stop += 1
        boundaries.append(stop)
    return [stop - start for start, stop in pairwise([*boundaries, len(weights)])]


def _run_jobs(
    worker: Worker[Any, Any],
    job: Job[Any],
    lines: Iterator[bytes],
    job_sizes: list[int],
    job_directory: Path,
    cmd: str,
) -> None:
    with _show_progress(sum(job_sizes)) as set_progress:
        if len(job_sizes) == 1 and cmd == "local":
            for task_count in run_batches(worker, encode_json(job), lines):
                set_progress(task_count)
            return

        from uttprep.jobs.runners import run_job_array

        (job_directory / "job.json").write_bytes(encode_json(job))
        unfinished = {}
        for number, size in enumerate(job_sizes, 1):
            with (job_directory / f"{number}.tasks").open("wb") as file:
                file.writelines(islice(lines, size - 1))
                file.write(last_line := next(lines))
            unfinished[last_line.partition(b"\t")[0]] = number
        argv = build_job_argv(worker, job_directory)
        outputs = run_job_array(cmd, argv, job_directory, len(job_sizes), set_progress)

    for key, _ in read_result_lines(job.staging_directory):
        unfinished.pop(key, None)
    if failures := [
        f"job {number}: " + (outputs[number] or "no log was written").replace("\n", "\n    ")
        for number in unfinished.values()
    ]:
        raise DataError(
            f"{format_count(len(failures), 'job')} failed:\n{format_truncated_list(failures, 3)}\n"
            "Completed jobs are cached: run the same command again to resume."
        )


@contextmanager
def _show_progress(total: int) -> Iterator[Callable[[int], object]]:
    if not sys.stderr.isatty():
        yield lambda _: None
        return
    from tqdm import tqdm

    with tqdm(total=total, unit="task", leave=False, delay=0.5) as bar:
        yield lambda task_count: bar.update(max(0, task_count - bar.n))
