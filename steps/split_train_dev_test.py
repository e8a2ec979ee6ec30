#!/usr/bin/env python3
"""Split a data directory into train, dev and test sets that share no speaker.

A size is a fraction of the utterances (0.1 or 10%), a count of them (500), or hours (2.5h). Whole
speakers are sampled, so the sizes are approximate. The same seed gives the same sets.

Reads:   every file of SRC
Writes:  DST/train, DST/dev, DST/test
Example: uttprep split_train_dev_test --dev 5% --test 5% data/all data/sets
"""

import re
import sys
from argparse import ArgumentTypeError, Namespace
from collections.abc import Mapping, Sequence
from functools import partial
from itertools import chain
from pathlib import Path
from typing import NamedTuple

from uttprep.cli.command import Command, log
from uttprep.cli.parser import Parser
from uttprep.cli.stage_options import add_stage_options, extract_options
from uttprep.datadir.directory import DataDir
from uttprep.datadir.sampling import select_by_weight, shuffle_keys
from uttprep.datadir.size import DURATION_TABLES, read_lengths, sum_sizes
from uttprep.datadir.subset import check_groups, write_subsets
from uttprep.errors import DataError, format_count
from uttprep.stage.output import DEFAULT_EXECUTION, ExecutionOptions, StageOutput
from uttprep.stage.runner import run_stage


class SetSize(NamedTuple):
    number: float
    unit: str
    """`fraction`, `utterances` or `seconds`."""


class SetOptions(NamedTuple):
    dev: SetSize = SetSize(0.1, "fraction")
    test: SetSize = SetSize(0.1, "fraction")
    seed: int = 0


def parse_set_size(text: str) -> SetSize:
    if match := re.fullmatch(r"([0-9]*\.?[0-9]+) ?([%h]?)", text.lower()):
        number, unit = float(match[1]), match[2]
        if unit == "h":
            return SetSize(number * 3600, "seconds")
        if unit or number < 1:
            return SetSize(number / 100 if unit else number, "fraction")
        if text.isdecimal():
            return SetSize(number, "utterances")
    raise ArgumentTypeError(f"expected a size such as 0.1, 10%, 500 or 2.5h, not {text!r}")


def add_options(parser: Parser) -> None:
    parser.add_argument("src", help="data directory to read")
    parser.add_argument("dst", help="parent of the three data directories")
    for name in "dev", "test":
        help_text = f"size of the {name} set; 0 for none"
        parser.add_argument(
            f"--{name}", type=parse_set_size, default="10%", metavar="SIZE", help=help_text
        )
    parser.add_argument("--seed", type=int, default=0, help="seed of the speaker sample")
    add_stage_options(parser)


def group_linked_speakers(source: DataDir) -> Mapping[bytes, Sequence[int]]:
    """Utterance indices by speaker, with a union of the speakers that utt2uniq links."""
    groups = source.speakers.group_indices(source.all_indices)
    if not source.has_file("utt2uniq"):
        return groups
    parents = {speaker: speaker for speaker in groups}

    def find_root(speaker: bytes) -> bytes:
        while parents[speaker] != speaker:
            parents[speaker] = parents[parents[speaker]]
            speaker = parents[speaker]
        return speaker

    originals = list(source.read_indexed_table("utt2uniq").iter_field(1, 2))
    first_speakers: dict[bytes, bytes] = {}
    for speaker, indices in groups.items():
        for original in filter(None, map(originals.__getitem__, indices)):
            if (other := first_speakers.setdefault(original, speaker)) != speaker:
                parents[find_root(speaker)] = find_root(other)
    merged: dict[bytes, list[int]] = {}
    for speaker, indices in groups.items():
        merged.setdefault(find_root(speaker), []).extend(indices)
    return merged


def sample_sets(source: DataDir, options: SetOptions) -> dict[str, list[int]]:
    # Test is sampled first, so that it does not depend on --dev.
    sizes = {n: size for n, size in [("test", options.test), ("dev", options.dev)] if size.number}
    groups = group_linked_speakers(source)
    if len(groups) <= len(sizes):
        raise DataError(
            f"{format_count(len(groups), 'speaker')} cannot fill {len(sizes) + 1} speaker-disjoint "
            "sets. To select utterances regardless of speaker, use uttprep subset_data_dir."
        )
    remaining = {speaker: groups[speaker] for speaker in shuffle_keys(groups, options.seed)}
    sets: dict[str, list[int]] = {}
    for name, (number, unit) in sizes.items():
        weights: dict[bytes, float] = {key: len(indices) for key, indices in remaining.items()}
        if unit == "seconds":
            get_duration = read_lengths(source, DURATION_TABLES).__getitem__
            weights = {key: sum(map(get_duration, indices)) for key, indices in remaining.items()}
        target = number * len(source.utterance_ids) if unit == "fraction" else number
        if target >= sum(weights.values()):
            raise DataError(f"--{name} would leave nothing for train. Reduce it.")
        selected = select_by_weight(weights, target, min_left=len(sizes) - len(sets))
        sets[name] = sorted(chain.from_iterable(map(remaining.pop, selected)))
    return {"train": sorted(chain.from_iterable(remaining.values())), **dict(sorted(sets.items()))}


def write_sets(source: DataDir, options: SetOptions, output: StageOutput) -> None:
    check_groups(source)
    sets, total = sample_sets(source, options), len(source.utterance_ids)
    sizes = write_subsets(source, {output.staging_directory / name: sets[name] for name in sets})
    output.size_in = output.size_out = sum_sizes(sizes)
    for (name, indices), size in zip(sets.items(), sizes, strict=True):
        speakers = format_count(len(source.speakers.find_groups(indices)), "speaker")
        log.info(f"{name}: {size} of {speakers}, {len(indices) / total:.1%}")
    if len(source.speakers.ids) == total:
        log.warning("each utterance has its own speaker id, so one person may be in several sets")


def split_train_dev_test(
    src: str | Path,
    dst: str | Path,
    options: SetOptions,
    execution: ExecutionOptions = DEFAULT_EXECUTION,
) -> None:
    source = DataDir(src)
    build = partial(write_sets, source, options)
    run_stage("split_train_dev_test", options, dst, build, source, execution=execution, parts=True)


def run_command(args: Namespace) -> None:
    options = extract_options(SetOptions, args)
    split_train_dev_test(args.src, args.dst, options, extract_options(ExecutionOptions, args))


COMMAND = Command("split_train_dev_test", __doc__, add_options, run_command)

if __name__ == "__main__":
    sys.exit(COMMAND.main())
