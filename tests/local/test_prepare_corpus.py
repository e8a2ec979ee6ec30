import pytest

from helpers import make_directory, read_all_files, run_uttprep
from importers.importers import WAV, run_importer
from uttprep.errors import DataError, UsageError

LIBRISPEECH = {
    "SPEAKERS.TXT": ";ID |SEX| SUBSET\n19  | F | dev | 2 | |odd|name\n198 | M | test\n",
    "dev/19/5/19-5.trans.txt": "19-5-0 ONE\r\n\r\n19-5-1\tTWO\r\n19-5-2 LOST",
    **{f"dev/19/5/19-5-{n}.flac": WAV for n in (0, 1, 3)},
    "test/198/7/198-7.trans.txt": "198-7-0 THREE\n",
    "test/198/7/198-7-0.wav": WAV,
}
AN4 = {
    "etc/an4_train.transcription": "<s> YES (A) </s> (an1-fash-b)\n<s> NO </s> (an9-fash-b)\n",
    "etc/an4_test.transcription": "GO (cen8-mmxg-b)\n",
    "wav/an4_clstk/fash/an1-fash-b.sph": WAV,
    "wav/an4_clstk/fash/an2-fash-b.sph": WAV,
    "wav/an4test_clstk/mmxg/cen8-mmxg-b.sph": WAV,
}


@pytest.fixture
def import_files(tmp_path):
    def import_files(files, *options, src=""):
        return run_importer(
            make_directory(tmp_path / "corpus", files) / src, tmp_path / "out", *options
        )

    return import_files


def test_imports_librispeech(import_files):
    result = import_files(LIBRISPEECH)
    assert result["text"] == {"19-5-0": "ONE", "19-5-1": "TWO", "198-7-0": "THREE"}
    assert result["spk2gender"] == {"19": "f", "198": "m"}
    assert result["dropped"] == {
        "19-5-2": "no audio for dev/19/5/19-5.trans.txt line 4",
        "19-5-3": "no transcript for dev/19/5/19-5-3.flac",
    }
    assert import_files({}, src="test")["spk2gender"] == {"198": "m"}


def test_imports_an4(import_files):
    result = import_files(AN4)
    assert result["text"] == {"fash-an1-b": "YES (A)", "mmxg-cen8-b": "GO"}
    assert list(result["dropped"]) == ["an9-fash-b", "fash-an2-b"]
    result = import_files({}, src="etc/an4_test.transcription")
    assert (result["utt2spk"], result["dropped"]) == ({"mmxg-cen8-b": "mmxg"}, {})


@pytest.mark.parametrize(("name", "count"), [("librispeech", 104), ("an4", 7)])
def test_public_corpora(test_data, tmp_path, name, count):
    result = run_importer(test_data / "speech" / name, tmp_path / "out", command=f"prepare_{name}")
    assert len(result["text"]) == count and all(result["text"].values())


@pytest.mark.parametrize(
    "files",
    [
        {"metadata.csv": "file_name,text\na.wav,yes\nb.wav,no\n", "info.json": '{"year": 2020}'},
        {"etc/prompts.txt": "a yes\nb no\n", "README.txt": "one\ntwo\n"},
        {"text": "a yes\nb no\n"},
        {"a.txt": "yes", "b.txt": "no", "speakers.csv": "speaker,age\nanna,30\n"},
    ],
)
def test_detects_transcripts_in_directory(import_files, files):
    result = import_files(files | {f"{name}.wav": WAV for name in "abc"})
    assert result["text"] == {"a": "yes", "b": "no"}
    assert list(result["dropped"]) == ["c"]


@pytest.mark.parametrize(
    ("files", "message"),
    [
        (
            dict.fromkeys(["dev.tsv", "train.tsv"], "path\ttext\na.wav\tx\n"),
            r"(?s)dev\.tsv.*--sets",
        ),
        ({"list.csv": "path,text\na.wav,é\n".encode("cp1252")}, "--encoding"),
        ({"list.xlsx": b"PK"}, "Save it as CSV"),
        ({"data/train/wav.scp": "a a.wav\n"}, r"(?s)data/train.*--sets"),
        ({"a.normalized.txt": "x", "a_raw.txt": "X"}, r"(?s)ext=\.normalized\.txt.*ext=_raw\.txt"),
        ({"wav.scp": "a a.wav\n", "text.txt": "a x\n"}, "has text.txt, but no text"),
        ({"wav.scp.txt": "a a.wav\n", "text": "a x\n"}, "Rename it to wav.scp"),
        ({"wav.scp": "a a.wav\n", "Segments.TXT": "u a 0 1\n"}, "Rename it to segments"),
        ({"a.txt": "x", "info.csv": "path,channel\na.wav,1\n"}, "info.csv has times or channels"),
        ({"a.tsv": "start\tend\tphone\n0\t900\tx\n"}, r"\.tsv files are not supported"),
        ({"b.txt": "misnamed"}, r"(?s)no transcript for a\.wav.*no audio for b\.txt"),
    ],
)
def test_rejects_unused_transcripts(import_files, files, message):
    with pytest.raises(DataError, match=message):
        import_files(files | {"a.wav": WAV})


