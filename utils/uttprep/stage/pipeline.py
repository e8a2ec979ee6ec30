"""The stage order and the options of a run, which run.sh stores in OUT."""

import json
import re
from pathlib import Path
from typing import NamedTuple

from uttprep.errors import DataError
from uttprep.filesystem.atomic import write_atomically

RUN_SH = Path(__file__).parent.parent / "run.sh"
PIPELINE_FILENAME = ".run.json"
FORMAT_VERSION = 1
_STAGE_ROW = re.compile(r'^  "(\d) +(\w+) *(\w*) *(--[\w-]+)?"$', re.MULTILINE)


class PipelineStage(NamedTuple):
    number: int
    """The value of --stage that starts it. Several stages may share one."""
    command: str
    directory: str
    """Its name in the directory of a set; empty for a stage that writes no data directory."""
    switch: str = ""
    """The option that enables an optional stage."""


class Pipeline(NamedTuple):
    stages: list[PipelineStage]
    """The enabled stages, in order."""
    options: dict[str, list[str]]
    """The values given for each option of `run`, by its name with dashes, such as `--src`."""


def read_stage_table(run_sh: Path = RUN_SH) -> list[PipelineStage]:
    """All stages that `run_sh` defines, optional ones included."""
    rows = _STAGE_ROW.findall(run_sh.read_text("utf-8"))
    return [PipelineStage(int(number), *fields) for number, *fields in rows]


def read_pipeline(output_directory: Path) -> Pipeline:
    """The pipeline of OUT. Where none is stored: the required stages of run.sh, and no options."""
    path = output_directory / PIPELINE_FILENAME
    if not path.is_file():
        return Pipeline([stage for stage in read_stage_table() if not stage.switch], {})
    try:
        fields = json.loads(path.read_bytes())
        if (version := fields["format_version"]) != FORMAT_VERSION:
            raise DataError(f"{path} has format version {version}. Upgrade uttprep to read it.")
        return Pipeline([PipelineStage(**stage) for stage in fields["stages"]], fields["options"])
    except json.JSONDecodeError, UnicodeDecodeError, KeyError, TypeError:
        raise DataError(f"{path} is corrupt. Delete it, and run again with --src.") from None


def write_pipeline(output_directory: Path, pipeline: Pipeline) -> None:
    stages = [stage._asdict() for stage in pipeline.stages]
    fields = {"format_version": FORMAT_VERSION, "stages": stages, "options": pipeline.options}
    with write_atomically(output_directory / PIPELINE_FILENAME) as temporary_path:
        temporary_path.write_text(json.dumps(fields, indent=1) + "\n")
