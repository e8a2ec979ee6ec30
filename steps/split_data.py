#!/usr/bin/env python3
"""Split a data directory into N parts for parallel jobs, as Kaldi does.

Reads:   every file of DIR
Writes:  DIR/splitN/1 ... N, or DIR/splitNutt/1 ... N with --per-utt
Example: uttprep split_data data/train 4
"""

from collections.abc import Sequence
from functools import partial
from itertools import chain
from typing import Annotated

from uttprep.cli.script import command
from uttprep.datadir.directory import DataDir
from uttprep.datadir.sampling import partition_by_size, partition_equally
from uttprep.datadir.size import sum_sizes
from uttprep.datadir.subset import check_groups, write_subsets
from uttprep.errors import DataError, format_count
from uttprep.options import Count, PathArgument, StageOptions, Syntax
from uttprep.program import log
from uttprep.stage.output import StageOutput
from uttprep.stage.runner import run_stage


class SplitOptions(StageOptions):
    parts: Annotated[Count, "number of parts"]
    per_utt: Annotated[bool, "make parts of equal size, even if that splits a speaker"] = False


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
    parts = partition_utterances(source, options.parts, options.per_utt)
    subsets = {str(number): part for number, part in enumerate(parts, 1)}
    sizes = write_subsets(source, output.staging_directory, subsets)
    output.size_in = output.size_out = sum_sizes(sizes)
    min_size, max_size = min(map(len, parts)), max(map(len, parts))
    lower_bound = f"{min_size:,} to " if min_size < max_size else ""
    log.info(
        f"{format_count(len(parts), 'part')} of {lower_bound}{format_count(max_size, 'utterance')}"
    )


@command(SplitOptions, operands=["src", "parts"])
def split_data(
    src: Annotated[PathArgument, "data directory to split", Syntax("DIR")], options: SplitOptions
) -> list[DataDir]:
    source = DataDir(src)
    dst = source.path / f"split{options.parts}{'utt' if options.per_utt else ''}"
    build = partial(write_parts, source, options)
    run_stage("split_data", options, dst, build, source, parts=True)
    return [DataDir(dst / str(number)) for number in range(1, options.parts + 1)]


if __name__ == "__main__":
    raise SystemExit(split_data.main())
