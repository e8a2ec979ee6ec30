#!/usr/bin/env python3
"""Sort and repair a data directory, and drop the utterances that cannot be used.

With DIR alone, it is fixed in place, and its old files are kept in DIR/.backup/1, 2, ...

Reads:   every file of DIR
Writes:  the same files; utt2spk and spk2utt; dropped (each dropped utterance, with the reason)
Example: uttprep fix_data_dir data/train
"""

import logging
import shutil
import tempfile
from functools import partial
from pathlib import Path
from typing import Annotated

from uttprep.cli.script import command
from uttprep.datadir.directory import DataDir
from uttprep.datadir.schema import DROPPED_FILENAME, Scope, get_scope_by_name
from uttprep.datadir.table import read_blocks, write_blocks
from uttprep.datadir.transaction import copy_backup, open_transaction
from uttprep.datadir.validation.repair import Repair
from uttprep.datadir.validation.repair_plan import DEFAULT_MAX_DROP, RepairPlan
from uttprep.errors import DataError, UsageError
from uttprep.options import Count, Names, PathArgument, StageOptions, Syntax, create_number_parser
from uttprep.stage.output import StageOutput
from uttprep.stage.runner import run_stage

log = logging.getLogger("uttprep")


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


def write_repair(source: DataDir, directory: Path, options: FixOptions) -> Repair:
    """Write the files that must change into `directory`."""
    source.check_table_names()
    extra_scopes = dict.fromkeys((options.utt_extra_files or "").split(), Scope.UTTERANCE)
    extra_scopes |= dict.fromkeys((options.spk_extra_files or "").split(), Scope.SPEAKER)
    plan = RepairPlan(source, extra_scopes, run_pipes=not options.dry_run)
    plan.check_drop_ratio(options.max_drop)
    repair = Repair(plan, directory)
    if example := repair.find_speaker_order_violation():
        if options.rename_utts:
            repair.rename_utterances()
        elif not options.no_spk_sort:
            raise DataError(
                "Kaldi requires utterance ids that sort in the order of their speakers. In "
                f"{source.path}, {example}.\nAdd --rename-utts true to rename them."
            )
    repair.write_files((options.partial_files or "").split())
    return repair


def fix_into_copy(source: DataDir, output: StageOutput, options: FixOptions) -> None:
    repair = write_repair(source, output.staging_directory, options)
    for name in set(source.list_files()) - {*repair.written, *repair.removed}:
        shutil.copyfile(source.get_path(name), output.staging_directory / name)
    write_blocks(output.staging_directory / DROPPED_FILENAME, repair.format_dropped())
    output.size_in, output.size_out = repair.measure_sizes()
    repair.log_messages()


def fix_in_place(source: DataDir, options: FixOptions) -> None:
    backup = None
    with open_transaction(source.path) as transaction:
        repair = write_repair(source, transaction.staging_directory, options)
        if repair.plan.dropped:
            path = source.path / DROPPED_FILENAME
            previous = path.read_bytes().splitlines() if path.is_file() else []
            lines = {*(line + b"\n" for line in previous if line), *repair.format_dropped()}
            write_blocks(transaction.staging_directory / DROPPED_FILENAME, sorted(lines))
        if repair.written or repair.removed:
            backup = transaction.commit(repair.removed, list_backup_files(source))
    log_summary(repair, "rewrote")
    if backup:
        log.info(f"the old files are in {backup}; to restore them, add --restore {backup.name}")


def log_summary(repair: Repair, verb: str) -> None:
    repair.log_messages()
    before, after = repair.measure_sizes()
    dropped_count = len(repair.plan.dropped)
    dropped = f", {dropped_count:,} in `{DROPPED_FILENAME}`" if dropped_count else ""
    changes = f"{verb} {', '.join(repair.written)}" if repair.written else "nothing to fix"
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
        with tempfile.TemporaryDirectory() as directory:
            repair = write_repair(source, Path(directory), options)
        for utt, reason in sorted(repair.plan.dropped.items()):
            log.info(f"would drop {utt.decode()}: {reason}")
        log_summary(repair, "would rewrite")
        log.info("this was a dry run: nothing has changed")
    elif dst is None:
        fix_in_place(source, options)
    else:
        blocks = read_blocks(source.path / "segments") if source.has_file("segments") else ()
        has_open_ends = any(b" -1" in block.data or b"\t-1" in block.data for block in blocks)
        build = partial(fix_into_copy, source, options=options)
        return run_stage(
            "fix_data_dir", options, dst, build, source, reads_audio=has_open_ends, carry=False
        )
    return DataDir(src)


if __name__ == "__main__":
    raise SystemExit(fix_data_dir.main())
