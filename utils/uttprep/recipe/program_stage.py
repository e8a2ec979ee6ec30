"""Run a user's program, `PROGRAM ARGUMENT... SRC DST`, with the guarantees of a stage."""

import filecmp
import os
import shlex
import shutil
import signal
import subprocess
from pathlib import Path

from uttprep.datadir.directory import DataDir
from uttprep.datadir.schema import Aspect, Scope, get_scope_by_name, get_spec
from uttprep.errors import DataError
from uttprep.jobs.results import METADATA_DIRECTORY
from uttprep.options import StageOptions
from uttprep.program import log
from uttprep.stage.output import StageOutput
from uttprep.stage.runner import run_stage

_AUDIO_ASPECTS = Aspect.SPEECH | Aspect.TIMES | Aspect.SAMPLES | Aspect.FORMAT


class ProgramOptions(StageOptions):
    command: str


def run_program_stage(name: str, argv: list[str], force: bool) -> None:
    *command, src, dst = argv
    source = DataDir(src)

    def build_output(output: StageOutput) -> None:
        # It must not exist yet, or `cp -r SRC DST` would write into a subdirectory.
        scratch = output.staging_directory / METADATA_DIRECTORY / "output"
        run_program([*command, src, str(scratch)])
        if not scratch.is_dir():
            raise DataError(f"{name} did not create DST, the directory in its last argument.")
        unchanged_names = set()
        for path in list(scratch.glob("[!.]*")):
            # Unchanged files are carried instead, so that they are filtered and kept current.
            original = source.path / path.name
            if original.is_file() and filecmp.cmp(path, original, shallow=False):
                unchanged_names.add(path.name)
            else:
                _move_output(path, output)
        shutil.rmtree(scratch)
        _reconcile_tables(source, output, name, unchanged_names)

    run_stage(
        name,
        ProgramOptions(command=shlex.join(command), force=force),
        dst,
        build_output,
        source,
        reads_audio=source.has_file("wav.scp"),
        watch=[shutil.which(command[0]) or "", *(word.rpartition("=")[2] for word in command)],
    )


def run_program(argv: list[str]) -> None:
    if not shutil.which(argv[0]):
        raise DataError(f"{argv[0]} is neither an uttprep command nor an executable file.")
    with subprocess.Popen(
        argv, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, errors="replace", process_group=0
    ) as process:
        try:
            for line in process.stdout or ():
                log.info(line.rstrip())
        except BaseException:
            os.killpg(process.pid, signal.SIGTERM)
            raise
    if process.returncode:
        raise DataError(f"{argv[0]} exited with status {process.returncode}.")


def _move_output(path: Path, output: StageOutput) -> None:
    target = output.staging_directory / path.name
    if path.suffix == ".scp":  # It may reference audio or features by the temporary path.
        target.write_bytes(path.read_bytes().replace(bytes(path.parent), bytes(output.destination)))
    else:
        path.rename(target)


def _reconcile_tables(
    source: DataDir, output: StageOutput, name: str, unchanged_names: set[str]
) -> None:
    """Drop the utterances that the program left out, and omit the files that it made stale."""
    written, source_ids = DataDir(output.staging_directory), set(source.utterances)
    if written.has_file("utt2spk") and not written.utt2spk.keys() <= source_ids:
        # Its copies of tables such as wav.scp and spk2gender do not depend on utterance ids.
        scopes = Scope.RECORDING, Scope.SPEAKER
        valid_names = {each for each in unchanged_names if get_scope_by_name(each) in scopes}
        stale_names = set(source.list_files()) - valid_names
        return output.omit_files(stale_names, f"{name} wrote other utterance ids")
    tables = {
        table: written.read_table(table)
        for table in written.list_files()
        if get_scope_by_name(table) is Scope.UTTERANCE or table == "wav.scp"
    }
    is_keyed_by_recording = source.has_file("segments") or "segments" in tables
    for table, rows in list(tables.items()):
        old_rows, spec = source.read_table(table) if source.has_file(table) else {}, get_spec(table)
        if any(old_rows.get(key) != value for key, value in rows.items()):
            changed = _AUDIO_ASPECTS if table == "wav.scp" else spec.defines
            output.omit_derived_files(changed, f"{name} changed {table}")
        if table == "wav.scp" and is_keyed_by_recording:
            del tables[table]
        elif spec.is_required:
            for utterance_id in source_ids & (old_rows.keys() - rows.keys()):
                output.drop_utterance(utterance_id, f"removed from {table} by {name}")
    for table, rows in tables.items():
        output.write_table(table, {key: rows[key] for key in rows if key not in output.dropped})
    (output.staging_directory / "spk2utt").unlink(missing_ok=True)  # run_stage rebuilds it.
