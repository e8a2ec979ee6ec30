#!/usr/bin/env python3
"""Sort and repair a data directory, and drop the utterances that cannot be used.

With DIR alone, it is fixed in place, and its old files are kept in DIR/.backup/1, 2, ...

Reads:   every file of DIR
Writes:  the same files; utt2spk and spk2utt; dropped (each dropped utterance, with the reason)
Example: uttprep fix_data_dir data/train
"""

import os
import shutil
import tempfile
from collections.abc import Collection
from functools import partial
from pathlib import Path
from typing import Annotated

from uttprep.cli.script import command
from uttprep.datadir.directory import DataDir
from uttprep.datadir.schema import DROPPED_FILENAME, Scope, get_scope_by_name
from uttprep.datadir.subset import write_dropped
from uttprep.datadir.table import read_blocks
from uttprep.datadir.transaction import copy_backup, open_transaction
from uttprep.datadir.validation.repair import find_speaker_order_violation, write_repair
from uttprep.datadir.validation.repair_plan import DEFAULT_MAX_DROP, RepairPlan
from uttprep.errors import DataError, UsageError, format_count
from uttprep.options import Count, Names, PathArgument, StageOptions, Syntax, create_number_parser
from uttprep.program import log
from uttprep.stage.output import StageOutput
from uttprep.stage.runner import run_stage

parse_fraction = create_number_parser(
    float, lambda n: 0 <= n <= 1, "a fraction from 0 to 1, such as 0.2"
)


class FixOptions(StageOptions):
    dry_run: Annotated[bool, "report what would change, and change nothing"] = False
    rename_utts: Annotated[
        bool, "if ids do not sort by speaker, prefix each with its speaker id"
    ] = False
    no_spk_sort: Annotated[
        bool, "accept ids that do not sort by speaker, though Kaldi will not"
    ] = False
    max_drop: Annotated[
        float,
        "stop if more than this fraction of the utterances would be dropped",
        Syntax("FRACTION", parse_fraction),
    ] = DEFAULT_MAX_DROP
    utt_extra_files: Annotated[Names | None, "more files to sort and filter by utterance"] = None
    spk_extra_files: Annotated[Names | None, "more files to sort and filter by speaker"] = None
    partial_files: Annotated[
        Names | None, "optional tables that may lack ids without becoming NAME.aside"
    ] = None
    restore: Annotated[Count | None, "only restore DIR/.backup/N"] = None


def write_changes(source: DataDir, directory: Path, options: FixOptions) -> RepairPlan:
    """Write the files that must change into `directory`."""
    source.check_table_names()
    scopes = dict.fromkeys((options.utt_extra_files or "").split(), Scope.UTTERANCE)
    scopes |= dict.fromkeys((options.spk_extra_files or "").split(), Scope.SPEAKER)
    partial_tables = (options.partial_files or "").split()
    plan = RepairPlan(source, scopes, partial_tables, run_pipes=not options.dry_run)
    plan.check_drop_ratio(options.max_drop)
    example = find_speaker_order_violation(source, plan.kept_indices)
    if example and not (options.rename_utts or options.no_spk_sort):
        raise DataError(
            "Kaldi requires utterance ids that sort in the order of their speakers. In "
            f"{source.path}, {example}.\nAdd --rename-utts true to rename them."
        )
    write_repair(plan, directory, rename_utts=options.rename_utts and example is not None)
    return plan


def fix_into_copy(source: DataDir, options: FixOptions, output: StageOutput) -> None:
    directory = output.staging_directory
    plan = write_changes(source, directory, options)
    for name in set(source.list_files()) - {*os.listdir(directory), *plan.aside_reasons}:
        shutil.copyfile(source.get_path(name), directory / name)
    write_dropped(directory, plan.dropped)
    output.size_in, output.size_out = plan.measure_sizes()


def fix_in_place(source: DataDir, options: FixOptions) -> None:
    backup = None
    with open_transaction(source.path) as transaction:
        plan = write_changes(source, directory := transaction.staging_directory, options)
        written = os.listdir(directory)
        if plan.dropped:
            write_dropped(directory, plan.dropped, source.path)
        if written or plan.aside_reasons:
            backup = transaction.commit(plan.aside_reasons, list_backup_files(source))
    log_summary(plan, "rewrote", written)
    if backup:
        log.info(f"the old files are in {backup}; to restore them, add --restore {backup.name}")


def simulate_fix(source: DataDir, options: FixOptions) -> None:
    with tempfile.TemporaryDirectory() as directory:
        plan, written = write_changes(source, Path(directory), options), set(os.listdir(directory))
    for utt, reason in sorted(plan.dropped.items()):
        log.info(f"would drop {utt.decode()}: {reason}")
    if count := plan.unmeasured_count:
        log.info(f"segments: would run pipes to replace END -1 in {format_count(count, 'segment')}")
        written.add("segments")
    log_summary(plan, "would rewrite", written)
    log.info("this was a dry run: nothing has changed")


def log_summary(plan: RepairPlan, verb: str, written: Collection[str]) -> None:
    before, after = plan.measure_sizes()
    dropped = f", {len(plan.dropped):,} in `{DROPPED_FILENAME}`" if plan.dropped else ""
    changes = f"{verb} {', '.join(sorted(written))}" if written else "nothing to fix"
    log.info(f"{before} in, {after} out{dropped}; {changes}")


def list_backup_files(source: DataDir) -> list[str]:
    return [DROPPED_FILENAME, *filter(get_scope_by_name, source.list_files())]


@command(FixOptions)
def fix_data_dir(
    src: Annotated[PathArgument, "data directory to fix", Syntax("DIR")],
    dst: Annotated[PathArgument | None, "write a fixed copy here, and leave DIR unchanged"],
    options: FixOptions,
) -> DataDir:
    source = DataDir(src)
    if options.restore:
        if dst or options.dry_run:
            raise UsageError("--restore takes DIR alone, and no --dry-run.")
        with open_transaction(source.path) as transaction:
            absent = copy_backup(source.path, options.restore, transaction.staging_directory)
            backup = transaction.commit(absent, list_backup_files(source))
        log.info(f"restored backup {options.restore}; the files that it replaced are in {backup}")
    elif options.dry_run:
        simulate_fix(source, options)
    elif dst is None:
        fix_in_place(source, options)
    else:
        blocks = read_blocks(source.path / "segments") if source.has_file("segments") else ()
        has_open_ends = any(b" -1" in block.data or b"\t-1" in block.data for block in blocks)
        build = partial(fix_into_copy, source, options)
        return run_stage(
            "fix_data_dir", options, dst, build, source, reads_audio=has_open_ends, carry=False
        )
    return DataDir(src)


if __name__ == "__main__":
    raise SystemExit(fix_data_dir.main())
