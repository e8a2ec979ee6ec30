#!/usr/bin/env python3
"""Import CMU's AN4, or another corpus in CMU Sphinx's layout.

The speaker is the directory of the audio. Ids are as in Kaldi: an251-fash-b becomes fash-an251-b.

Reads:   etc/*.transcription, with lines such as `<s> YES </s> (an251-fash-b)`; audio under wav/
Writes:  wav.scp, text, utt2spk, spk2utt, dropped
Example: uttprep prepare_an4 an4/etc/an4_train.transcription data/train
"""

from typing import Annotated

from uttprep.cli.script import command
from uttprep.datadir.directory import DataDir
from uttprep.importers.formats.an4 import plan_import
from uttprep.importers.options import CorpusOptions
from uttprep.importers.writer import import_format
from uttprep.options import Destination, PathArgument

type Corpus = Annotated[
    PathArgument, "the directory that contains etc/ and wav/, or one .transcription file"
]


@command(CorpusOptions)
def prepare_an4(src: Corpus, dst: Destination, options: CorpusOptions) -> DataDir:
    return import_format("prepare_an4", src, dst, options, plan_import, "a .transcription file")


if __name__ == "__main__":
    raise SystemExit(prepare_an4.main())
