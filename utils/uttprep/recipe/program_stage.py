"""Run a user's program, `PROGRAM ARGUMENT... SRC DST`, with the guarantees of a stage."""

import filecmp
import logging
import os
import shlex
import shutil
import signal
import subprocess
from pathlib import Path

from uttprep.datadir.directory import DataDir
from uttprep.errors import DataError
from uttprep.jobs.results import METADATA_DIRECTORY
from uttprep.options import StageOptions
from uttprep.stage.output import StageOutput
from uttprep.stage.runner import run_stage

log = logging.getLogger(__name__)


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
        for path in list(scratch.glob("[!.]*")):
            # Unchanged files are carried instead, so that they are filtered and kept current.
            original = source.path / path.name
            if not (original.is_file() and filecmp.cmp(path, original, shallow=False)):
                _move_output(path, output)
        shutil.rmtree(scratch)
        _drop_missing_utterances(source, output, name)

    run_stage(
        name,
        ProgramOptions(shlex.join(command), force=force),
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


def _drop_missing_utterances(source: DataDir, output: StageOutput, name: str) -> None:
    written, source_ids = DataDir(output.staging_directory), set(source.utterances)
    audio_table = "segments" if source.has_file("segments") else "wav.scp"
    for table in filter(written.has_file, ("utt2spk", "text", audio_table)):
        ids = written.read_table(table).keys()
        if table == "utt2spk" and not ids <= source_ids:
            output.omit_files(source.list_files(), f"{name} wrote other utterance ids")
            return
        expected_ids = source.read_table(table).keys() if source.has_file(table) else source_ids
        for utterance_id in source_ids & (expected_ids - ids):
            output.drop_utterance(utterance_id, f"removed from {table} by {name}")
