"""Start an array of jobs and wait for it: locally, through a Kaldi runner, or through sbatch."""

import os
import re
import shlex
import shutil
import signal
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from uttprep.errors import DataError, UsageError

_POLL_SECONDS = 0.2
_TERMINATION_TIMEOUT_SECONDS = 5
_MAX_LOG_LINES = 8
# Kaldi's runners put paths into shell code unquoted, and replace every JOB in them.
_RUNNER_SAFE_PATH = re.compile(r"(?!.*JOB)[\w./+-]+", re.ASCII)


def parse_cmd(cmd: str) -> list[str]:
    """The argument vector of `--cmd`; empty for local processes."""
    try:
        argv = shlex.split(cmd.replace("\N{NO-BREAK SPACE}", " "))
    except ValueError as error:
        raise UsageError(f"--cmd {cmd!r}: {error}") from None
    if argv in ([], ["local"]):
        return []
    if not shutil.which(argv[0]):
        raise UsageError(
            f"--cmd: {argv[0]} is not an executable. Specify local, sbatch, or the path of a "
            "Kaldi runner such as utils/run.pl."
        )
    return argv


def limit_job_count(cmd: str, job_count: int) -> int:
    """Slurm rejects an array with an index of MaxArraySize or more."""
    runner = Path(parse_cmd(cmd)[0]).name
    if job_count > 1 and runner in ("sbatch", "slurm.pl") and shutil.which("scontrol"):
        config = subprocess.run(["scontrol", "show", "config"], capture_output=True, check=False)
        if match := re.search(rb"MaxArraySize\s*=\s*(\d+)", config.stdout):
            return max(1, min(job_count, int(match[1]) - 1))
    return job_count


def run_job_array(
    cmd: str, argv: list[str], directory: Path, job_count: int, on_poll: Callable[[int], object]
) -> dict[int, str]:
    """Run `argv NUMBER` for 1 to `job_count`, and return the end of each job's log."""

    def wait_for_process(process: subprocess.Popen[bytes]) -> None:
        while process.poll() is None:
            with suppress(subprocess.TimeoutExpired):
                process.wait(_POLL_SECONDS)
            on_poll(_read_progress(directory))

    numbers = range(1, job_count + 1)
    if runner_argv := parse_cmd(cmd):
        return _submit_jobs(runner_argv, argv, directory, numbers, wait_for_process)
    log_paths = {number: directory / f"{number}.log" for number in numbers}
    with ExitStack() as stack:
        processes = {
            number: stack.enter_context(_start_process([*argv, str(number)], log_path))
            for number, log_path in log_paths.items()
        }
        for process in processes.values():
            wait_for_process(process)
    return {
        number: _describe_signal(process.returncode) or _read_log_tail(log_paths[number])
        for number, process in processes.items()
    }


def _read_progress(job_directory: Path) -> int:
    """The number of completed tasks."""
    task_count = 0
    for path in job_directory.glob("*.progress") if sys.stderr.isatty() else ():
        with suppress(ValueError, OSError):  # The job may be writing the file.
            task_count += int(path.read_text())
    return task_count


def _submit_jobs(
    runner_argv: list[str],
    worker_argv: list[str],
    job_directory: Path,
    numbers: range,
    wait_for_process: Callable[[subprocess.Popen[bytes]], None],
) -> dict[int, str]:
    with _create_runner_directory(job_directory) as (directory, working_directory):
        name = directory.name.lstrip(".")
        script = directory / "job.sh"
        script.write_bytes(os.fsencode(_format_job_script(worker_argv)))
        if Path(runner_argv[0]).name == "sbatch":
            # The last --array wins, so it must repeat the user's limit on concurrent jobs.
            limit = re.search(r" (?:--array[= ]|-a ?)\S*(%\d+)", " ".join(runner_argv))
            array = f"--array=1-{len(numbers)}{limit[1] if limit else ''}"
            argv = [*runner_argv, "--wait", array, f"--job-name={name}.sh"]
            argv += [f"--output={directory}/{name}.%a.log", str(script)]
        else:
            argv = [*runner_argv, f"JOB=1:{len(numbers)}", f"{directory}/{name}.JOB.log"]
            argv += ["bash", str(script), "JOB"]
            (directory / "q").mkdir()  # slurm.pl and queue.pl sleep for 5 s after creating it.
        try:
            with _start_process(argv, directory / "runner.log", working_directory) as process:
                wait_for_process(process)
        except KeyboardInterrupt:
            _cancel_jobs(runner_argv[0], f"{name}.sh")
            raise
        # A job with no log never started, and only the runner's log has the cause.
        runner_output = _read_log_tail(directory / "runner.log")
        return {
            number: _read_log_tail(directory / f"{name}.{number}.log") or runner_output
            for number in numbers
        }