@pytest.mark.parametrize(
    ("files", "kind"),
    [
        ({"a.docx": "x"}, "docx"),
        ({"text/a.xyz": "x"}, "xyz"),
        ({"all.ctm": "x"}, "ctm"),
        ({"a.json": "{}", "b.wav": WAV, "b.json": "{}"}, "json"),
        ({"a.pdf": "x", "b.wav": WAV, "b.txt": "yes"}, "pdf"),
    ],
)
def test_rejects_unsupported_transcript_types(import_files, files, kind):
    with pytest.raises(DataError, match=rf"\.{kind} files are not supported"):
        import_files(files | {"a.wav": WAV})
    assert "text" not in import_files({}, "--transcript-ext=none")


def test_untranscribed_audio_with_sidecars_gives_no_warning(import_files, caplog):
    files = {"a.wav": WAV, "a.jpg": "", "a.info.json": '{"id": "x"}', "README.md": "", "run.sh": ""}
    assert "text" not in import_files(files)
    assert not [record for record in caplog.records if record.levelname == "WARNING"]


@pytest.mark.parametrize("src", ["a.wav", "a.lab"])
def test_source_may_be_one_recording(import_files, src):
    files = {"a.wav": WAV, "a.lab": "yes", "b.wav": WAV, "b.lab": "no", "c.wav": WAV}
    result = import_files(files, src=src)
    assert (result["text"], result["dropped"]) == ({"a": "yes"}, {})


def test_rejects_single_data_dir_table(tmp_path):
    with pytest.raises(DataError, match="Give the directory"):
        run_importer(
            make_directory(tmp_path, {"wav.scp": "a a.wav\n"}) / "wav.scp", tmp_path / "out"
        )


def test_layout_folder_ignores_tables(import_files):
    assert list(
        import_files({"a.wav": WAV, "info.csv": "x,y\n1,2\n"}, "--layout=folder")["wav.scp"]
    ) == ["a"]


def test_copies_data_dir_verbatim(tmp_path):
    files = {
        "wav.scp": b"\xef\xbb\xbfb b.wav\r\na\ta.wav",
        "utt2spk": b"b x\na y\na z\n",
        "text": b"a caf\xe9\n",
        "notes": b"\0\1",
    }
    src = make_directory(tmp_path / "src", files | {"a.wav": WAV})
    assert "2 utterances" in run_uttprep("prepare_corpus", src, tmp_path / "out").stdout
    copied = read_all_files(tmp_path / "out")
    assert {name: copied[name] for name in copied if name[0] != "."} == files | {"dropped": b""}
    run_uttprep("prepare_corpus", "--encoding=cp1252", src, tmp_path / "out")
    assert (tmp_path / "out" / "text").read_text("utf-8") == "a café\n"


def test_ignores_output_inside_corpus(tmp_path):
    corpus = make_directory(tmp_path, {"a.wav": WAV, "a.txt": "yes"})
    run_importer(corpus, corpus / "out" / "raw")
    make_directory(corpus / "out", {"raw.edits1/a.wav": WAV})
    make_directory(tmp_path / "out" / ".vad", {"vad.scp": "a 0:0.5\n"})
    run_uttprep(
        "trim_silence",
        "--vad",
        corpus / "out/.vad/vad.scp",
        corpus / "out/raw",
        corpus / "out/trimmed",
    )
    assert "skipped" in run_uttprep("prepare_corpus", corpus, corpus / "out" / "raw").stdout


def test_dst_never_replaces_the_corpus(import_files, tmp_path):
    import_files({"a.wav": WAV})
    with pytest.raises(UsageError, match="would replace"):
        run_importer(make_directory(tmp_path / "out" / "mine", {"a.wav": WAV}), tmp_path / "out")


@pytest.mark.parametrize("kind", ["corpus", "folder", "table", "librispeech", "an4"])
def test_rejects_missing_or_empty_source(tmp_path, kind):
    for src, message in (
        (tmp_path / "none", "does not exist"),
        (tmp_path, "there is no|not a regular file|wrong format"),
    ):
        with pytest.raises(DataError, match=message):
            run_importer(src, tmp_path / "out", command=f"prepare_{kind}")
    assert not list(tmp_path.iterdir())
