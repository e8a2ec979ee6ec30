#!/usr/bin/env python3
"""Import a directory of audio with .txt, .lab or TextGrid transcripts.

A transcript has the stem of its audio, and is beside it or in a parallel directory (wav/ and txt/).
The intervals of a TextGrid become segments. Unpaired files are listed in `dropped`.

Writes:  wav.scp, text, utt2spk, spk2utt, dropped; segments, if transcripts have times
Example: uttprep prepare_folder --tier ortho interviews data/interviews
"""

import sys
from argparse import Namespace

from uttprep.cli.command import Command
from uttprep.cli.parser import Parser
from uttprep.importers.formats import folder
from uttprep.importers.options import (
    add_folder_options,
    add_import_options,
)
from uttprep.importers.writer import run_import_command


def add_options(parser: Parser) -> None:
    add_import_options(parser, "the corpus directory")
    add_folder_options(parser)


def run_command(args: Namespace) -> None:
    run_import_command(args, folder.plan_import, "a directory")


COMMAND = Command("prepare_folder", __doc__, add_options, run_command)

if __name__ == "__main__":
    sys.exit(COMMAND.main())
