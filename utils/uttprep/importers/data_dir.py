"""Copy a data directory verbatim, errors included, so that fix_data_dir reports them."""

import codecs
import os
import shutil

from uttprep.datadir.directory import DataDir, get_first_field, normalize_table_name
from uttprep.datadir.schema import get_scope_by_name
from uttprep.datadir.size import Size
from uttprep.importers.files import CorpusSource
from uttprep.importers.transcripts import read_corpus_text
from uttprep.stage.output import StageOutput


def is_data_dir(source: CorpusSource) -> bool:
    """A lone `text` beside audio files is a table of their transcripts."""
    if source.is_file:
        return False
    names = [name for name in os.listdir(source.root) if normalize_table_name(name) == "wav.scp"]
    if any(os.path.isfile(f"{source.root}/{name}") for name in (*names, "utt2spk", "feats.scp")):
        return True
    return "text" in source.files and not source.audio_files


def copy_verbatim(source: DataDir, output: StageOutput, encoding: str) -> None:
    output.verbatim = True
    for name in source.list_files():
        if get_scope_by_name(name) and codecs.lookup(encoding).name != "utf-8":
            text = read_corpus_text(str(source.get_path(name)), encoding)
            (output.staging_directory / name).write_text(text, "utf-8")
        else:
            shutil.copyfile(source.get_path(name), output.staging_directory / name)
    with source.get_path(source.utterance_table).open("rb") as lines:
        output.size_in = output.size_out = Size(len(set(map(get_first_field, lines)) - {"", "\0"}))
