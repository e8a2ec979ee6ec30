"""The stage directories that run.sh wrote in OUT."""

from collections.abc import Iterator
from functools import cached_property
from itertools import pairwise
from os import PathLike
from pathlib import Path
from typing import NamedTuple

from uttprep.datadir.directory import DataDir
from uttprep.datadir.table import read_rows
from uttprep.errors import DataError
from uttprep.quality.flags import FLAGS_FILENAME, list_flag_tables
from uttprep.stage.pipeline import PIPELINE_FILENAME, Pipeline, PipelineStage, read_pipeline
from uttprep.stage.record import RECORD_PATH, Record, read_record

# The tables that a command copies unchanged unless it drops utterances.
_UNCHANGED_TABLES = {
    "compute_vad": ["text", "wav.scp"],
    "align_text": ["text", "wav.scp"],
    "trim_silence": ["text"],
    "filter_data_dir": ["text", "time_map"],
}


class Stage(DataDir):
    """The output directory of the last stage of `pipeline`."""

    def __init__(self, set_directory: Path, pipeline: list[PipelineStage]) -> None:
        self.number, self.command, self.name, _ = pipeline[-1]
        self._commands = {stage.command for stage in pipeline}
        super().__init__(set_directory / self.name)

    @cached_property
    def record(self) -> Record | None:
        return read_record(self.path)

    def is_output_of(self, command: str) -> bool:
        """Whether `command` is this stage's or an earlier stage's."""
        return command in self._commands

    def iterate_rows(self, name: str) -> Iterator[tuple[str, str]]:
        """In file order, with repeated keys. A missing table has none."""
        return read_rows(self.get_path(name)) if self.has_file(name) else iter(())

    def list_flag_tables(self) -> list[str]:
        """filter_data_dir merges the `flags.*` tables into one."""
        is_merged = self.command == "filter_data_dir" and self.has_file(FLAGS_FILENAME)
        return [FLAGS_FILENAME] if is_merged else list_flag_tables(self)


class SetResults(NamedTuple):
    name: str
    """Empty if OUT has a single set."""
    stages: list[Stage]
    """Those that exist, in order."""

    def find_stage(self, command: str) -> Stage | None:
        return next((stage for stage in self.stages if stage.command == command), None)

    def find_last_with(self, table: str) -> Stage | None:
        return next((stage for stage in reversed(self.stages) if stage.has_file(table)), None)

    def get_unfiltered_stage(self) -> Stage:
        """The last stage that still has the utterances which filter_data_dir dropped."""
        unfiltered = [stage for stage in self.stages if stage.command != "filter_data_dir"]
        return (unfiltered or self.stages)[-1]

    def list_warnings(self) -> list[str]:
        """Messages about stale or missing stages."""
        warnings = [
            f"`{earlier.name}` was redone after `{later.name}`, so from there on these are the "
            "results of an earlier run. Run the recipe again."
            for earlier, later in pairwise(self.stages)
            if _is_stale(later, earlier)
        ][:1]
        if not self.find_stage("filter_data_dir"):
            name = self.stages[-1].name
            warnings.append(f"The run stops at `{name}`. Most flags come from filter_data_dir.")
        return warnings


class Run(NamedTuple):
    directory: Path
    sets: list[SetResults]

    def get_option(self, name: str) -> str:
        """The value of an option of `run`, such as `--src`; empty if it is not stored."""
        return _read_nearest_pipeline(self.directory).options.get(name, [""])[-1]


def find_run(path: str | PathLike[str]) -> Run:
    """`path` is OUT, or one of the stage directories in it."""
    directory = DataDir(path).path
    resolved = directory.resolve()
    if any(stage.name == resolved.name for stage in _find_stages(resolved.parent)):
        directory = directory.parent if directory.name == resolved.name else resolved.parent
    children = sorted(child for child in directory.glob("[!.]*") if child.is_dir())
    candidates = {"": directory} | {child.name: child for child in children}
    sets = [SetResults(name, _find_stages(child)) for name, child in candidates.items()]
    if not (sets := [results for results in sets if results.stages]):
        raise DataError(f"{directory} has no stage directories. Give the --out of `uttprep run`.")
    return Run(directory, sets)


def _read_nearest_pipeline(directory: Path) -> Pipeline:
    parent = directory.resolve().parent  # OUT, if `directory` is one of several sets
    stored = (path for path in (directory, parent) if (path / PIPELINE_FILENAME).is_file())
    return read_pipeline(next(stored, directory))


def _find_stages(set_directory: Path) -> list[Stage]:
    pipeline = _read_nearest_pipeline(set_directory).stages
    return [
        Stage(set_directory, pipeline[: index + 1])
        for index, stage in enumerate(pipeline)
        if stage.directory and is_data_directory(set_directory / stage.directory)
    ]


def is_data_directory(directory: Path) -> bool:
    return any((directory / name).is_file() for name in ("utt2spk", "wav.scp", "text"))


def _is_stale(stage: Stage, source: Stage) -> bool:
    """Modification times are not enough: a rerun of `source` may have written the same files."""
    if not source.record or not stage.record:
        return False
    source_time, stage_time = ((s.path / RECORD_PATH).stat().st_mtime_ns for s in (source, stage))
    tables = () if stage.record.dropped else _UNCHANGED_TABLES.get(stage.command, ())
    is_changed = any(source.record.files.get(n) != stage.record.files.get(n) for n in tables)
    if stage.command != "fix_data_dir":
        is_changed |= source.record.size_out[0] != stage.record.size_in[0]
    return source_time > stage_time and is_changed
