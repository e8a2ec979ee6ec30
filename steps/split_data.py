#!/usr/bin/env python3
"""Split a data directory into N parts for parallel jobs, as Kaldi does.

Reads:   every file of DIR
Writes:  DIR/splitN/1 ... N, or DIR/splitNutt/1 ... N with --per-utt
Example: uttprep split_data data/train 4
"""

import sys
from argparse import Namespace
from collections.abc import Sequence
from functools import partial
from itertools import chain
from pathlib import Path
from typing import NamedTuple

from uttprep.cli.command import Command, log
from uttprep.cli.parser import Parser, parse_boolean, parse_positive_int
from uttprep.cli.stage_options import add_stage_options, extract_options
from uttprep.datadir.directory import DataDir
from uttprep.datadir.sampling import partition_by_size, partition_equally
from uttprep.datadir.size import sum_sizes
from uttprep.datadir.subset import check_groups, write_subsets
from uttprep.errors import DataError, format_count
from uttprep.stage.output import DEFAULT_EXECUTION, ExecutionOptions, StageOutput
from uttprep.stage.runner import run_stage


class SplitOptions(NamedTuple):
    parts: int
    per_utt: bool = False


def add_options(parser: Parser) -> None:
    parser.add_argument("src", metavar="DIR", help="data directory to split")
    parser.add_argument("parts", metavar="N", type=parse_positive_int, help="number of parts")
    parser.add_argument(
        "--per-utt",
        type=parse_boolean,
        default=False,
        help="make parts of equal size, even if that splits a speaker",
    )
    add_stage_options(parser)


def partition_utterances(source: DataDir, count: int, per_utt: bool) -> Sequence[Sequence[int]]:
    if (total := len(source.all_indices)) < count:
        raise DataError(f"{format_count(total, 'utterance')} cannot fill {count:,} parts.")
    if per_utt:
        return partition_equally(total, count)
    speakers = list(source.speakers.group_indices(source.all_indices).values())
    if len(speakers) < count:
        raise DataError(
            f"{format_count(len(speakers), 'speaker')} cannot fill {count:,} parts. "
            "Reduce N, or add --per-utt."
        )
    ranges = partition_by_size(list(map(len, speakers)), count)
    return [sorted(chain.from_iterable(map(speakers.__getitem__, part))) for part in ranges]


def write_parts(source: DataDir, options: SplitOptions, output: StageOutput) -> None:
    check_groups(source)
    parts = partition_utterances(source, *options)
    subsets = {output.staging_directory / str(n): part for n, part in enumerate(parts, 1)}
    output.size_in = output.size_out = sum_sizes(write_subsets(source, subsets))
    min_size, max_size = min(map(len, parts)), max(map(len, parts))
    sizes = f"{min_size:,} to " * (min_size < max_size) + format_count(max_size, "utterance")
    log.info(f"{format_count(len(parts), 'part')} of {sizes}")


def split_data(
    src: str | Path, options: SplitOptions, execution: ExecutionOptions = DEFAULT_EXECUTION
) -> None:
    source = DataDir(src)
    dst = source.path / f"split{options.parts}{'utt' * options.per_utt}"
    build = partial(write_parts, source, options)
    run_stage("split_data", options, dst, build, source, execution=execution, parts=True)


def run_command(args: Namespace) -> None:
    options = extract_options(SplitOptions, args)
    split_data(args.src, options, extract_options(ExecutionOptions, args))


COMMAND = Command("split_data", __doc__, add_options, run_command)

if __name__ == "__main__":
    sys.exit(COMMAND.main())
