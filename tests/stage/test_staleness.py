"""What later stages make of tables that an edit, a correction or a drop made stale."""

import json
import logging
import shutil

import numpy as np
import pytest
import soundfile

from helpers import load_table, make_directory, read_all_files
from uttprep import DataError
from uttprep.steps.combine_data import combine_data
from uttprep.steps.compute_vad import compute_vad
from uttprep.steps.copy_data_dir import copy_data_dir
from uttprep.steps.export_data import export_data
from uttprep.steps.filter_data_dir import filter_data_dir
from uttprep.steps.tokenize_text import tokenize_text
from uttprep.steps.trim_silence import trim_silence

RATE = 16000


@pytest.fixture(autouse=True)
def source(tmp_path, monkeypatch):
    """Utterances a and b of one recording, which is loud from 1 to 4.6 s and from 6 to 7 s."""
    monkeypatch.chdir(tmp_path)
    samples = np.random.default_rng(0).normal(0, 1e-4, 8 * RATE)
    for start, end in (1, 4.6), (6, 7):
        samples[int(start * RATE) : int(end * RATE)] *= 1000
    soundfile.write("r.wav", samples, RATE)
    files = {
        "wav.scp": f"r {tmp_path}/r.wav\n",
        "segments": "a r 0 3\nb r 5 8\n",
        "text": "a Old words.\nb Other words.\n",
        "stm": "r A ann 0 3 Old words.\nr A ann 5 8 Other words.\n",
        "ctm": "a 1 1 1 old\nb 1 1 1 other\n",
    }
    make_directory(tmp_path / "src", files)


def replace_text(path, old, new):
    assert old in path.read_text()
    path.write_text(path.read_text().replace(old, new))


def detect_speech():
    compute_vad("src", "vad", method="energy")


def get_trimmed_end(tmp_path):
    trim_silence("vad", "trimmed", mode="segments")
    return float(load_table(tmp_path / "trimmed/segments")["a"].split()[2])


@pytest.mark.parametrize("has_copies", [True, False])
def test_moved_segment_stops_trimming_until_detection_reruns(tmp_path, has_copies, caplog):
    caplog.set_level(logging.INFO, "uttprep")
    detect_speech()
    if not has_copies:  # As an earlier release wrote it.
        shutil.rmtree("vad/.uttprep/tables")
    replace_text(tmp_path / "vad/segments", "0 3", "0 4.7")
    with pytest.raises(DataError, match="--stage 3"):
        get_trimmed_end(tmp_path)
    detect_speech()
    assert get_trimmed_end(tmp_path) > 4.6
    detect_speech()
    assert "vad is up to date, keeping your edits to segments" in caplog.text
    compute_vad("src", "vad", method="energy", pad_start=0)
    assert get_trimmed_end(tmp_path) > 4.6
    replace_text(tmp_path / "vad/segments", "0 4.7", "0 3")
    detect_speech()
    assert get_trimmed_end(tmp_path) == 3


def test_edit_of_another_vad_row_does_not_hide_a_moved_segment(tmp_path):
    detect_speech()
    rows = load_table(tmp_path / "vad/vad.scp")
    make_directory(tmp_path / "vad", {"vad.scp": f"a {rows['a']}\nb 0:1\n"})
    replace_text(tmp_path / "vad/segments", "0 3", "0 4.7")
    with pytest.raises(DataError, match="--stage 3"):
        get_trimmed_end(tmp_path)
    make_directory(tmp_path / "vad", {"vad.scp": "a 1:4.5\nb 0:1\n"})
    assert get_trimmed_end(tmp_path) == 4.5


def test_reordered_and_respaced_segments_are_not_stale(tmp_path):
    detect_speech()
    make_directory(tmp_path / "vad", {"segments": "\ufeffb\tr\t5\t8\r\n\r\na r 0  3\r\n"})
    assert get_trimmed_end(tmp_path) == 3


@pytest.mark.parametrize("stage", [copy_data_dir, lambda src, dst: combine_data([src], dst)])
def test_edited_text_refreshes_only_its_own_derived_rows(tmp_path, stage):
    tokenize_text("src", "tokenized", lang="eng")
    replace_text(tmp_path / "tokenized/text", "old", "new")
    before = read_all_files(tmp_path / "tokenized")
    stage("tokenized", "dst")
    assert load_table(tmp_path / "dst/text.original") == {"a": "new words", "b": "Other words."}
    assert load_table(tmp_path / "dst/words") == {"words": "2", "new": "1", "other": "1"}
    assert list(load_table(tmp_path / "dst/ctm")) == ["b"]
    assert not (tmp_path / "dst/stm").exists()
    assert read_all_files(tmp_path / "tokenized") == before


def test_omitted_table_returns_once_src_has_copies(tmp_path):
    tokenize_text("src", "tokenized", lang="eng")
    copies = shutil.move("tokenized/.uttprep/tables", "copies")
    replace_text(tmp_path / "tokenized/text", "old", "new")
    assert not copy_data_dir("tokenized", "dst").has_file("text.original")
    shutil.move(copies, "tokenized/.uttprep/tables")
    assert copy_data_dir("tokenized", "dst").has_file("text.original")


def test_export_of_edited_text_has_no_old_words(tmp_path):
    tokenize_text("src", "tokenized", lang="eng")
    replace_text(tmp_path / "tokenized/text", "old", "new")
    export_data("tokenized", "dst", format="nemo")
    [manifest] = (tmp_path / "dst").glob("*.json*")
    assert json.loads(manifest.read_text().splitlines()[0])["text_original"] == "new words"


def test_correction_omits_stm(tmp_path):
    make_directory(tmp_path, {"corrections.txt": "a New words.\n"})
    tokenize_text("src", "dst", lang="eng", text_corrections="corrections.txt")
    assert not (tmp_path / "dst/stm").exists()


@pytest.mark.parametrize(("drop_list", "has_stm"), [("a\n", False), ("", True)])
def test_drop_of_part_of_a_recording_omits_stm(tmp_path, drop_list, has_stm):
    make_directory(tmp_path, {"drop.txt": drop_list})
    filter_data_dir("src", "dst", drop_list="drop.txt")
    assert (tmp_path / "dst/stm").exists() == has_stm
