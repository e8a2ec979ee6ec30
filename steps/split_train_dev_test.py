#!/usr/bin/env python3
"""Split a data directory into train, dev and test sets that share no speaker.

A size is a fraction of the utterances (0.1 or 10%), a count of them (500), or hours (2.5h). Whole
speakers are sampled, so the sizes are approximate. Copies of the same audio stay in one set. The
same seed gives the same sets.

Reads:   every file of SRC; the audio of the utterances that utt2fingerprint lacks
Writes:  DST/train, DST/dev, DST/test
Example: uttprep split_train_dev_test --dev 5% --test 5% data/all data/sets
"""

import re
from functools import partial
from itertools import chain
from pathlib import Path
from typing import Annotated, Literal

from uttprep.cli.script import command
from uttprep.datadir.directory import DataDir
from uttprep.datadir.index import UtteranceGroups
from uttprep.datadir.sampling import select_by_weight, shuffle_keys
from uttprep.datadir.schema import FINGERPRINTS_FILENAME, Scope
from uttprep.datadir.size import DURATION_TABLES, read_lengths, sum_sizes
from uttprep.datadir.subset import check_groups, write_subsets
from uttprep.datadir.table import stream_rows
from uttprep.errors import DataError, format_count
from uttprep.options import JobCount, PathArgument, Source, StageOptions, Syntax
from uttprep.program import log
from uttprep.quality.linked_groups import (
    complete_fingerprints,
    lacks_fingerprints,
    merge_linked_groups,
)
from uttprep.stage.output import StageOutput
from uttprep.stage.runner import run_stage


def parse_set_size(text: str) -> tuple[float, Literal["fraction", "utterances", "seconds"]]:
    if match := re.fullmatch(r"([0-9]*\.?[0-9]+) ?([%h]?)", text.lower()):
        number, unit = float(match[1]), match[2]
        if unit == "h":
            return number * 3600, "seconds"
        if unit or number < 1:
            return number / 100 if unit else number, "fraction"
        if text.isdecimal():
            return number, "utterances"
    raise ValueError(f"expected a size such as 0.1, 10%, 500 or 2.5h, not {text!r}")


def check_set_size(text: str) -> str:
    parse_set_size(text)
    return text


type SizeText = Annotated[str | float, Syntax("SIZE", check_set_size)]


class SetOptions(StageOptions):
    dev: Annotated[SizeText, "size of the dev set; 0 for none"] = "10%"
    test: Annotated[SizeText, "size of the test set; 0 for none"] = "10%"
    by: Annotated[Literal["speaker", "recording", "utterance"], "what no two sets share"] = (
        "speaker"
    )
    seed: Annotated[int, "seed of the sample"] = 0
    fingerprint: Annotated[bool, "decode audio that utt2fingerprint lacks, to find copies"] = True
    nj: JobCount = None


def read_groups(source: DataDir, unit: str) -> UtteranceGroups:
    keys = source.utterance_ids.keys
    if unit == "recording" and source.has_file("time_map") and not source.has_file("segments"):
        # Trimming made each utterance a file, and only time_map names its source.
        rows = stream_rows(source.get_path("time_map"))
        names = {utt.encode(): b"".join(value.encode().split(None, 2)[1:2]) for utt, value in rows}
        return UtteranceGroups(names.get(key) or key for key in keys)
    return source.get_groups(Scope(unit)) or UtteranceGroups(keys)


def sample_sets(source: DataDir, options: SetOptions) -> dict[str, list[int]]:
    # Test is sampled first, so that it does not depend on --dev.
    sizes = {"test": parse_set_size(str(options.test)), "dev": parse_set_size(str(options.dev))}
    sizes = {name: (number, unit) for name, (number, unit) in sizes.items() if number}
    groups = merge_linked_groups(
        source, read_groups(source, options.by).group_indices(source.all_indices)
    )
    if len(groups) <= len(sizes):
        raise DataError(
            f"{format_count(len(groups), options.by)} cannot fill {len(sizes) + 1} {options.by}-"
            "disjoint sets; those that share audio count as one. Give another --by, or drop the "
            "copies with filter_data_dir --drop-flags duplicate_audio."
        )
    remaining = {key: groups[key] for key in shuffle_keys(groups, options.seed)}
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
    fingerprints_path = output.staging_directory / FINGERPRINTS_FILENAME
    if options.fingerprint and lacks_fingerprints(source):
        complete_fingerprints(source, output, fingerprints_path)
    sets, total = sample_sets(source, options), len(source.utterance_ids)
    sizes = write_subsets(source, output.staging_directory, sets)
    fingerprints_path.unlink(missing_ok=True)
    output.size_in = output.size_out = sum_sizes(sizes)
    for (name, indices), size in zip(sets.items(), sizes, strict=True):
        speakers = format_count(len(source.speakers.find_groups(indices)), "speaker")
        log.info(f"{name}: {size} of {speakers}, {len(indices) / total:.1%}")
    if options.by == "speaker":
        # An importer that finds no speaker writes the id of the utterance or of its recording.
        names = {*source.utterance_ids.keys, *read_groups(source, "recording").ids.keys}
        if len(source.speakers.ids) == total or not names.isdisjoint(source.speakers.ids.keys):
            log.warning(
                "speakers are unknown where utt2spk has one per utterance or recording, so the "
                "split cannot keep them apart: one person may be in several sets"
            )


@command(SetOptions)
def split_train_dev_test(
    src: Source,
    dst: Annotated[PathArgument, "parent of the three data directories"],
    options: SetOptions,
) -> dict[str, DataDir]:
    source = DataDir(src)
    decodes = options.fingerprint and lacks_fingerprints(source)
    build = partial(write_sets, source, options)
    run_stage("split_train_dev_test", options, dst, build, source, reads_audio=decodes, parts=True)
    paths = (Path(dst, name) for name in ("train", "dev", "test"))
    return {path.name: DataDir(path) for path in paths if path.is_dir()}


if __name__ == "__main__":
    raise SystemExit(split_train_dev_test.main())
