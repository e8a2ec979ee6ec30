"""`uttprep.run_recipe`: run.sh as a Python function."""

import os
import re
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterator, Mapping
from pathlib import Path

from uttprep.cli.main import RUN_SH
from uttprep.datadir.directory import DataDir
from uttprep.errors import DataError, UsageError, format_option_name
from uttprep.importers.options import ImportOptions
from uttprep.options import list_fields
from uttprep.program import log
from uttprep.quality.options import FilterOptions
from uttprep.recipe.options import RecipeOptions
from uttprep.steps.align_text import AlignOptions
from uttprep.steps.compute_vad import VadOptions
from uttprep.steps.fix_data_dir import FixOptions
from uttprep.steps.make_report import ReportOptions
from uttprep.steps.segment_data import SegmentOptions
from uttprep.steps.tokenize_text import TokenizeOptions
from uttprep.trimming.options import TrimOptions

_RESULT_LINE = re.compile(r"run: (?:done; the data directory is|stopped after stage \d+, at) (.*)")


class RunOptions(
    RecipeOptions,
    ImportOptions,
    FixOptions,
    TokenizeOptions,
    VadOptions,
    AlignOptions,
    SegmentOptions,
    TrimOptions,
    FilterOptions,
    ReportOptions,
):
    """The keywords of `run_recipe`. run.sh validates them, with those saved in OUT."""


def _copy_parameters[**P](_: Callable[P, object]) -> Callable[[object], Callable[P, DataDir]]:
    return lambda function: function  # type: ignore[return-value]


@_copy_parameters(RunOptions)
def run_recipe(**options: object) -> DataDir:
    """Run the whole recipe, and return the last data directory of its first set.

    The keywords are the options of `uttprep run`. Its output goes to the `uttprep` logger.
    """
    # Without any argument, run.sh prints its help instead of an error.
    argv = ["bash", str(RUN_SH), *(list(_format_options(options)) or ["--out="])]
    environment, directories = os.environ | {"PYTHON": sys.executable}, []
    with tempfile.TemporaryFile() as error_file:
        with subprocess.Popen(
            argv, env=environment, stdout=subprocess.PIPE, stderr=error_file
        ) as process:
            try:
                for line in map(os.fsdecode, process.stdout or ()):
                    log.info(line.removesuffix("\n"))
                    directories += _RESULT_LINE.findall(line)
            except BaseException:
                process.terminate()
                process.communicate()
                raise
        error_file.seek(0)
        errors = os.fsdecode(error_file.read()).strip()
    if process.returncode:
        cause = re.split(r"(?m)^\S+: error: ", errors, maxsplit=1)[-1]
        error_type = UsageError if process.returncode == 2 else DataError
        raise error_type(cause or f"run.sh exited with status {process.returncode}")
    if warnings := errors.partition("== Warnings of this run\n")[2]:
        log.warning(warnings)
    return DataDir(Path(directories[0]))


def _format_options(options: Mapping[str, object]) -> Iterator[str]:
    fields = {field.name: field for field in list_fields(RunOptions)}
    for name, value in options.items():
        if name not in fields:
            raise UsageError(f"run_recipe(): got an unexpected keyword argument {name!r}")
        option = format_option_name(name)
        try:
            texts = [] if value is None else fields[name].format_texts(value)
        except ValueError:
            raise UsageError(f"{option}: expected one value, not {value!r}") from None
        yield from (f"{option}={text}" for text in texts)
