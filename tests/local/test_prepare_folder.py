import os
from pathlib import Path

import pytest

from helpers import make_directory, read_all_files
from importers.importers import WAV, make_textgrid, make_wav, run_importer
from uttprep.audio.reader import open_audio
from uttprep.errors import DataError


@pytest.fixture
def import_files(tmp_path):
    def import_files(files, *options):
        directory = make_directory(tmp_path / "corpus", files)
        return run_importer(directory, tmp_path / "out", *options, command="prepare_folder")

    return import_files


def test_pairs_files_across_case_encoding_and_format(import_files, tmp_path):
    result = import_files(
        {
            "Zoé M/prise 1.WAV": WAV,
            "Zoé M/Prise 1.TXT": "l'été\r\nest là\r\n".encode("utf-16"),
            "Zoé M/cafe\u0301.wav": WAV,
            "Zoé M/café.lab": "café".encode("utf-8-sig"),
            "ben/1.mp3": WAV,
            "ben/1.wav": WAV,
            "ben/1.wav.txt": "NA",
            "ben/2.wav": WAV,
            "ben/._2.wav": b"",
            "cleo/2.txt": "not ben's",
            "README.txt": "about",
        }
    )
    assert result["text"] == {"Zoé_M-café": "café", "Zoé_M-prise_1": "l'été est là", "ben-1": "NA"}
    assert result["wav.scp"]["ben-1"] == str(tmp_path / "corpus/ben/1.wav")
    assert result["dropped"] == {
        "ben-1.2": "ben/1.mp3 is another format of ben/1.wav",
        "ben-2": "no transcript for ben/2.wav",
        "cleo-2": "no audio for cleo/2.txt",
    }


def test_pairs_parallel_directories(import_files):
    files = {f"wav48/{spk}/1.wav": WAV for spk in "ab"} | {f"txt/{spk}/1.txt": spk for spk in "ab"}
    assert import_files(files)["text"] == {"a-1": "a", "b-1": "b"}


def test_exact_stem_takes_precedence(import_files):
    result = import_files({"a.wav": WAV, "A.wav": WAV, "a.txt": "small", "A.txt": "capital"})
    assert result["text"] == {"A": "capital", "a": "small"}


@pytest.mark.parametrize(
    ("paths", "options", "speakers"),
    [
        (["x", "y"], [], ["x", "y"]),
        (["train/dr1/anna/x", "anna2/wavs/y"], [], ["anna", "anna2"]),
        (["anna/day1/x", "ben/day1/x"], [], ["anna_day1", "ben_day1"]),
        (["anna/day1/x", "anna/day2/x"], ["--speaker-from=top-folder"], ["anna"]),
        (["anna/x", "anna/y"], ["--speaker-from=none"], ["x", "y"]),
        (["0_anna_1", "1_anna_1"], ["--speaker-pattern=_(.+)_"], ["anna"]),
    ],
)
def test_derives_speakers_from_paths(import_files, paths, options, speakers):
    result = import_files({f"{path}.wav": WAV for path in paths}, *options)
    assert list(result["spk2utt"]) == speakers
    assert len(result["utt2spk"]) == 2 and "text" not in result


def test_textgrids_beside_plain_transcripts(import_files):
    grid = make_textgrid({"ortho": [(0, 0.25, ""), (0.25, 0.5, "déjà"), (0.5, 1, "vu")]})
    files = {
        "a.TextGrid": grid.encode("utf-16"),
        "b.txt": "whole",
        "c.textgrid": make_textgrid({"t": []}),
    }
    result = import_files(files | {f"{name}.wav": WAV for name in "abc"})
    assert result["segments"] == {
        "a-00000250": "a 0.25 0.5",
        "a-00000500": "a 0.5 1",
        "b-00000000": "b 0 1",
    }
    assert list(result["text"].values()) == ["déjà", "vu", "whole"]
    assert result["dropped"] == {"c": "no interval of c.textgrid has words"}


def test_tiers_as_speakers(import_files):
    files = {"a.wav": WAV, "a.TextGrid": make_textgrid({"F": [(0, 1, "hi")], "M": [(0, 1, "ho")]})}
    assert list(import_files(files, "--speaker-from=tier")["spk2utt"]) == ["F", "M"]
    assert list(import_files(files, "--tier=F", "--tier=M")["spk2utt"]) == ["a_F", "a_M"]


def test_rejects_conflicting_transcripts(import_files):
    assert import_files({"a.wav": WAV, "a.txt": "yes\n", "a.lab": "yes"})["text"] == {"a": "yes"}
    with pytest.raises(DataError, match=r"a\.lab and a\.txt differ.*--transcript-ext"):
        import_files({"a.lab": "no"})
    assert import_files({}, "--transcript-ext=LAB")["text"] == {"a": "no"}


def test_reports_all_undecodable_files(import_files):
    files = {"a.txt": "é".encode("cp1252"), "b.txt": "à".encode("cp1252"), "c.txt": "c"}
    files |= {f"{name}.wav": WAV for name in "abc"}
    with pytest.raises(DataError, match=r"(?s)2 bad.*a\.txt line 1.*--encoding.*b\.txt"):
        import_files(files)
    assert list(import_files({}, "--on-error=skip")["dropped"]) == ["a", "b"]
    assert import_files({}, "--encoding=cp1252")["text"] == {"a": "é", "b": "à", "c": "c"}


