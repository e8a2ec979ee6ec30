from unittest import mock

import pytest

from helpers import make_directory
from importers.importers import WAV, make_textgrid, run_importer
from uttprep.errors import DataError
from uttprep.importers.table import rows


def make_corpus(root, directories, name="text.txt", separator=" "):
    files = {}
    for directory in directories:
        files |= {f"{directory}/001.wav": WAV, f"{directory}/002.wav": WAV}
        files[f"{directory}/{name}"] = f"001{separator}one {directory}\n002{separator}two\n"
    return make_directory(root / "src", files)


@pytest.mark.parametrize(("name", "separator"), [("text.txt", " "), ("text", " "), ("a.csv", "|")])
@pytest.mark.parametrize("count", [2, 12])
def test_each_speaker_directory_has_its_table(name, separator, count, tmp_path):
    speakers = [f"s{index:02}" for index in range(count)]
    tables = run_importer(make_corpus(tmp_path, speakers, name, separator), tmp_path / "out")
    assert list(tables["spk2utt"]) == speakers and len(tables["text"]) == 2 * count
    assert tables["text"]["s01-001"] == "one s01"
    assert tables["wav.scp"]["s01-001"].endswith("/s01/001.wav")


def test_each_table_is_opened_once_and_its_columns_are_logged(tmp_path, caplog):
    caplog.set_level("INFO", "uttprep")
    with mock.patch.object(rows, "open_table", wraps=rows.open_table) as open_table:
        run_importer(make_corpus(tmp_path, ["ann", "bo"]), tmp_path / "out")
    assert open_table.call_count == 2
    message = "read audio from column 1, text from column 2"
    assert caplog.messages.count(message) == 1


def test_unlisted_audio_is_dropped_and_short_table_is_read(tmp_path):
    source = make_corpus(tmp_path, ["ann", "bo"])
    make_directory(source, {"bo/text.txt": "001 one\n", "speakers.csv": "name,age\nann,3\n"})
    tables = run_importer(source, tmp_path / "out")
    assert list(tables["text"]) == ["ann-001", "ann-002", "bo-001"]
    assert "no row of any table has bo/002.wav" in tables["dropped"]["002"]


def test_unreadable_table_among_them_is_an_error(tmp_path):
    source = make_corpus(tmp_path, ["ann", "bo", "cy"])
    (source / "bo/text.txt").write_bytes("001 été\n002 b\n".encode("latin-1"))
    with pytest.raises(DataError, match=r"bo/text\.txt"):
        run_importer(source, tmp_path / "out")


def test_tables_of_different_splits_are_not_joined(tmp_path):
    with pytest.raises(DataError, match="--sets"):
        run_importer(make_corpus(tmp_path, ["train", "test"]), tmp_path / "out")


def test_praat_analyses_are_ignored(tmp_path):
    files = {"a.wav": WAV, "b.wav": WAV, "a.PitchTier": "x", "b.PitchTier": "x", "b.Formant": "x"}
    files["a.TextGrid"] = make_textgrid({"text": [(0, 1, "hello")]})
    tables = run_importer(make_directory(tmp_path / "src", files), tmp_path / "out")
    assert list(tables["text"].values()) == ["hello"]
    assert "no transcript for b.wav" in tables["dropped"]["b"]


def test_gender_after_every_id_is_not_a_word(tmp_path):
    files = {f"{index}.wav": WAV for index in range(10)}
    files["text.txt"] = "".join(f"{index} {'MF'[index % 2]} good day\n" for index in range(10))
    tables = run_importer(make_directory(tmp_path / "src", files), tmp_path / "out")
    assert set(tables["text"].values()) == {"good day"}
