#!/usr/bin/env python3
"""Copy a data directory, with its tables sorted and normalized, and optionally with new ids.

Recording ids do not change, unless there is no `segments` and so they are the utterance ids.

Reads:   every file of SRC
Writes:  the same files; utt2uniq if utterances are renamed. Audio stays where it is
Example: uttprep copy_data_dir --utt-prefix sp1- --spk-prefix sp1- data/train data/train_sp1
"""

import sys
from argparse import Namespace
from functools import partial
from itertools import pairwise
from pathlib import Path
from typing import NamedTuple

from uttprep.cli.command import Command
from uttprep.cli.parser import Parser
from uttprep.cli.stage_options import add_stage_options, extract_options
from uttprep.datadir.carry import write_speaker_tables
from uttprep.datadir.directory import DataDir
from uttprep.datadir.schema import get_scope_by_name
from uttprep.datadir.subset import SubsetWriter, check_groups, read_consistent_table
from uttprep.datadir.table import write_blocks
from uttprep.errors import DataError, UsageError, format_option_name
from uttprep.stage.output import DEFAULT_EXECUTION, ExecutionOptions, StageOutput
from uttprep.stage.runner import run_stage


class CopyOptions(NamedTuple):
    utt_prefix: str = ""
    utt_suffix: str = ""
    spk_prefix: str = ""
    spk_suffix: str = ""


def add_options(parser: Parser) -> None:
    parser.add_argument("src", help="data directory to read")
    parser.add_argument("dst", help="data directory to write")
    for name in CopyOptions._fields:
        noun = "utterance" if name.startswith("utt") else "speaker"
        help_text = f"{name[4:]} for each {noun} id"
        parser.add_argument(format_option_name(name), default="", metavar="TEXT", help=help_text)
    add_stage_options(parser)


def write_renamed_copy(source: DataDir, options: CopyOptions, output: StageOutput) -> None:
    check_groups(source)
    directory = output.staging_directory
    writer = SubsetWriter(source, {directory: source.all_indices})
    utt_prefix, utt_suffix, spk_prefix, spk_suffix = map(str.encode, options)
    utts = {key: utt_prefix + key + utt_suffix for key in source.utterance_ids.keys}
    speakers = {key: spk_prefix + key + spk_suffix for key in source.speakers.ids.keys}
    writer.new_ids = {source.utterance_ids: utts, source.speakers.ids: speakers}
    old_speakers = source.indexed_utt2spk.iter_field(1, 2)
    rows = sorted(zip(utts.values(), map(speakers.__getitem__, old_speakers), strict=True))
    if source.speakers.ids.was_sorted:
        for before, after in pairwise(rows):
            if before[1] > after[1]:
                raise DataError(
                    f"{before[0].decode()} would sort before {after[0].decode()}, but its speaker "
                    "after the other's, which Kaldi rejects. "
                    "Use a prefix, or a suffix that starts with -."
                )
    write_blocks(directory / "utt2spk", (b"%b %b\n" % row for row in rows))
    write_speaker_tables(directory)
    for name, scope in source.list_tables().items():
        writer.write_table(name, read_consistent_table(source, name, scope), scope)
    writer.write_other_files([name for name in source.list_files() if not get_scope_by_name(name)])
    if (utt_prefix or utt_suffix) and not source.has_file("utt2uniq"):
        write_blocks(directory / "utt2uniq", sorted(b"%b %b\n" % (utts[key], key) for key in utts))


def copy_data_dir(
    src: str | Path,
    dst: str | Path,
    options: CopyOptions,
    execution: ExecutionOptions = DEFAULT_EXECUTION,
) -> None:
    for name, text in options._asdict().items():
        if " " in text or not text.isprintable():
            raise UsageError(
                f"{format_option_name(name)} {text!r}: an id cannot contain whitespace."
            )
    source = DataDir(src)
    build = partial(write_renamed_copy, source, options) if any(options) else lambda _: None
    run_stage("copy_data_dir", options, dst, build, source, execution=execution)


def run_command(args: Namespace) -> None:
    options = extract_options(CopyOptions, args)
    copy_data_dir(args.src, args.dst, options, extract_options(ExecutionOptions, args))


COMMAND = Command("copy_data_dir", __doc__, add_options, run_command)

if __name__ == "__main__":
    sys.exit(COMMAND.main())
