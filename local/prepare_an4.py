#!/usr/bin/env python3
"""Import CMU's AN4, or another corpus in CMU Sphinx's layout.

The speaker is the directory of the audio. Ids are as in Kaldi: an251-fash-b becomes fash-an251-b.

Reads:   etc/*.transcription, with lines such as `<s> YES </s> (an251-fash-b)`; audio under wav/
Writes:  wav.scp, text, utt2spk, spk2utt, dropped
Example: uttprep prepare_an4 an4/etc/an4_train.transcription data/train
"""

import sys
from argparse import Namespace

from uttprep.cli.command import Command
from uttprep.cli.parser import Parser
from uttprep.importers.formats import an4
from uttprep.importers.options import (
    add_import_options,
)
from uttprep.importers.writer import run_import_command


def add_options(parser: Parser) -> None:
    add_import_options(
        parser, "the directory that contains etc/ and wav/, or one .transcription file"
    )


def run_command(args: Namespace) -> None:
    run_import_command(args, an4.plan_import, "a .transcription file")


COMMAND = Command("prepare_an4", __doc__, add_options, run_command)

if __name__ == "__main__":
    sys.exit(COMMAND.main())
