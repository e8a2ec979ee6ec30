"""The coprocess of run.sh. It holds the lock of OUT, and forks for each command of a stage.

A request is NUL-terminated fields: a word count, the words, the environment and an empty field.
The reply is NUL-terminated shell assignments. On an error, the driver exits without a reply.
"""

import filecmp
import gc
import multiprocessing
import os
import shlex
import sys
import time
from collections.abc import Iterator
from functools import partial
from importlib import import_module
from itertools import islice
from pathlib import Path
from typing import BinaryIO

from uttprep.cli.main import MODULES, RUN_SH, load_command
from uttprep.cli.recipe_parser import RecipeParser
from uttprep.errors import UsageError
from uttprep.filesystem.locks import wait_for_lock
from uttprep.program import DEFAULT_ENVIRONMENT, log, run_reporting_errors
from uttprep.recipe.policy import get_policy
from uttprep.recipe.program_stage import run_program, run_program_stage
from uttprep.recipe.run import RecipeRun
from uttprep.recipe.sets import escape_operand
from uttprep.stage.fingerprint import hash_code
from uttprep.stage.pipeline import STANDARD_STAGES, PipelineStage


def serve_requests() -> None:
    requests, replies = open(3, "rb"), open(4, "wb", buffering=0)  # noqa: SIM115
    words = _read_requests(requests)
    _, script, *argv = next(words)
    gc.disable()  # Imports create no garbage, and trigger collections.
    parser = RecipeParser()
    if not argv or {"-h", "--help"} & set(argv):
        print(parser.format_help(), end="")
        sys.exit(0 if argv else 2)
    output_directory = parser.parse_call(argv)
    if not output_directory.exists():
        parser.create_plan()  # An invalid call must not create OUT.
        output_directory.mkdir(parents=True, exist_ok=True)
    with (output_directory / ".lock").open("a") as lock:
        wait_for_lock(lock.fileno(), output_directory)
        plan = parser.create_plan()  # Only now, as the previous holder may have saved options.
        is_copy = os.path.isfile(script) and not filecmp.cmp(script, RUN_SH, shallow=False)
        run = RecipeRun(plan, os.path.abspath(script) if is_copy else "")
        if reused := [f"{name} {value}" for name in plan.reused for value in plan.reused[name]]:
            log.info(f"reusing the saved options: {' '.join(reused)}")
        warnings = output_directory / ".warnings"
        warnings.unlink(missing_ok=True)
        variables = {"stage": plan.first, "stop_stage": plan.last, "out": output_directory}
        for switch in {name for stage in plan.stages for name in stage.switch.split()}:
            variables[switch[2:].replace("-", "_")] = plan.get_value(switch)
        assignments = (f"{name}={shlex.quote(str(value))}" for name, value in variables.items())
        replies.write(os.fsencode(" ".join(assignments) + "\0"))
        hash_code()  # The forks inherit its cached result.
        gc.freeze()
        gc.enable()
        for request, *arguments in words:
            if request == "finish_run":
                if warnings.exists():
                    sys.stderr.buffer.write(b"== Warnings of this run\n" + warnings.read_bytes())
                    sys.stderr.flush()
                    warnings.unlink()
                run.finish_run()
                replies.write(b"\0")
                return
            os.environ["UTTPREP_WARNINGS"] = str(warnings)
            _run_stage(run, *arguments)
            replies.write(b"\0")


def _read_requests(file: BinaryIO) -> Iterator[list[str]]:
    """Yields the words of each request, after adopting its environment."""

    def read_field() -> str:
        return os.fsdecode(b"".join(iter(lambda: file.read(1).strip(b"\0"), b"")))

    while word_count := read_field():
        words = list(islice(iter(read_field, None), int(word_count)))
        os.environ.clear()
        os.environ.update(DEFAULT_ENVIRONMENT)
        os.environ.update(field.partition("=")[::2] for field in iter(read_field, ""))
        yield words


def _run_stage(run: RecipeRun, *arguments: str) -> None:
    if len(arguments) < 3 or not arguments[0].isdecimal():
        raise UsageError(f"run_stage {shlex.join(arguments)}: expected NUMBER NAME COMMAND.")
    number, name, program, *rest = arguments
    argv, command = [program, *rest], program
    if program in MODULES:
        argv[1:1] = run.plan.list_arguments(program)
    else:  # As in `python3 local/my_stage.py`, the script may follow its interpreter.
        is_interpreter = Path(program).name.startswith(("python", "bash", "perl"))
        command = Path(next(filter(os.path.isfile, rest if is_interpreter else ()), program)).name
    switch = STANDARD_STAGES[command].switch if command in STANDARD_STAGES else ""
    stage = PipelineStage(int(number), command, "" if name == "-" else name, switch)
    if run.is_omitted(argv):
        return None
    print(f"== Stage {number}: {command}", flush=True)
    source_name = run.start_stage(stage)
    if not stage.directory:
        return _fork_command(run, stage, run.plan.out, [*argv, escape_operand(str(run.plan.out))])
    for each, words in run.list_set_commands(stage, argv, source_name):
        if get_policy(words[0]).inputs and not os.path.exists(words[-1]):
            # This stage cannot be skipped, and each later fork would import these again.
            import_module("soundfile")  # It imports numpy.
            gc.freeze()
        os.environ["UTTPREP_TEST_SET"] = str(each.is_test).lower()
        _fork_command(run, stage, Path(each.directory), words)


def _fork_command(run: RecipeRun, stage: PipelineStage, directory: Path, argv: list[str]) -> None:
    """Run `argv` with its log under `directory`. If it fails, exit with its status."""
    log_path = directory / f"log/{stage.number}_{stage.command}.log"
    log_path.parent.mkdir(parents=True, exist_ok=True)
    with log_path.open("ab") as file:
        command_line = shlex.join(["uttprep", *argv] if argv[0] in MODULES else argv)
        file.write(os.fsencode(f"# {time.strftime('%F %T')}: {command_line}\n"))

    def run_command() -> None:
        os.environ["UTTPREP_LOG"] = str(log_path)
        if argv[0] in MODULES:
            sys.exit(load_command(argv[0]).main(argv[1:]))
        force = run.plan.get_value("--force") == "true"
        action = partial(run_program_stage, stage.command, force=force)
        action = partial(action if stage.directory else run_program, argv=argv)
        sys.exit(run_reporting_errors(stage.command, action))

    process = multiprocessing.get_context("fork").Process(target=run_command)
    process.start()
    try:
        process.join()
    except KeyboardInterrupt:
        process.terminate()
        process.join()
        sys.exit(130)
    if status := process.exitcode:
        cause = f" by signal {-status}" if status < 0 else ""
        log.error(f"stopped{cause} in stage {stage.number}; its log is {log_path}")
        sys.exit(128 - status if status < 0 else status)


if __name__ == "__main__":
    sys.exit(run_reporting_errors("run", serve_requests))
