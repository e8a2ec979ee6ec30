"""The directory that a stage is building."""

from collections.abc import Callable, Iterable, Mapping
from contextlib import ExitStack

from uttprep.audio.channels import Channel
from uttprep.datadir.schema import Aspect, get_spec
from uttprep.datadir.size import Size
from uttprep.datadir.table import format_rows, write_lines, write_table
from uttprep.errors import DataError, format_count, format_truncated_list
from uttprep.jobs.dispatch import run_tasks
from uttprep.jobs.results import StoredResults
from uttprep.jobs.task import Result, Task, Worker
from uttprep.jobs.workspace import Workspace
from uttprep.stage.inputs import StageInputs

# Seconds of audio whose processing repays the start-up of another process.
_MIN_JOB_WEIGHT = 5000.0


class StageOutput:
    """A stage writes the files that it changes here, and `run_stage` carries the rest of SRC."""

    def __init__(self, workspace: Workspace, inputs: StageInputs, code_digest: str) -> None:
        self.staging_directory = workspace.staging_directory
        """Where files are written until DST is published."""
        self.destination = workspace.destination
        """The absolute path of DST."""
        self.execution = inputs.execution
        self.channel: Channel | None = inputs.options.get("channel")
        """The --channel of the stage, which `create_recording_tasks` applies."""
        self.dropped: dict[str, str] = {}
        self.omitted: dict[str, str] = {}
        self.seconds_read: float | None = None
        self.size_in: Size | None = None
        """Set by a stage that has already counted, to avoid reading the tables again."""
        self.size_out: Size | None = None
        self.verbatim = False
        """Set by a stage that copies tables unparsed, so that no speaker table is generated."""
        self.failed: dict[str, str] = {}
        self._workspace = workspace
        self._code_digest = code_digest
        self._inputs = inputs

    def write_table(self, name: str, rows: Mapping[str, str] | Iterable[tuple[str, str]]) -> None:
        """A mapping is sorted; pairs are streamed, and must be in key order."""
        if isinstance(rows, Mapping):
            write_table(self.staging_directory / name, rows)
        else:
            write_lines(self.staging_directory / name, format_rows(rows))

    def omit_files(self, names: Iterable[str], reason: str) -> None:
        """Do not carry the files of SRC that this stage makes stale."""
        self.omitted.update(dict.fromkeys(names, reason))

    def omit_derived_files(self, changed: Aspect, reason: str) -> None:
        """Omit the files of SRC that derive from `changed`, unless this stage writes them."""
        names = self._inputs.file_digests
        self.omit_files((name for name in names if get_spec(name).derives_from & changed), reason)

    def drop_utterance(self, utterance_id: str, reason: str) -> None:
        """List an utterance in `dropped` and filter it from carried files. Write no row for it."""
        self.dropped[utterance_id] = " ".join(reason.split())

    def fail_utterance(self, utterance_id: str, cause: str) -> None:
        """Report an error that stops the stage, or drops the utterance under `--on-error skip`."""
        self.failed[utterance_id] = cause
        if self.execution.on_error == "skip":
            self.drop_utterance(utterance_id, cause)

    def raise_if_failed(self) -> None:
        if self.failed and self.execution.on_error != "skip":
            causes = [f"{key}: {cause}" for key, cause in sorted(self.failed.items())]
            raise DataError(
                f"{format_count(len(causes), 'bad utterance')}:\n"
                f"{format_truncated_list(causes, 20)}\n"
                "Correct the cause and run again, or add --on-error skip to list bad utterances "
                "in `dropped` and continue."
            )

    def run_jobs[Settings, Arguments](
        self,
        worker: Worker[Settings, Arguments],
        settings: Settings,
        tasks: Iterable[Task[Arguments]],
        prepare: Callable[[], None] = lambda: None,
        *,
        min_job_weight: float = _MIN_JOB_WEIGHT,
    ) -> StoredResults:
        """Run the tasks that have no cached result, under `--nj` and `--cmd`. Call it only once.

        `prepare` runs before the first job, and not at all if every result is cached. Tasks depend
        on the content of each option file whose name is a field of `settings`. Without `--nj`,
        there is one job for each `min_job_weight` of the tasks, up to the number of cores.
        """
        fields = settings if isinstance(settings, Mapping) else getattr(settings, "_fields", ())
        digests = self._inputs.option_file_digests
        salt = " ".join([self._code_digest, *(digests[name] for name in digests if name in fields)])
        run_tasks(
            worker, settings, tasks, self._workspace, self.execution, min_job_weight, salt, prepare
        )
        results, seconds = StoredResults(self.staging_directory), 0.0
        for result in results:
            seconds += result.seconds
            for utterance_id, cause in result.errors.items():
                self.fail_utterance(utterance_id, cause)
        self.raise_if_failed()
        self.seconds_read = seconds or None
        return results

    def write_results(self, results: Iterable[Result], names: Iterable[str]) -> dict[str, int]:
        """Write each named table, even if it has no rows, and return the row count of each."""
        row_counts = dict.fromkeys(names, 0)
        last_keys, unsorted = dict.fromkeys(row_counts, ""), set()
        with ExitStack() as stack:
            files = {
                name: stack.enter_context((self.staging_directory / name).open("wb"))
                for name in row_counts
            }
            for result in results:
                for name in result.rows.keys() & files.keys():
                    for key, value in result.rows[name].items():
                        files[name].write((f"{key} {value}\n" if value else f"{key}\n").encode())
                        if key <= last_keys[name]:
                            unsorted.add(name)
                        last_keys[name] = key
                    row_counts[name] += len(result.rows[name])
        for name in unsorted:
            path = self.staging_directory / name
            with path.open("rb") as file:
                lines = {line.split(None, 1)[0]: line for line in file}
            with path.open("wb") as sorted_file:
                sorted_file.writelines(map(lines.__getitem__, sorted(lines)))
            row_counts[name] = len(lines)
        return row_counts
