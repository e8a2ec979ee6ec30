"""One job: `python -m uttprep.jobs.worker JOB_DIRECTORY NUMBER`.

The directory contains `plan.json` and, for each job, `NUMBER.tasks`, whose lines are a task key, a
tab and the arguments as JSON.
"""

import hashlib
import json
import os
import sys
import threading
import time
from collections.abc import Callable, Iterable
from contextlib import suppress
from importlib import import_module
from itertools import batched
from pathlib import Path
from typing import Any, NamedTuple

from uttprep.filesystem.atomic import sync_file_system
from uttprep.jobs.results import METADATA_DIRECTORY, encode_result, write_result_lines
from uttprep.jobs.task import Job, Worker, create_decoders

# Results are saved after each batch, which bounds the work lost to a kill and the size of an ark.
TASKS_PER_BATCH = 5000
_POLL_SECONDS = 0.5


class JobPlan(NamedTuple):
    import_root: str
    module_name: str
    function_name: str
    settings: str
    """As JSON."""
    staging_directory: str
    destination: str
    working_directory: str


def run_batches(
    worker: Worker[Any, Any], plan: JobPlan, lines: Iterable[bytes], on_task: Callable[[], object]
) -> None:
    """Run the tasks of `lines`, and save the results beside the files that they wrote."""
    directory = Path(plan.staging_directory)
    decode_settings, decode_arguments = create_decoders(worker)
    settings = decode_settings(plan.settings)
    for batch in batched((line.split(b"\t") for line in lines), TASKS_PER_BATCH, strict=False):
        keys, arguments = zip(*batch, strict=True)
        name = hashlib.sha256(b"".join(keys)).hexdigest()[:16]
        if (directory / METADATA_DIRECTORY / f"{name}.results").exists():
            continue  # A scheduler requeued this job.
        job = Job(settings, directory, Path(plan.destination), name)
        results = []
        for result in worker(job, map(decode_arguments, arguments)):
            results.append(result)
            on_task()
        if any(result.files for result in results):
            sync_file_system(directory)
        encoded = (encode_result(*pair, directory) for pair in zip(keys, results, strict=True))
        write_result_lines(directory, f"{name}.results", encoded)


def _run_job(job_directory: Path, number: str) -> None:
    plan = JobPlan(*json.loads((job_directory / "plan.json").read_bytes()))
    os.chdir(plan.working_directory)  # wav.scp may contain relative paths.
    task_count = 0

    def count_task() -> None:
        nonlocal task_count
        task_count += 1

    def report_progress(parent_pid: int) -> None:
        # Without its parent or its directory, the job is an orphan and must exit.
        while os.getppid() == parent_pid and job_directory.exists():
            with suppress(OSError):
                (job_directory / f"{number}.progress").write_text(str(task_count))
            time.sleep(_POLL_SECONDS)
        os._exit(1)

    threading.Thread(target=report_progress, args=[os.getppid()], daemon=True).start()
    if plan.import_root not in sys.path:  # A user's own stage need not be installed.
        sys.path.insert(0, plan.import_root)
    worker = getattr(import_module(plan.module_name), plan.function_name)
    with (job_directory / f"{number}.tasks").open("rb") as lines:
        run_batches(worker, plan, lines, count_task)


if __name__ == "__main__":
    from uttprep.program import run_reporting_errors

    for variable in ("UTTPREP_LOG", "UTTPREP_WARNINGS"):  # The stage reports a job's failure.
        os.environ.pop(variable, None)
    sys.exit(run_reporting_errors("job", lambda: _run_job(Path(sys.argv[1]), sys.argv[2])))
