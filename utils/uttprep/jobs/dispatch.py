"""Distribute tasks among jobs, and run only those that have no cached result."""

import hashlib
import json
import logging
import os
import shutil
import sys
import tempfile
from array import array
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from itertools import accumulate, compress, count, islice, pairwise
from pathlib import Path
from typing import Any, NamedTuple

from uttprep.errors import DataError, format_count, format_truncated_list
from uttprep.jobs.results import merge_results, read_result_lines, reuse_results
from uttprep.jobs.task import Task, Worker, encode_json
from uttprep.jobs.worker import JobPlan, run_batches

log = logging.getLogger(__name__)


class BuildDirectories(NamedTuple):
    staging_directory: Path
    destination: Path
    """The published path of `staging_directory`; a previous version may exist there."""
    edited_files: Collection[str]
    """The files of `destination` that a user modified, which invalidates their tasks."""
    previous_attempts: Sequence[Path]
    """The staging directories of interrupted runs."""


class Parallelism(NamedTuple):
    job_count: int | None
    """None selects as many local jobs as there are cores and work for."""
    cmd: str
    min_job_weight: float


def run_tasks[Settings, Arguments](
    worker: Worker[Settings, Arguments],
    settings: Settings,
    tasks: Iterable[Task[Arguments]],
    directories: BuildDirectories,
    parallelism: Parallelism,
    cache_salt: str,
    prepare: Callable[[], None],
) -> None:
    """Leave the result of each task, in order, in the staging directory."""
    staging_directory, destination = directories[:2]
    path = Path(worker.__code__.co_filename).absolute()
    module_name = path.stem if worker.__module__ == "__main__" else worker.__module__
    plan = JobPlan(
        str(path.parents[module_name.count(".") + (path.stem == "__init__")]),
        module_name,
        worker.__name__,
        encode_json(settings).decode(),
        str(staging_directory),
        str(destination),
        os.getcwd(),
    )
    common = json.dumps([cache_salt, plan.function_name, plan.settings, plan.destination])
    with tempfile.TemporaryDirectory("", "jobs-", staging_directory.parent, True) as name:
        job_directory = Path(name)
        keys, weights = _write_tasks(job_directory / "all.tasks", tasks, common)
        is_pending = _reuse_cached_results(directories, keys)
        if pending_weights := array("d", compress(weights, is_pending)):
            prepare()
            if reused_count := len(keys) - len(pending_weights):
                log.info(f"reusing {reused_count:,} of {format_count(len(keys), 'task')}")
            job_count = _choose_job_count(parallelism, sum(pending_weights), sum(weights))
            job_sizes = partition_tasks(pending_weights, job_count)
            with (job_directory / "all.tasks").open("rb") as file:
                lines = compress(file, is_pending)
                _run_jobs(worker, plan, lines, job_sizes, job_directory, parallelism.cmd)
    merge_results(staging_directory, keys)


def _write_tasks(
    path: Path, tasks: Iterable[Task[Any]], common: str
) -> tuple[list[bytes], array[float]]:
    """Spool the tasks to `path`, so that memory holds only their keys and weights."""
    keys, weights = [], array("d")
    common_hash = hashlib.sha256(common.encode())
    with path.open("wb") as file:
        for arguments, weight, stamp in tasks:
            encoded = encode_json(arguments)
            task_hash = common_hash.copy()
            task_hash.update(encoded + stamp.encode())
            keys.append(key := task_hash.hexdigest()[:32].encode())
            weights.append(weight)
            file.write(b"%b\t%b\n" % (key, encoded))
    return keys, weights


def _reuse_cached_results(directories: BuildDirectories, keys: list[bytes]) -> list[bool]:
    """Whether each task still has to run."""
    staging_directory, destination, edited_files, previous_attempts = directories
    pending_keys = set(keys)
    reuse_results(destination, staging_directory, pending_keys, edited_files)
    for attempt in previous_attempts:
        reuse_results(attempt, staging_directory, pending_keys, ())
        shutil.rmtree(attempt, ignore_errors=True)
    return list(map(pending_keys.__contains__, keys))


def _choose_job_count(parallelism: Parallelism, pending_weight: float, total_weight: float) -> int:
    job_count, cmd, min_job_weight = parallelism
    if cmd.strip() not in ("local", ""):
        from uttprep.jobs.runners import limit_job_count

        # Queue only the missing jobs, at their original size.
        missing_count = round((job_count or 1) * pending_weight / (total_weight or 1))
        return limit_job_count(cmd, max(1, missing_count))
    core_count = os.process_cpu_count() or 1
    return job_count or max(1, min(core_count, int(pending_weight / min_job_weight)))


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
    plan: JobPlan,
    lines: Iterator[bytes],
    job_sizes: list[int],
    job_directory: Path,
    cmd: str,
) -> None:
    with _show_progress(sum(job_sizes)) as set_progress:
        if len(job_sizes) == 1 and cmd == "local":
            counter = count(1)
            run_batches(worker, plan, lines, lambda: set_progress(next(counter)))
            return

        from uttprep.jobs.runners import run_job_array

        (job_directory / "plan.json").write_text(json.dumps(plan))
        unfinished = {}
        for number, size in enumerate(job_sizes, 1):
            with (job_directory / f"{number}.tasks").open("wb") as file:
                file.writelines(islice(lines, size - 1))
                file.write(last_line := next(lines))
            unfinished[last_line.partition(b"\t")[0]] = number
        outputs = run_job_array(
            cmd, job_directory, len(job_sizes), lambda: set_progress(_read_progress(job_directory))
        )

    for key, _ in read_result_lines(Path(plan.staging_directory)):
        unfinished.pop(key, None)
    if failures := [
        f"job {number}: " + (outputs[number] or "no log was written").replace("\n", "\n    ")
        for number in unfinished.values()
    ]:
        raise DataError(
            f"{format_count(len(failures), 'job')} failed:\n{format_truncated_list(failures, 3)}\n"
            "Completed jobs are cached: run the same command again to resume."
        )


def _read_progress(job_directory: Path) -> int:
    task_count = 0
    for path in job_directory.glob("*.progress") if sys.stderr.isatty() else ():
        with suppress(ValueError, OSError):  # The job may be writing the file.
            task_count += int(path.read_text())
    return task_count


@contextmanager
def _show_progress(total: int) -> Iterator[Callable[[int], object]]:
    if not sys.stderr.isatty():
        yield lambda _: None
        return
    from tqdm import tqdm

    with tqdm(total=total, unit="task", leave=False, delay=0.5) as bar:
        yield lambda task_count: bar.update(max(0, task_count - bar.n))
