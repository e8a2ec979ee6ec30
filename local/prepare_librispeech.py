#!/usr/bin/env python3
"""Import LibriSpeech: one subset, or a directory of several.

The speaker is the reader. Utterances keep their ids.

Reads:   READER-CHAPTER.trans.txt and the audio beside it; SPEAKERS.TXT, in SRC or above it
Writes:  wav.scp, text, utt2spk, spk2utt, spk2gender, dropped
Example: uttprep prepare_librispeech LibriSpeech/dev-clean data/dev_clean
"""

from typing import Annotated

from uttprep.cli.script import command
from uttprep.datadir.directory import DataDir
from uttprep.importers.formats.librispeech import plan_import
from uttprep.importers.options import CorpusOptions
from uttprep.importers.writer import import_format
from uttprep.options import Destination, PathArgument

type Corpus = Annotated[PathArgument, "a subset such as dev-clean, or its parent directory"]


@command(CorpusOptions)
def prepare_librispeech(src: Corpus, dst: Destination, options: CorpusOptions) -> DataDir:
    return import_format(
        "prepare_librispeech", src, dst, options, plan_import, "a directory with .trans.txt files"
    )


if __name__ == "__main__":
    raise SystemExit(prepare_librispeech.main())
