"""One job, which runs as the command line of `build_job_argv` followed by its NUMBER.

The job directory contains `job.json` and, for each job, `NUMBER.tasks`, whose lines are a task key,
a tab and the arguments as JSON.
"""

import hashlib
import os
import sys
import threading
import time
from collections.abc import Iterable, Iterator
from contextlib import suppress
from importlib import import_module
from itertools import batched, count
from pathlib import Path
from typing import Any

from uttprep.filesystem.atomic import sync_file_system
from uttprep.jobs.results import METADATA_DIRECTORY, encode_result, write_result_lines
from uttprep.jobs.task import Worker, create_decoders

# Results are saved after each batch, which bounds the work lost to a kill and the size of an ark.
TASKS_PER_BATCH = 5000
_POLL_SECONDS = 0.5


def build_job_argv(worker: Worker[Any, Any], job_directory: Path) -> list[str]:
    path = Path(worker.__code__.co_filename).absolute()
    module_name = path.stem if worker.__module__ == "__main__" else worker.__module__
    import_root = path.parents[module_name.count(".") + (path.stem == "__init__")]
    arguments = [os.getcwd(), str(import_root), module_name, worker.__name__, str(job_directory)]
    return [sys.executable, "-P", "-m", __name__, *arguments]


def run_batches(worker: Worker[Any, Any], job_json: bytes, lines: Iterable[bytes]) -> Iterator[int]:
    """Run the tasks of `lines` and save their results. Yields the count of completed tasks."""
    decode_job, decode_arguments = create_decoders(worker)
    job = decode_job(job_json)
    directory, task_counter = job.staging_directory, count(1)
    for batch in batched((line.split(b"\t") for line in lines), TASKS_PER_BATCH, strict=False):
        keys, arguments = zip(*batch, strict=True)
        name = hashlib.sha256(b"".join(keys)).hexdigest()[:16]
        if (directory / METADATA_DIRECTORY / f"{name}.results").exists():
            continue  # A scheduler requeued this job.
        results = []
        for result in worker(job._replace(name=name), map(decode_arguments, arguments)):
            results.append(result)
            yield next(task_counter)
        if any(result.files for result in results):
            sync_file_system(directory)
        encoded = (encode_result(*pair, directory) for pair in zip(keys, results, strict=True))
        write_result_lines(directory, f"{name}.results", encoded)


def _run_job() -> None:
    working_directory, import_root, module_name, function_name, directory, number = sys.argv[1:]
    os.chdir(working_directory)  # wav.scp may contain relative paths.
    task_count = 0

    def report_progress(parent_pid: int) -> None:
        # Without its parent or its directory, the job is an orphan and must exit.
        while os.getppid() == parent_pid and os.path.exists(directory):
            with suppress(OSError):
                Path(directory, f"{number}.progress").write_text(str(task_count))
            time.sleep(_POLL_SECONDS)
        os._exit(1)

    threading.Thread(target=report_progress, args=[os.getppid()], daemon=True).start()
    if import_root not in sys.path:  # A user's own stage need not be installed.
        sys.path.insert(0, import_root)
    worker = getattr(import_module(module_name), function_name)
    with Path(directory, f"{number}.tasks").open("rb") as lines:
        job_json = Path(directory, "job.json").read_bytes()
        for completed_count in run_batches(worker, job_json, lines):
            task_count = completed_count


if __name__ == "__main__":
    from uttprep.program import run_reporting_errors

    for variable in ("UTTPREP_LOG", "UTTPREP_WARNINGS"):  # The stage reports a job's failure.
        os.environ.pop(variable, None)
    sys.exit(run_reporting_errors("job", _run_job))
