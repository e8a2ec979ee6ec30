#!/usr/bin/env python3
"""Import a corpus in any supported format.

SRC is a data directory, which is copied verbatim; a table, or a directory that contains one; a
directory of audio and transcripts, or one such file; Lhotse manifests; LibriSpeech; or AN4.

Example: uttprep prepare_corpus corpus data/raw
"""

from functools import partial
from typing import Annotated

from uttprep.cli.script import command
from uttprep.datadir.directory import DataDir
from uttprep.importers.corpus import ImportPlan
from uttprep.importers.data_dir import copy_verbatim, is_data_dir
from uttprep.importers.files import CorpusSource
from uttprep.importers.formats import folder
from uttprep.importers.options import ImportOptions
from uttprep.importers.registry import plan_any_format
from uttprep.importers.writer import import_format
from uttprep.options import Destination, PathArgument
from uttprep.stage.runner import run_stage


def plan_import(source: CorpusSource, options: ImportOptions) -> ImportPlan:
    uses_folder_layout = options.layout == "folder" or options.transcript_ext
    plan = folder.plan_import(source, options) if uses_folder_layout else None
    return plan or plan_any_format(source, options)


@command(ImportOptions)
def prepare_corpus(
    src: Annotated[PathArgument, "a corpus directory, a table or a data directory"],
    dst: Destination,
    options: ImportOptions,
) -> DataDir:
    source = CorpusSource(src)
    if options.layout == "auto" and is_data_dir(source):
        directory = DataDir(src)
        directory.check_table_names()
        build = partial(copy_verbatim, directory, encoding=options.encoding)
        return run_stage("prepare_corpus", options, dst, build, directory, carry=False)
    return import_format("prepare_corpus", source, dst, options, plan_import)


if __name__ == "__main__":
    raise SystemExit(prepare_corpus.main())
