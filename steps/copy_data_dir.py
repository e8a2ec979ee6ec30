#!/usr/bin/env python3
"""Copy a data directory, with its tables sorted and normalized, and optionally with new ids.

Recording ids do not change, unless there is no `segments` and so they are the utterance ids.

Reads:   every file of SRC
Writes:  the same files; utt2uniq if utterances are renamed. Audio stays where it is
Example: uttprep copy_data_dir --utt-prefix sp1- --spk-prefix sp1- data/train data/train_sp1
"""

from collections.abc import Sequence
from functools import partial
from itertools import pairwise
from typing import Annotated

from uttprep.cli.script import command
from uttprep.datadir.carry import write_speaker_tables
from uttprep.datadir.directory import DataDir
from uttprep.datadir.subset import SubsetWriter, check_groups
from uttprep.datadir.table import write_blocks
from uttprep.errors import DataError
from uttprep.options import Destination, Source, StageOptions, Syntax
from uttprep.stage.output import StageOutput
from uttprep.stage.runner import run_stage


def parse_affix(text: str) -> str:
    if " " in text or not text.isprintable():
        raise ValueError(f"{text!r}: an id cannot contain whitespace")
    return text


type Affix = Annotated[str, Syntax("TEXT", parse_affix)]


class CopyOptions(StageOptions):
    utt_prefix: Annotated[Affix, "prefix for each utterance id"] = ""
    utt_suffix: Annotated[Affix, "suffix for each utterance id"] = ""
    spk_prefix: Annotated[Affix, "prefix for each speaker id"] = ""
    spk_suffix: Annotated[Affix, "suffix for each speaker id"] = ""


def write_renamed_copy(source: DataDir, affixes: Sequence[str], output: StageOutput) -> None:
    check_groups(source)
    directory = output.staging_directory
    writer = SubsetWriter(source, {directory: source.all_indices})
    utt_prefix, utt_suffix, spk_prefix, spk_suffix = map(str.encode, affixes)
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
    writer.write_files(directory)
    if (utt_prefix or utt_suffix) and not source.has_file("utt2uniq"):
        write_blocks(directory / "utt2uniq", sorted(b"%b %b\n" % (utts[key], key) for key in utts))


@command(CopyOptions)
def copy_data_dir(src: Source, dst: Destination, options: CopyOptions) -> DataDir:
    source = DataDir(src)
    affixes = options.utt_prefix, options.utt_suffix, options.spk_prefix, options.spk_suffix
    build = partial(write_renamed_copy, source, affixes) if any(affixes) else lambda _: None
    return run_stage("copy_data_dir", options, dst, build, source)


if __name__ == "__main__":
    raise SystemExit(copy_data_dir.main())
