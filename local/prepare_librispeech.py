#!/usr/bin/env python3
"""Import LibriSpeech: one subset, or a directory of several.

The speaker is the reader. Utterances keep their ids.

Reads:   READER-CHAPTER.trans.txt and the audio beside it; SPEAKERS.TXT, in SRC or above it
Writes:  wav.scp, text, utt2spk, spk2utt, spk2gender, dropped
Example: uttprep prepare_librispeech LibriSpeech/dev-clean data/dev_clean
"""

import sys
from argparse import Namespace

from uttprep.cli.command import Command
from uttprep.cli.parser import Parser
from uttprep.importers.formats import librispeech
from uttprep.importers.options import (
    add_import_options,
)
from uttprep.importers.writer import run_import_command


def add_options(parser: Parser) -> None:
    add_import_options(parser, "a subset such as dev-clean, or its parent directory")


def run_command(args: Namespace) -> None:
    run_import_command(args, librispeech.plan_import, "a directory with .trans.txt files")


COMMAND = Command("prepare_librispeech", __doc__, add_options, run_command)

if __name__ == "__main__":
    sys.exit(COMMAND.main())
