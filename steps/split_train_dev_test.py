#!/usr/bin/env python3
"""Split a data directory into train, dev and test sets that share no speaker.

A size is a fraction of the utterances (0.1 or 10%), a count of them (500), or hours (2.5h). Whole
speakers are sampled, so the sizes are approximate. The same seed gives the same sets.

Reads:   every file of SRC
Writes:  DST/train, DST/dev, DST/test
Example: uttprep split_train_dev_test --dev 5% --test 5% data/all data/sets
"""

import logging
import re
from collections.abc import Mapping, Sequence
from functools import partial
from itertools import chain
from pathlib import Path
from typing import Annotated, NamedTuple

from uttprep.cli.script import command
from uttprep.datadir.directory import DataDir
from uttprep.datadir.durations import DURATION_TABLES
from uttprep.datadir.sampling import select_by_weight, shuffle_keys
from uttprep.datadir.size import read_lengths, sum_sizes
from uttprep.datadir.subset import check_groups, write_subsets
from uttprep.errors import DataError, format_count
from uttprep.options import PathArgument, Source, StageOptions, Syntax
from uttprep.stage.output import StageOutput
from uttprep.stage.runner import run_stage

log = logging.getLogger("uttprep")


class SetSize(NamedTuple):
    number: float
    unit: str
    """`fraction`, `utterances` or `seconds`."""


def parse_set_size(text: str) -> SetSize:
    if match := re.fullmatch(r"([0-9]*\.?[0-9]+) ?([%h]?)", text.lower()):
        number, unit = float(match[1]), match[2]
        if unit == "h":
            return SetSize(number * 3600, "seconds")
        if unit or number < 1:
            return SetSize(number / 100 if unit else number, "fraction")
        if text.isdecimal():
            return SetSize(number, "utterances")
    raise ValueError(f"expected a size such as 0.1, 10%, 500 or 2.5h, not {text!r}")


def check_set_size(text: str) -> str:
    parse_set_size(text)
    return text


type SizeText = Annotated[str | float, Syntax("SIZE", check_set_size)]


class SetOptions(StageOptions):
    dev: Annotated[SizeText, "size of the dev set; 0 for none"] = "10%"
    test: Annotated[SizeText, "size of the test set; 0 for none"] = "10%"
    seed: Annotated[int, "seed of the speaker sample"] = 0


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
    sizes = {"test": parse_set_size(str(options.test)), "dev": parse_set_size(str(options.dev))}
    sizes = {name: size for name, size in sizes.items() if size.number}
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


@command(SetOptions)
def split_train_dev_test(
    src: Source,
    dst: Annotated[PathArgument, "parent of the three data directories"],
    options: SetOptions,
) -> dict[str, DataDir]:
    source = DataDir(src)
    build = partial(write_sets, source, options)
    run_stage("split_train_dev_test", options, dst, build, source, parts=True)
    paths = (Path(dst, name) for name in ("train", "dev", "test"))
    return {path.name: DataDir(path) for path in paths if path.is_dir()}


if __name__ == "__main__":
    raise SystemExit(split_train_dev_test.main())
