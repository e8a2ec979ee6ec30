"""One text for several audio files."""

import numpy as np
import pytest
import soundfile

import uttprep
from helpers import load_table, make_directory
from importers.importers import WAV, make_wav, run_importer
from sounds import encode_audio
from uttprep.errors import DataError

PROSE = "1\n\nIt was late, and dark.\nI went home; nobody came.\n"
TEXT = "1 It was late, and dark. I went home; nobody came."


def import_files(tmp_path, files, *options):
    return run_importer(make_directory(tmp_path / "src", files), tmp_path / "dst", *options)


def test_chapters_are_concatenated_in_natural_order(tmp_path):
    files = {
        "part10.wav": encode_audio(np.full(8000, 0.3), 8000),
        "Part 9.flac": encode_audio(np.full((44_100, 2), 0.2), 22_050, "FLAC"),
        "part1.wav": encode_audio(np.full(16_000, 0.1)),
        "README.txt": "About\nthis book",
        "book.txt": PROSE,
    }
    tables = import_files(tmp_path, files, "--segment=true")
    assert tables["text"] == {"book": TEXT}
    assert tables["reco2parts"] == {"book": "0.000 part1.wav 1.000 'Part 9.flac' 3.000 part10.wav"}
    samples, rate = soundfile.read(tables["wav.scp"]["book"])
    assert (samples.shape, rate) == ((4 * 22_050, 2), 22_050)
    for channel in samples[rate // 2 :: rate].T:
        assert channel == pytest.approx([0.1, 0.2, 0.2, 0.3], abs=0.001)


def test_later_stage_selects_a_channel_of_a_book(tmp_path):
    stereo = encode_audio(np.full((8000, 2), [0, 0.4]), 8000)
    import_files(tmp_path, {"1.wav": stereo, "2.wav": stereo, "book.txt": PROSE}, "--segment=true")
    for channel, level in (1, 0.4), (None, 0.2):
        out = uttprep.trim_silence(tmp_path / "dst", tmp_path / "out", mode="none", channel=channel)
        samples, _ = soundfile.read(out.read_table("wav.scp")["book"])
        assert samples == pytest.approx(np.full(16_000, level), abs=0.001)


@pytest.mark.parametrize("text", [PROSE, "One line only.", "1 In it.\n2 So.\n" * 3 + "The end."])
def test_error_without_segment_names_the_option(tmp_path, text):
    with pytest.raises(DataError, match=r"book.txt is one text for 2 .* --segment true"):
        import_files(tmp_path, {"1.wav": WAV, "2.wav": WAV, "book.txt": text})


@pytest.mark.parametrize(
    "files",
    [
        {"text.txt": "1 one\n2 two\n"},
        {"text.txt": "1.wav|one\n2.wav|two\n"},
        {"text.txt": "text,file\none,1.wav\ntwo,2.wav\n"},
        {"metadata.csv": "file,text\n1.wav,one\n2.wav,two\n", "notes.txt": PROSE},
    ],
)
def test_table_is_still_a_table(tmp_path, files):
    tables = import_files(tmp_path, {"1.wav": WAV, "2.wav": WAV} | files, "--segment=true")
    assert list(tables["text"].values()) == ["one", "two"]


def test_table_with_wrong_ids_is_not_prose(tmp_path):
    with pytest.raises(DataError, match="utt_1"):
        files = {"a.wav": WAV, "b.wav": WAV, "text.txt": "utt_1 one\nutt_2 two\n"}
        import_files(tmp_path, files, "--segment=true")


def test_several_books_are_imported_beside_paired_files(tmp_path):
    files = dict.fromkeys(["emma/CD2/1.wav", "emma/CD10/1.wav", "kim/audio/a.wav"], WAV)
    files |= dict.fromkeys(["kim/audio/b.wav", "short/all.wav", "talks/a.wav"], WAV)
    files |= dict.fromkeys(["emma/book.txt", "kim/text/book.txt", "short/tale.txt"], PROSE)
    tables = import_files(tmp_path, files | {"talks/a.txt": "Hi."}, "--segment=true")
    assert list(tables["text"]) == ["emma-book", "kim-book", "short-tale", "talks-a"]
    assert tables["reco2parts"] == {
        "emma-book": "0.000 emma/CD2/1.wav 1.000 emma/CD10/1.wav",
        "kim-book": "0.000 kim/audio/a.wav 1.000 kim/audio/b.wav",
    }


def test_damaged_chapter_is_an_error(tmp_path):
    with pytest.raises(DataError, match=r"book\.txt: .*b\.wav"):
        import_files(
            tmp_path, {"a.wav": WAV, "b.wav": WAV[:99], "book.txt": PROSE}, "--segment=true"
        )


def test_excluded_names_the_chapter_and_its_times(tmp_path):
    files = {"a.wav": make_wav(20), "b c.wav": make_wav(20), "book.txt": "one two"}
    import_files(tmp_path, files, "--segment=true")
    files = {"ctm": "book 1 1 1 one\nbook 1 30 1 two\n", "utt2untranscribed": "book 18:25\n"}
    uttprep.segment_data(make_directory(tmp_path / "dst", files), tmp_path / "cut")
    assert list(load_table(tmp_path / "cut/text")) == [
        "book-0000070-0000230",
        "book-0002970-0003130",
    ]
    assert (tmp_path / "cut/excluded").read_text().splitlines() == [
        "book untranscribed 18.00 20.00 a.wav 18.00 20.00",
        "book untranscribed 20.00 25.00 'b c.wav' 0.00 5.00",
    ]
