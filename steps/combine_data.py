#!/usr/bin/env python3
"""Merge data directories into one, and fix it as fix_data_dir does.

Reads:   every file of each SRC
Writes:  the tables that all of them have; segments, utt2uniq, utt2channel and flags if any does
Example: uttprep combine_data data/all data/train data/dev
"""

import tempfile
from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import Annotated

from uttprep.cli.script import command
from uttprep.datadir.directory import DataDir
from uttprep.datadir.merge import build_merge_error, check_required_tables, merge_files
from uttprep.datadir.subset import write_dropped
from uttprep.datadir.validation.repair import find_speaker_order_violation, write_repair
from uttprep.datadir.validation.repair_plan import DEFAULT_MAX_DROP, RepairPlan
from uttprep.datadir.validation.rules import drops_utterances
from uttprep.options import Destination, Names, PathArgument, StageOptions
from uttprep.program import log
from uttprep.stage.output import StageOutput
from uttprep.stage.runner import run_stage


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
        write_repair(plan, Path(changes))
        for path in list(Path(changes).iterdir()):
            path.replace(directory / path.name)
    for name in plan.aside_reasons:
        (directory / name).unlink()
    write_dropped(directory, plan.dropped)
    output.size_in, output.size_out = plan.measure_sizes()
    if example := find_speaker_order_violation(plan.data, plan.kept_indices):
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
