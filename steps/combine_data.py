#!/usr/bin/env python3
"""Merge data directories into one, and fix it as fix_data_dir does.

Reads:   every file of each SRC
Writes:  the tables that all of them have; segments, utt2uniq, utt2channel and flags if any does
Example: uttprep combine_data data/all data/train data/dev
"""

import logging
import tempfile
from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import Annotated

from uttprep.cli.script import command
from uttprep.datadir.directory import DataDir
from uttprep.datadir.merge import build_merge_error, check_required_tables, merge_files
from uttprep.datadir.schema import DROPPED_FILENAME
from uttprep.datadir.table import write_blocks
from uttprep.datadir.validation.repair import Repair
from uttprep.datadir.validation.repair_plan import DEFAULT_MAX_DROP, RepairPlan
from uttprep.datadir.validation.rules import drops_utterances
from uttprep.options import Destination, Names, PathArgument, StageOptions
from uttprep.stage.output import StageOutput
from uttprep.stage.runner import run_stage

log = logging.getLogger("uttprep")


class CombineOptions(StageOptions):
    extra_files: Annotated[Names | None, "more files to merge and sort as tables"] = None
    skip_fix: Annotated[bool, "keep every line, even of an utterance that some table lacks"] = False


def write_combination(sources: list[DataDir], options: CombineOptions, output: StageOutput) -> None:
    directory = output.staging_directory
    if not options.skip_fix:
        check_required_tables(sources)
    merge_files(sources, directory, (options.extra_files or "").split())
    plan = RepairPlan(DataDir(directory))
    for name, table in plan.tables.items():
        if table.conflicts and drops_utterances(name, plan.scopes[name]):
            raise build_merge_error(sources, name, [table.ids.keys[i] for i in table.conflicts])
    if options.skip_fix:
        return
    plan.check_drop_ratio(DEFAULT_MAX_DROP)
    with tempfile.TemporaryDirectory(dir=directory) as changes:
        repair = Repair(plan, Path(changes))
        repair.write_files()
        for name in repair.written:
            Path(changes, name).replace(directory / name)
    for name in repair.removed:
        (directory / name).unlink()
    write_blocks(directory / DROPPED_FILENAME, repair.format_dropped())
    output.size_in, output.size_out = repair.measure_sizes()
    repair.log_messages()
    if example := repair.find_speaker_order_violation():
        log.warning(
            f"Kaldi will reject these ids: {example}.\n"
            f"To rename them: uttprep fix_data_dir --rename-utts true {output.destination}"
        )


@command(CombineOptions, operands=["dst", "src"])
def combine_data(
    src: Annotated[Sequence[PathArgument], "data directories to read"],
    dst: Destination,
    options: CombineOptions,
) -> DataDir:
    sources = [DataDir(path) for path in src]
    build = partial(write_combination, sources, options)
    return run_stage("combine_data", options, dst, build, watched_sources=sources)


if __name__ == "__main__":
    raise SystemExit(combine_data.main())
