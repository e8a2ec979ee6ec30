#!/usr/bin/env python3
"""Import a table of audio and transcripts: CSV, TSV, JSON, a workbook or Parquet.

Columns are found by their names, as in Common Voice, NeMo manifests and spreadsheets.

Writes:  wav.scp, text, utt2spk, spk2utt, dropped; and as the columns allow, segments, utt2lang,
         utt2channel, spk2gender, utt2original_id
Example: uttprep prepare_table cv-corpus/fr/train.tsv data/train
"""

import sys
from argparse import Namespace

from uttprep.cli.command import Command
from uttprep.cli.parser import Parser
from uttprep.importers.corpus import ImportPlan
from uttprep.importers.files import CorpusSource
from uttprep.importers.formats import parquet
from uttprep.importers.options import (
    ImportOptions,
    add_import_options,
    add_table_options,
)
from uttprep.importers.table.rows import plan_table_import
from uttprep.importers.writer import run_import_command


def add_options(parser: Parser) -> None:
    add_import_options(parser, "the table")
    add_table_options(parser)


def plan_import(source: CorpusSource, options: ImportOptions) -> ImportPlan:
    return parquet.plan_import(source, options) or plan_table_import(source, options)


def run_command(args: Namespace) -> None:
    run_import_command(args, plan_import, "a table")


COMMAND = Command("prepare_table", __doc__, add_options, run_command)

if __name__ == "__main__":
    sys.exit(COMMAND.main())
