"""A minimal stage for testing `run_stage` and the job mechanism.

It writes each transcript in upper case, to `text` and to a file of its own. $TRACE_DIRECTORY is
where each task logs a line, and where a file `UTT.fail`, `UTT.crash` or `UTT.hang` injects that
fault into the task.
"""

import os
import subprocess
import sys
import time
from collections.abc import Iterable
from pathlib import Path
from typing import Annotated, NamedTuple

from uttprep.cli.script import command
from uttprep.datadir.directory import DataDir
from uttprep.jobs.task import Job, Result, Task
from uttprep.options import Destination, File, JobOptions, Source
from uttprep.stage.runner import run_stage


class UppercaseOptions(JobOptions):
    suffix: Annotated[File | None, "text to append to each transcript"] = None


class JobSettings(NamedTuple):
    suffix: Path | None
    trace_directory: Path
    """Not read from the environment in the job, since slurm.pl exports only PATH."""


class Transcript(NamedTuple):
    utterance_id: str
    text: str


def convert_transcripts(job: Job[JobSettings], transcripts: Iterable[Transcript]):
    trace_directory = job.settings.trace_directory
    suffix = job.settings.suffix.read_text() if job.settings.suffix else ""
    (job.staging_directory / "files").mkdir(exist_ok=True)
    for key, text in transcripts:
        with (trace_directory / "tasks").open("a") as file:
            file.write(f"{key} {os.getpid()} {os.environ.get('SLURM_ARRAY_TASK_ID', '-')}\n")
        if (trace_directory / f"{key}.crash").exists():
            sys.exit(f"injected crash in {key}")
        while (trace_directory / f"{key}.hang").exists():
            time.sleep(0.05)
        if (trace_directory / f"{key}.fail").exists():
            yield Result(errors={key: "injected error"})
            continue
        (job.staging_directory / "files" / key).write_text(text.upper() + suffix)
        yield Result({"text": {key: text.upper() + suffix}}, files=[f"files/{key}"])


@command(UppercaseOptions)
def uppercase_text(src: Source, dst: Destination, options: UppercaseOptions):
    source = DataDir(src, needs=["text"])

    def build_output(output):
        tasks = (Task(Transcript(*row), len(row[1])) for row in source.text.items())
        settings = JobSettings(options.suffix, Path(os.environ["TRACE_DIRECTORY"]))
        output.write_results(output.run_jobs(convert_transcripts, settings, tasks), ["text"])
        output.omit_files(["feats.scp"], "stale")

    run_stage("uppercase_text", options, dst, build_output, source)


class StageRunner:
    """Runs the stage from `directory/src` to `directory/dst`."""

    def __init__(self, directory):
        self.directory, self.src, self.dst = directory, directory / "src", directory / "dst"
        self.script = Path(__file__)
        self.trace = directory / "trace"
        self.trace.mkdir(parents=True)
        self.src.mkdir()
        (self.src / "text").write_text("".join(f"u{index} line {index}\n" for index in range(8)))

    def start_process(self, *options, **popen_options):
        (self.trace / "tasks").write_text("")
        return subprocess.Popen(
            [sys.executable, self.script, *map(str, options), self.src, self.dst],
            env=os.environ | {"TRACE_DIRECTORY": str(self.trace)},
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
            **popen_options,
        )

    def __call__(self, *options, status=0, **popen_options):
        process = self.start_process(*options, **popen_options)
        output = process.communicate()[0]
        assert process.returncode == status, output
        assert "Traceback" not in output, output
        return output

    def list_executed_tasks(self):
        """The process id and the Slurm array index of each task of the last run."""
        rows = map(str.split, (self.trace / "tasks").read_text().splitlines())
        return {key: (int(pid), array_index) for key, pid, array_index in rows}


if __name__ == "__main__":
    sys.exit(uppercase_text.main())