def test_file_name_is_never_a_command_or_offset(import_files, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    names = ["$(touch ran)", "a; touch ran |", "line\nbreak", os.fsdecode(b"caf\xe9")]
    result = import_files({f"{name}.wav": WAV for name in names})
    unsafe_names = ["touch ran |", "a.wav:123", "b.wav[0:1]"]
    rows = "".join(f"{name},x\n" for name in unsafe_names)
    directory = make_directory(
        tmp_path / "listed", {"t.csv": f"path,text\n{rows}"} | dict.fromkeys(unsafe_names, WAV)
    )
    entries = [
        *result["wav.scp"].values(),
        *run_importer(directory / "t.csv", tmp_path / "o")["wav.scp"].values(),
    ]
    assert len(entries) == 7
    for entry in entries:
        assert entry.endswith((".wav", ".audio")) and "|" not in entry
        with open_audio(entry) as audio:
            assert audio.frames == 8000
    assert not (tmp_path / "ran").exists()


def test_follows_symlinks_without_cycles(import_files, tmp_path):
    make_directory(tmp_path / "disk", {"1.wav": WAV, "1.txt": "far"})
    corpus = make_directory(tmp_path / "corpus", {"gone.txt": "x"})
    (corpus / "anna").symlink_to(tmp_path / "disk")
    (corpus / "gone.wav").symlink_to("nowhere")
    (tmp_path / "disk" / "up").symlink_to(corpus)
    result = import_files({}, "--on-error=skip")
    assert result["text"] == {"anna-1": "far"}
    assert "broken link" in result["dropped"]["gone"]


def test_reimports_only_when_inputs_change(tmp_path, caplog):
    caplog.set_level("INFO", "uttprep")
    corpus = make_directory(tmp_path / "corpus", {"a.wav": WAV, "a.txt": "one"})

    def is_skipped():
        caplog.clear()
        run_importer(corpus, tmp_path / "out", command="prepare_folder")
        return "skipped" in caplog.text

    before = read_all_files(corpus)
    assert not is_skipped() and is_skipped() and read_all_files(corpus) == before
    for change in {"a.txt": "two"}, {"a.wav": WAV + b"\0\0"}, {"b.wav": WAV}, {"b.txt": "new"}:
        make_directory(corpus, change)
        assert not is_skipped()
    Path(corpus / "b.txt").unlink()
    assert not is_skipped()
    make_directory(corpus, {"notes.pdf": "x"})
    assert is_skipped()


def test_mixed_encodings_list_the_files_to_convert(import_files):
    files = {"a.txt": "é", "b.txt": "à".encode("cp1252"), "a.wav": WAV, "b.wav": WAV}
    with pytest.raises(DataError, match=r"b\.txt line 1.*Convert this file to utf-8") as error:
        import_files(files)
    assert "--encoding" not in str(error.value)


def test_symlink_to_sibling_directory_is_imported_once(import_files, tmp_path):
    corpus = make_directory(tmp_path / "corpus", {"zoe/1.wav": WAV, "zoe/1.txt": "yes"})
    (corpus / "latest").symlink_to("zoe")
    for name in "ben", "ben2":
        (corpus / name).symlink_to(make_directory(tmp_path / "disk", {"2.wav": WAV, "2.txt": "no"}))
    assert import_files({})["text"] == {"ben-2": "no", "zoe-1": "yes"}


@pytest.mark.parametrize("name", ["a.txt", "a.TextGrid", "list.csv", "list.xlsx", "1.trans.txt"])
def test_fifo_is_an_error(tmp_path, name):
    corpus = make_directory(tmp_path / "corpus", {"a.wav": WAV})
    os.mkfifo(corpus / name)
    with pytest.raises(DataError, match="not a regular file"):
        run_importer(corpus, tmp_path / "out")


def test_channel_from_tier_counts_empty_tiers(import_files):
    stereo = make_wav(channels=2)
    files = {
        "a.TextGrid": make_textgrid({"F": [(0, 1, "hi")], "M": [(0, 1, "ho")]}),
        "b.TextGrid": make_textgrid({"F": [(0, 1, "")], "M": [(0, 1, "ha")]}),
    }
    for options, expected in ([], "011"), (["--tier=M", "--tier=F"], "100"):
        result = import_files(
            files | {"a.wav": stereo, "b.wav": stereo}, "--channel-from=tier", *options
        )
        channels = {text: result["utt2channel"][id_] for id_, text in result["text"].items()}
        assert channels == dict(zip(["hi", "ho", "ha"], expected, strict=True))
    with pytest.raises(
        DataError, match="channel 1, counted from 0, is not in audio with 1 channel"
    ):
        import_files({"a.wav": WAV}, "--channel-from=tier")


def test_telephone_transcript_gives_speakers_and_channels(import_files):
    files = {"a.wav": make_wav(channels=2), "a.txt": "0.00 0.50 B: yes\n0.50 1.00 A: no\n"}
    assert import_files(files, "--channel-from=tier")["utt2channel"] == {
        "a_A-a-00000500": "0",
        "a_B-a-00000000": "1",
    }


def test_prefers_timed_version_of_one_transcript(import_files):
    files = {"a.wav": WAV, "a.lab": "Yes, no.", "a.txt": "0.00 0.50 yes\n0.50 1.00 no"}
    assert list(import_files(files)["segments"].values()) == ["a 0 0.5", "a 0.5 1"]


def test_rejects_xml_selected_by_transcript_ext(import_files):
    with pytest.raises(DataError, match=r"a\.exb: the file is XML"):
        import_files({"a.wav": WAV, "a.exb": "<?xml version='1.0'?><a/>"}, "--transcript-ext=.exb")
    with pytest.raises(DataError, match=r"a\.csv is a table"):
        import_files({"a.csv": "start,end,phone\n0,1,x\n"}, "--transcript-ext=.csv")
