"""The stages and the options of a run, which run.sh records in OUT."""

import json
from pathlib import Path
from typing import Annotated, NamedTuple

import msgspec

from uttprep.filesystem.atomic import write_atomically
from uttprep.filesystem.versioned_json import Filename, OsString, open_versioned_json

PIPELINE_FILENAME = ".run.json"
FORMAT_VERSION = 1

type OptionValues = dict[OsString, Annotated[list[OsString], msgspec.Meta(min_length=1)]]
"""The values of each option of `run` as typed, by its name with dashes, such as `--src`."""


class PipelineStage(NamedTuple):
    number: int
    """The value of --stage that starts it. Several stages may share one."""
    command: str
    directory: Filename
    """Its name in the directory of a set; empty for a stage that writes no data directory."""
    switch: str = ""
    """The options that enable an optional stage, separated by spaces."""


# What must be known of run.sh before its blocks run: whose options it takes, and in which stage.
STANDARD_STAGES = {
    stage.command: stage
    for stage in [
        PipelineStage(0, "prepare_corpus", "raw"),
        PipelineStage(1, "fix_data_dir", "clean"),
        PipelineStage(2, "tokenize_text", "tokenized"),
        PipelineStage(3, "retime_segments", "retimed", "--retime"),
        PipelineStage(3, "compute_vad", "vad"),
        PipelineStage(4, "align_text", "aligned", "--align --segment"),
        PipelineStage(4, "segment_data", "segmented", "--segment"),
        PipelineStage(4, "trim_silence", "trimmed"),
        PipelineStage(5, "filter_data_dir", "final"),
        PipelineStage(6, "make_report", ""),
    ]
}


class Pipeline(NamedTuple):
    stages: list[PipelineStage]
    """In order. Each reads the directory of the last stage before it that has one."""
    options: OptionValues
    script: str = ""
    """The path of the user's own run.sh; empty for the one in the package."""


def read_pipeline(output_directory: Path) -> Pipeline:
    """The pipeline of OUT. Where none is stored: the required standard stages, and no options."""
    path = output_directory / PIPELINE_FILENAME
    if not path.is_file():
        return Pipeline([stage for stage in STANDARD_STAGES.values() if not stage.switch], {})
    remedy = "Delete it, and run again with --src."
    with open_versioned_json(path, FORMAT_VERSION, remedy) as fields:
        stages = [list(PipelineStage(**stage)) for stage in fields["stages"]]
        return msgspec.convert([stages, fields["options"], fields.get("script", "")], Pipeline)


def write_pipeline(output_directory: Path, pipeline: Pipeline) -> None:
    stages = [stage._asdict() for stage in pipeline.stages]
    fields = {"format_version": FORMAT_VERSION, **pipeline._asdict(), "stages": stages}
    with write_atomically(output_directory / PIPELINE_FILENAME) as temporary_path:
        temporary_path.write_text(json.dumps(fields, indent=1) + "\n")
