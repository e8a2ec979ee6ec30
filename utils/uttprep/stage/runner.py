"""Build DST from SRC: skip if nothing changed, else build, carry files and publish atomically."""

import logging
import os
import shutil
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from itertools import chain
from pathlib import Path

from uttprep.datadir.carry import carry_files, write_speaker_tables
from uttprep.datadir.directory import DataDir
from uttprep.datadir.schema import DROPPED_FILENAME
from uttprep.datadir.size import Size, measure_size
from uttprep.datadir.table import read_rows
from uttprep.errors import DataError, UsageError, format_truncated_list
from uttprep.filesystem.atomic import sync_file_system
from uttprep.jobs.results import METADATA_DIRECTORY
from uttprep.jobs.workspace import open_workspace
from uttprep.options import Options, PathArgument
from uttprep.program import log
from uttprep.stage import staleness
from uttprep.stage.audio_stamps import STAMPS_PATH, check_audio_stamps, write_audio_stamps
from uttprep.stage.edits import build_manifest, find_changes, preserve_edits, update_durations
from uttprep.stage.fingerprint import hash_code, list_entry_paths
from uttprep.stage.inputs import StageInputs
from uttprep.stage.output import StageOutput
from uttprep.stage.record import Record, read_record, write_record


def run_stage(
    command: str,
    options: Options | None,
    destination: PathArgument,
    build: Callable[[StageOutput], None],
    source: DataDir | None = None,
    *,
    reads_audio: bool = False,
    uses_intervals: bool = False,
    watch: Iterable[str | Path] = (),
    watched_sources: Sequence[DataDir] = (),
    carry: bool = True,
    parts: bool = False,
    log_name: PathArgument = "",
) -> DataDir:
    """Call `build` to create `destination`, unless that is up to date.

    The result depends on the files of `source`, on `options`, on the content of each option that is
    a `Path`, on the size and mtime of `watch` and of the files of `watched_sources`, and with
    `reads_audio` on those of the audio. With `uses_intervals`, a stale vad.scp is an error.
    With `parts`, `destination` contains data directories, which `build` writes and measures.
    `log_name` stands for `destination` in the log.
    """
    target, log_name = Path(destination).resolve(), log_name or destination
    sources = [source] if source else watched_sources
    for path in (each.path for each in sources):
        if path.resolve().is_relative_to(target):
            raise UsageError(f"DST {destination} would replace SRC {path}. Choose another DST.")
    watch = chain(watch, (each.path / n for each in watched_sources for n in each.list_files()))
    if os.path.ismount(target):
        raise UsageError(
            f"DST {destination} is a mount point, which cannot be replaced atomically. "
            "Choose a directory inside it."
        )
    inputs = StageInputs(command, options, target, source, reads_audio, watch)
    task_code = hash_code(build)
    # Output that was built before SRC had copies may lack tables that can now be refreshed.
    has_copies = source and (source.path / staleness.COPIES_DIRECTORY).exists()
    code = task_code if has_copies else f"{task_code}-"

    with open_workspace(target) as workspace:
        old = _read_replaceable_record(target, command)
        changes = find_changes(target, old) if old else None
        edited = changes.edited if changes else []
        is_complete = old and changes and not (changes.incomplete or old.has_errors)
        detector_inputs = _list_detector_inputs(old, inputs) if old else []
        is_current = old and is_complete and (old.inputs, old.code) == (inputs.digest, code)
        if old and is_current and not staleness.find_edits(DataDir(target), detector_inputs):
            update_durations(target, edited)
            note = f", keeping your edits to {', '.join(edited[:5])}" if edited else ""
            log.info(f"skipped, as {log_name} is up to date{note}: {_format_summary(old)}")
            for warning in old.warnings:
                log.warning(warning)
            workspace.discard_attempts()
            return DataDir(destination)
        if source and uses_intervals:
            check_audio_stamps(source, inputs.audio_stamps)
        if old and old.folders and source:
            _check_audio_outside(source, target)
        if old and (changed_options := inputs.describe_changed_options(old)):
            log.info(f"rebuilding {log_name}, as options changed: {changed_options}")

        staging_directory, workspace.edited_files = workspace.staging_directory, set(edited)
        (staging_directory / METADATA_DIRECTORY).mkdir(parents=True)
        adopted_names = [name for name in detector_inputs if name in edited]
        for index, each in enumerate(sources):
            (directory := workspace.root / f"source-{index}").mkdir()
            adopted = staleness.adopt_edits(each, target, adopted_names, directory)
            staleness.refresh_stale_tables(each, adopted, directory, uses_intervals)
        output = StageOutput(workspace, inputs, task_code)
        with _capture_warnings() as warnings:
            build(output)
        output.raise_if_failed()
        if source:
            _store_audio_stamps(source, output, inputs.audio_stamps, uses_intervals)
        if parts:
            sync_file_system(staging_directory)
        else:
            _complete_tables(source if carry else None, output)
        new = Record(
            command,
            inputs.options,
            inputs.option_paths,
            inputs.digest,
            *build_manifest(staging_directory),
            *_measure_sizes(source, output),
            0 if parts else (staging_directory / DROPPED_FILENAME).read_bytes().count(b"\n"),
            code,
            bool(output.failed),
            warnings,
        )
        staleness.store_table_copies(staging_directory, new.files, source)
        if old:
            new.files.update({name: old.files[name] for name in adopted_names})  # Still edits.
            is_upgrade = bool(edited) and old.code != code and inputs.matches_record(old)
            preserve_edits(workspace, old, new, inputs.execution.force, is_upgrade)
        write_record(staging_directory, new)
        workspace.publish_directory()
    log.info(f"{_format_summary(new)}; wrote {log_name}")
    return DataDir(destination)


