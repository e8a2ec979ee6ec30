#!/usr/bin/env python3
"""Import a directory of audio with .txt, .lab or TextGrid transcripts.

A transcript has the stem of its audio, and is beside it or in a parallel directory (wav/ and txt/).
The intervals of a TextGrid become segments. Unpaired files are listed in `dropped`.

Writes:  wav.scp, text, utt2spk, spk2utt, dropped; segments, if transcripts have times
Example: uttprep prepare_folder --tier ortho interviews data/interviews
"""

from typing import Annotated

from uttprep.cli.script import command
from uttprep.datadir.directory import DataDir
from uttprep.importers.formats.folder import plan_import
from uttprep.importers.options import FolderOptions
from uttprep.importers.writer import import_format
from uttprep.options import Destination, PathArgument

type Corpus = Annotated[PathArgument, "the corpus directory"]


@command(FolderOptions)
def prepare_folder(src: Corpus, dst: Destination, options: FolderOptions) -> DataDir:
    return import_format("prepare_folder", src, dst, options, plan_import, "a directory")


if __name__ == "__main__":
    raise SystemExit(prepare_folder.main())
