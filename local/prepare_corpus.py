#!/usr/bin/env python3
"""Import a corpus in any supported format.

SRC is a data directory, which is copied verbatim; a table, or a directory that contains one; a
directory of audio and transcripts, or one such file; Lhotse manifests; LibriSpeech; or AN4.

Example: uttprep prepare_corpus corpus data/raw
"""

import codecs
import os
import shutil
from functools import partial
from typing import Annotated

from uttprep.cli.script import command
from uttprep.datadir.directory import DataDir, get_first_field, normalize_table_name
from uttprep.datadir.schema import get_scope_by_name
from uttprep.datadir.size import Size
from uttprep.importers.corpus import ImportPlan
from uttprep.importers.files import CorpusSource
from uttprep.importers.formats import folder
from uttprep.importers.options import ImportOptions
from uttprep.importers.registry import plan_any_format
from uttprep.importers.transcripts import read_corpus_text
from uttprep.importers.writer import import_format
from uttprep.options import Destination, PathArgument
from uttprep.stage.output import StageOutput
from uttprep.stage.runner import run_stage


def is_data_dir(source: CorpusSource) -> bool:
    """A lone `text` beside audio files is a table of their transcripts."""
    if source.is_file:
        return False
    names = [name for name in os.listdir(source.root) if normalize_table_name(name) == "wav.scp"]
    if any(os.path.isfile(f"{source.root}/{name}") for name in (*names, "utt2spk", "feats.scp")):
        return True
    return "text" in source.files and not source.audio_files


def copy_verbatim(source: DataDir, output: StageOutput, encoding: str) -> None:
    """Errors are copied too, so that fix_data_dir reports them."""
    output.verbatim = True
    for name in source.list_files():
        if get_scope_by_name(name) and codecs.lookup(encoding).name != "utf-8":
            text = read_corpus_text(str(source.get_path(name)), encoding)
            (output.staging_directory / name).write_text(text, "utf-8")
        else:
            shutil.copyfile(source.get_path(name), output.staging_directory / name)
    with source.get_path(source.utterance_table).open("rb") as lines:
        output.size_in = output.size_out = Size(len(set(map(get_first_field, lines)) - {"", "\0"}))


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