def _format_job_script(worker_argv: list[str]) -> str:
    """Absolute paths to the interpreter and the package make an active environment unnecessary."""
    package_root = shlex.quote(str(Path(__file__).parents[2]))
    return (
        "#!/usr/bin/env bash\n"
        f"export PYTHONPATH={package_root}${{PYTHONPATH:+:$PYTHONPATH}}\n"
        f'exec {shlex.join(worker_argv)} "${{1:-$SLURM_ARRAY_TASK_ID}}"\n'
    )


@contextmanager
def _create_runner_directory(job_directory: Path) -> Iterator[tuple[Path, Path]]:
    """A shared directory for a runner's logs, and the working directory for the runner."""
    from platformdirs import user_cache_path

    working_directory = Path.cwd()
    for base in (job_directory, working_directory, user_cache_path("uttprep")):
        with suppress(OSError):
            base.mkdir(parents=True, exist_ok=True)
        if _RUNNER_SAFE_PATH.fullmatch(str(base)) and os.access(base, os.W_OK):
            break
    else:
        raise DataError(
            "job runners require a shared directory with no space, quote or JOB in its path. "
            "Set XDG_CACHE_HOME to one."
        )
    with tempfile.TemporaryDirectory("", ".uttprep-", base, ignore_cleanup_errors=True) as name:
        if not _RUNNER_SAFE_PATH.fullmatch(str(working_directory)):
            # The runner still has to find ./path.sh, conf/ and itself.
            (working_directory := Path(name, "recipe")).mkdir()
            for entry in Path.cwd().iterdir():
                (working_directory / entry.name).symlink_to(entry)
        yield Path(name), working_directory


@contextmanager
def _start_process(
    argv: list[str], log_path: Path, cwd: Path | None = None
) -> Iterator[subprocess.Popen[bytes]]:
    """A process whose group is terminated if it is still running when the block exits."""
    argv = [os.path.abspath(shutil.which(argv[0]) or argv[0]), *argv[1:]]
    with log_path.open("wb") as output:
        process = subprocess.Popen(
            argv, stdin=subprocess.DEVNULL, stdout=output, stderr=output, cwd=cwd, process_group=0
        )
    try:
        yield process
    finally:
        for signal_number in (signal.SIGTERM, signal.SIGKILL):
            if process.poll() is None:
                os.killpg(process.pid, signal_number)
                with suppress(subprocess.TimeoutExpired):
                    process.wait(_TERMINATION_TIMEOUT_SECONDS)


def _cancel_jobs(runner: str, name: str) -> None:
    """Dequeue the jobs. Under any other scheduler they exit when their directory is removed."""
    argv = ["qdel", name] if Path(runner).name == "queue.pl" else ["scancel", f"--name={name}"]
    if Path(runner).name != "run.pl" and shutil.which(argv[0]):
        subprocess.run(argv, stdout=subprocess.DEVNULL, check=False)


def _describe_signal(return_code: int) -> str:
    if return_code >= 0:
        return ""
    hint = " (out of memory?)" if -return_code == signal.SIGKILL else ""
    return f"killed by {signal.Signals(-return_code).name}{hint}"


def _read_log_tail(path: Path) -> str:
    """The last lines of a log. A Kaldi runner's comments appear only if there is nothing else."""
    if not path.exists():
        return ""
    lines = path.read_text("utf-8", "replace").splitlines()
    output = [line for line in lines if line.strip() and not line.startswith("#")]
    return "\n".join(output[-_MAX_LOG_LINES:] or lines[-1:])