def _list_detector_inputs(record: Record, inputs: StageInputs) -> list[str]:
    """The carried tables from which this stage computed vad.scp: it reads an edit of DST's too."""
    carried = [name for name in record.files if inputs.file_digests.get(name) == record.files[name]]
    return staleness.list_defining_tables(carried, record.files.keys() & {"vad.scp"} - set(carried))


def _store_audio_stamps(
    source: DataDir, output: StageOutput, stamps: list[str], uses_intervals: bool
) -> None:
    written = os.listdir(output.staging_directory)
    if stamps and "wav.scp" in written:
        return  # The stamps describe the audio of SRC, which DST may no longer reference.
    if stamps and "vad.scp" in written and not uses_intervals:
        write_audio_stamps(output.staging_directory, source, stamps)
    elif all(map(source.has_file, ["vad.scp", STAMPS_PATH])) and "vad.scp" not in output.omitted:
        shutil.copyfile(source.path / STAMPS_PATH, output.staging_directory / STAMPS_PATH)


@contextmanager
def _capture_warnings() -> Iterator[list[str]]:
    messages: list[str] = []

    class CapturingHandler(logging.Handler):
        def emit(self, record: logging.LogRecord) -> None:
            messages.append(record.getMessage())
            if not is_configured and logging.lastResort:  # Any handler disables this fallback.
                logging.lastResort.handle(record)

    handler = CapturingHandler(logging.WARNING)
    is_configured = log.hasHandlers()
    log.addHandler(handler)
    try:
        yield messages
    finally:
        log.removeHandler(handler)


def _read_replaceable_record(destination: Path, command: str) -> Record | None:
    record = read_record(destination)
    if not record and destination.exists() and (destination.is_file() or os.listdir(destination)):
        raise DataError(
            f"{destination} exists, and uttprep did not write it. "
            "Move it away, or choose another DST."
        )
    if record and record.folders and record.command != command:
        raise DataError(
            f"{destination} contains audio from {record.command}, which other data directories "
            "may reference. Choose another DST."
        )
    return record


def _check_audio_outside(source: DataDir, destination: Path) -> None:
    rows = read_rows(source.get_path("wav.scp")) if source.has_file("wav.scp") else ()
    parents = {os.path.dirname(path) for _, entry in rows for path in list_entry_paths(entry)}
    if any(Path(parent).resolve().is_relative_to(destination) for parent in parents if parent):
        raise DataError(f"the audio of {source.path} is inside {destination}. Choose another DST.")


def _complete_tables(source: DataDir | None, output: StageOutput) -> None:
    written = set(os.listdir(output.staging_directory))
    if source:
        names = [name for name in source.list_files() if name not in written]
        omitted_by_reason: dict[str, list[str]] = {}
        for name in filter(output.omitted.__contains__, names):
            omitted_by_reason.setdefault(output.omitted[name], []).append(name)
        for reason, omitted in omitted_by_reason.items():
            log.info(f"omitted {', '.join(omitted)}: {reason}")
        rebuilt = {"spk2utt"} if source.has_file("utt2spk") else set()
        carried = [name for name in names if name not in output.omitted and name not in rebuilt]
        carry_files(source, output.staging_directory, carried, output.dropped.keys())
    if "spk2utt" not in written and not output.verbatim:
        write_speaker_tables(output.staging_directory)
    if DROPPED_FILENAME not in written:
        output.write_table(DROPPED_FILENAME, output.dropped)


def _measure_sizes(source: DataDir | None, output: StageOutput) -> tuple[Size, Size]:
    size_out = output.size_out or measure_size(DataDir(output.staging_directory))
    if output.dropped and not size_out.utterances:
        reasons = [f"{key}: {reason}" for key, reason in sorted(output.dropped.items())]
        raise DataError(f"no utterance would be left:\n{format_truncated_list(reasons)}")
    size_in = output.size_in or (
        measure_size(source) if source else Size(size_out.utterances + len(output.dropped))
    )
    if size_in.seconds is None and output.seconds_read:
        size_in = size_in._replace(seconds=output.seconds_read)
        if size_out.seconds is None:
            size_out = size_out._replace(seconds=output.seconds_read)
    return size_in, size_out


def _format_summary(record: Record) -> str:
    dropped = f", {record.dropped:,} in `{DROPPED_FILENAME}`" if record.dropped else ""
    return f"{Size(*record.size_in)} in, {Size(*record.size_out)} out{dropped}"
