#!/usr/bin/env python3
"""Import a corpus in any supported format.

SRC is a data directory, which is copied verbatim; a table, or a directory that contains one; a
directory of audio and transcripts, or one such file; Lhotse manifests; LibriSpeech; or AN4.

Example: uttprep prepare_corpus corpus data/raw
"""

import sys
from argparse import Namespace
from functools import partial
from pathlib import Path

from uttprep.cli.command import Command
from uttprep.cli.parser import Parser
from uttprep.cli.stage_options import extract_options
from uttprep.datadir.directory import DataDir
from uttprep.importers.data_dir import copy_verbatim, is_data_dir
from uttprep.importers.files import CorpusSource
from uttprep.importers.formats import folder
from uttprep.importers.options import (
    DEFAULT_OPTIONS,
    ImportOptions,
    add_folder_options,
    add_import_options,
    add_table_options,
)
from uttprep.importers.writer import run_import
from uttprep.stage.output import DEFAULT_EXECUTION, ExecutionOptions
from uttprep.stage.runner import run_stage


def add_options(parser: Parser) -> None:
    add_import_options(parser, "a corpus directory, a table or a data directory")
    parser.add_argument(
        "--layout",
        choices=["auto", "folder"],
        default="auto",
        help="folder: treat SRC as audio files with one transcript each, and ignore its tables",
    )
    add_folder_options(parser)
    add_table_options(parser)


def prepare_corpus(
    src: str | Path,
    dst: str | Path,
    options: ImportOptions = DEFAULT_OPTIONS,
    execution: ExecutionOptions = DEFAULT_EXECUTION,
) -> None:
    source = CorpusSource(src)
    if options.layout == "auto" and is_data_dir(source):
        directory = DataDir(src)
        directory.check_table_names()
        build = partial(copy_verbatim, directory, encoding=options.encoding)
        run_stage(
            "prepare_corpus", options, dst, build, directory, execution=execution, carry=False
        )
        return
    is_folder = options.layout == "folder" or options.transcript_ext
    plan = folder.plan_import(source, options) if is_folder else None
    run_import("prepare_corpus", source, dst, plan, options, execution)


def run_command(args: Namespace) -> None:
    options = extract_options(ImportOptions, args)
    prepare_corpus(args.src, args.dst, options, extract_options(ExecutionOptions, args))


COMMAND = Command("prepare_corpus", __doc__, add_options, run_command)

if __name__ == "__main__":
    sys.exit(COMMAND.main())
