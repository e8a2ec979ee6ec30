#!/usr/bin/env python3
"""Copy some of the utterances of a data directory, selected as Kaldi does.

Without options, the N utterances are spread evenly through SRC.

Reads:   every file of SRC
Writes:  the same files, for the selected utterances; dropped (the others)
Example: uttprep subset_data_dir --shortest data/train 100 data/train_short
"""

from collections.abc import Sequence
from functools import partial
from itertools import batched, chain, compress
from pathlib import Path
from typing import Annotated

from uttprep.cli.script import command
from uttprep.datadir.directory import DataDir
from uttprep.datadir.index import IdIndex
from uttprep.datadir.sampling import sample_evenly, sample_with_stride, shuffle_keys
from uttprep.datadir.schema import DROPPED_FILENAME
from uttprep.datadir.size import Size, read_lengths
from uttprep.datadir.subset import check_groups, write_subsets
from uttprep.datadir.table import LINES_PER_BLOCK, read_blocks, write_blocks
from uttprep.errors import (
    DataError,
    UsageError,
    format_count,
    format_option_name,
    format_truncated_list,
)
from uttprep.options import Count, Destination, File, Source, StageOptions
from uttprep.program import log
from uttprep.stage.output import StageOutput
from uttprep.stage.runner import run_stage

_METHODS = "first", "last", "shortest", "per_spk", "speakers", "utt_list", "spk_list"


class SubsetOptions(StageOptions):
    utterance_count: Annotated[Count | None, "not with a list"] = None
    first: Annotated[bool, "the first N utterances"] = False
    last: Annotated[bool, "the last N utterances"] = False
    shortest: Annotated[bool, "the N shortest, by utt2num_frames, segments or utt2dur"] = False
    per_spk: Annotated[bool, "up to N utterances of each speaker"] = False
    speakers: Annotated[bool, "whole speakers, sampled at random until there are N utterances"] = (
        False
    )
    utt_list: Annotated[File | None, "the utterances in the first column of this file"] = None
    spk_list: Annotated[File | None, "the speakers in the first column of this file"] = None
    seed: Annotated[int, "for --speakers"] = 0

    def check_conflicts(self) -> None:
        methods = [format_option_name(name) for name in _METHODS if getattr(self, name)]
        if len(methods) > 1:
            raise UsageError(f"{' and '.join(methods)} are mutually exclusive.")
        if bool(self.utterance_count) == bool(self.utt_list or self.spk_list):
            raise UsageError("give SRC N DST, or else SRC DST with --utt-list or --spk-list.")


def read_listed_indices(path: Path, ids: IdIndex, noun: str) -> list[int]:
    keys = set(chain.from_iterable(block.raw_keys for block in read_blocks(path)))
    indices = list(compress(range(len(ids)), map(keys.__contains__, ids.keys)))
    unknown = (
        sorted(map(bytes.decode, keys.difference(ids.keys))) if len(indices) < len(keys) else []
    )
    if not indices:
        content = f"it has {unknown[0]}" if unknown else "it is empty"
        raise DataError(f"{path} lists no {noun} of SRC: {content}, and SRC has {ids.get_id(0)}.")
    if unknown:
        count = format_count(len(unknown), noun)
        log.warning(f"SRC lacks {count} of {path}:\n{format_truncated_list(unknown)}")
    return indices


def select_utterances(source: DataDir, options: SubsetOptions) -> Sequence[int]:
    indices, count = source.all_indices, options.utterance_count or 0
    if options.utt_list:
        return read_listed_indices(Path(options.utt_list), source.utterance_ids, "utterance")
    if options.spk_list:
        speakers = read_listed_indices(Path(options.spk_list), source.speakers.ids, "speaker")
        members = list(source.speakers.group_indices(indices).values())
        return sorted(chain.from_iterable(map(members.__getitem__, speakers)))
    if options.per_spk:
        groups = source.speakers.group_indices(indices)
        return sorted(i for group in groups.values() for i in sample_with_stride(group, count))
    if count > len(indices):
        total = format_count(len(indices), "utterance")
        raise DataError(f"{source.path} has only {total}, not {count:,}.")
    if options.speakers:
        groups, selected = source.speakers.group_indices(indices), list[int]()
        for speaker in shuffle_keys(groups, options.seed):
            if len(selected) < count:
                selected += groups[speaker]
        return sorted(selected)
    if options.shortest:
        lengths = read_lengths(source, ["utt2num_frames", "segments", "utt2dur"])
        return sorted(sorted(indices, key=lengths.__getitem__)[:count])
    if options.first or options.last:
        return indices[:count] if options.first else indices[-count:]
    return sample_evenly(len(indices), count)


def write_subset(source: DataDir, options: SubsetOptions, output: StageOutput) -> None:
    check_groups(source)
    selected, ids = select_utterances(source, options), source.utterance_ids
    batches = batched(ids.iter_other_keys(selected), LINES_PER_BLOCK, strict=False)
    dropped = (b" not chosen\n".join([*batch, b""]) for batch in batches)
    write_blocks(output.staging_directory / DROPPED_FILENAME, dropped)
    output.size_in = Size(len(ids))
    [output.size_out] = write_subsets(source, output.staging_directory, {".": selected})


@command(SubsetOptions, operands=["src", "utterance_count", "dst"])
def subset_data_dir(src: Source, dst: Destination, options: SubsetOptions) -> DataDir:
    source = DataDir(src)
    # Hashing SRC would be much of the run time, so its files count by size and mtime.
    build = partial(write_subset, source, options)
    return run_stage("subset_data_dir", options, dst, build, watched_sources=[source])


if __name__ == "__main__":
    raise SystemExit(subset_data_dir.main())
