#!/usr/bin/env python3
"""Import a table of audio and transcripts: CSV, TSV, JSON, a workbook or Parquet.

Columns are found by their names, as in Common Voice, NeMo manifests and spreadsheets.

Writes:  wav.scp, text, utt2spk, spk2utt, dropped; and as the columns allow, segments, utt2lang,
         utt2channel, spk2gender, utt2original_id
Example: uttprep prepare_table cv-corpus/fr/train.tsv data/train
"""

from typing import Annotated

from uttprep.cli.script import command
from uttprep.datadir.directory import DataDir
from uttprep.importers.corpus import ImportPlan
from uttprep.importers.files import CorpusSource
from uttprep.importers.formats import parquet
from uttprep.importers.options import ImportOptions, TableOptions
from uttprep.importers.table import rows
from uttprep.importers.writer import import_format
from uttprep.options import Destination, PathArgument


def plan_import(source: CorpusSource, options: ImportOptions) -> ImportPlan:
    return parquet.plan_import(source, options) or rows.plan_import(source, options)


type Corpus = Annotated[PathArgument, "the table"]


@command(TableOptions)
def prepare_table(src: Corpus, dst: Destination, options: TableOptions) -> DataDir:
    return import_format("prepare_table", src, dst, options, plan_import, "a table")


if __name__ == "__main__":
    raise SystemExit(prepare_table.main())
