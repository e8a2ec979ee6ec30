#!/usr/bin/env python3
"""Flag suspect utterances, and drop only those that you ask it to.

Reads:   any of text, utt2dur, segments, utt2lang, time_map, oov and flags.*;
         audio headers only if no table gives durations
Writes:  flags, dropped
Example: uttprep filter_data_dir --min-duration 0.5 --drop-flags no_speech,empty_text \\
             data/train data/train_kept
"""

import sys
from argparse import Namespace
from pathlib import Path

from uttprep.cli.command import Command
from uttprep.cli.parser import Parser, parse_boolean, parse_non_negative
from uttprep.cli.stage_options import add_stage_options, extract_options
from uttprep.datadir.directory import DataDir
from uttprep.quality.flags import FLAGS, parse_flag_names
from uttprep.quality.options import FilterOptions
from uttprep.stage.output import DEFAULT_EXECUTION, ExecutionOptions, StageOutput
from uttprep.stage.runner import run_stage


def add_options(parser: Parser) -> None:
    add = parser.add_argument
    add("src", help="data directory to read")
    add("dst", help="data directory to write")
    add(
        "--min-duration", type=parse_non_negative, metavar="SECONDS", help="drop shorter utterances"
    )
    add("--max-duration", type=parse_non_negative, metavar="SECONDS", help="drop longer utterances")
    for limit, comparison in ("min", "fewer"), ("max", "more"):
        add(
            f"--{limit}-speaking-rate",
            type=parse_non_negative,
            metavar="RATE",
            help=f"drop utterances with {comparison} letters per second; read speech has about 12",
        )
    add(
        "--drop-empty-text", type=parse_boolean, default=False, help="drop utterances with no words"
    )
    add(
        "--drop-flags",
        type=parse_flag_names,
        metavar="FLAG,...",
        help=f"drop utterances with one of these flags: {', '.join(FLAGS)}; or `any`",
    )
    add(
        "--drop-list",
        type=Path,
        metavar="FILE",
        help="drop the ids in this file, one per line, such as the drop.txt that the report saves",
    )
    add_stage_options(parser, jobs=True, on_error=True)
    parser.checks.append(lambda args: extract_options(FilterOptions, args).check_limits())


def filter_data_dir(
    src: str | Path,
    dst: str | Path,
    options: FilterOptions,
    execution: ExecutionOptions = DEFAULT_EXECUTION,
) -> None:
    options.check_limits()
    source = DataDir(src)

    def build_output(output: StageOutput) -> None:
        from uttprep.quality.filtering import filter_utterances

        filter_utterances(source, output, options)

    reads_audio = not source.has_file("utt2dur")  # A segment that ends at -1 has no duration.
    run_stage(
        COMMAND.name,
        options,
        dst,
        build_output,
        source,
        execution=execution,
        reads_audio=reads_audio,
    )


def run_command(args: Namespace) -> None:
    options = extract_options(FilterOptions, args)
    filter_data_dir(args.src, args.dst, options, extract_options(ExecutionOptions, args))


COMMAND = Command("filter_data_dir", __doc__, add_options, run_command)

if __name__ == "__main__":
    sys.exit(COMMAND.main())
