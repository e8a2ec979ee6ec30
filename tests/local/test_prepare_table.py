import json

import pytest

from helpers import make_directory, run_uttprep
from importers.importers import WAV, run_importer
from uttprep.errors import DataError

TEXT = {"anna-a": "Oui, c'est l'été", "anna-b": "NA", "ben-c": "007"}
CSV = "path,speaker,text\na.wav,anna,\"Oui, c'est l'été\"\nb.wav,anna,NA\nc.wav,ben,007\n"
TSV = "path\tspeaker\ttext\na.wav\tanna\tOui, c'est l'été\nb.wav\tanna\tNA\nc.wav\tben\t007\n"
ROWS = [
    dict(zip(["path", "speaker", "text"], row.split("\t"), strict=True))
    for row in TSV.splitlines()[1:]
]


@pytest.fixture
def import_files(tmp_path):
    def import_files(content, *options, name="list.csv", audio=("a.wav", "b.wav", "c.wav")):
        directory = make_directory(tmp_path / "corpus", {name: content} | dict.fromkeys(audio, WAV))
        return run_importer(directory / name, tmp_path / "out", *options, command="prepare_table")

    return import_files


@pytest.mark.parametrize(
    "content",
    [
        CSV,
        TSV,
        TSV.replace("\t", ";"),
        TSV.replace("\t", " | "),
        "sep=;\n" + TSV.replace("\t", ";"),
        CSV.encode("utf-8-sig"),
        TSV.replace("\n", "\r\n").encode("utf-16"),
        CSV.replace("\n", "\r").rstrip(),
        "Transcript of the audio,,\nProject,Summer,2020\n,,\n" + CSV + ",,\n\n",
        "# made by hand\n# " + TSV + "# the end\n",
        CSV.replace("path,speaker,text", "File Name , Speaker ID ,Transcription (French)"),
        CSV.replace("path", "Fichier"),
        CSV.replace("c.wav", "path,speaker,text\nc.wav"),
        CSV.replace(".wav", ""),
        CSV.replace(".wav", ".MP3"),
        CSV.replace("a.wav", ".\\A.WAV"),
        CSV.replace("b.wav,anna", "b.wav,ANNA."),
        "".join(json.dumps(row) + "\n\n" for row in ROWS),
        json.dumps(ROWS, indent=1),
        json.dumps(
            {"data": [{"audio": {"path": row["path"]}} | row | {"path": None} for row in ROWS]}
        ),
    ],
)
def test_table_variants_give_identical_output(import_files, content):
    result = import_files(content)
    assert result["text"] == TEXT
    assert result["spk2utt"] == {"anna": "anna-a anna-b", "ben": "ben-c"}
    assert not result["dropped"]


def test_common_voice(import_files):
    sentences = ['"Open and never closed', "NA", '"Whole."', 'closed here"', '"He paths ""no"""']
    rows = [
        f"{'f' * 128}\t{n}.mp3\t9a\t{s}\t2\tfemale_feminine\tfr\t\n"
        for n, s in enumerate(sentences)
    ]
    header = "client_id\tpath\tsentence_id\tsentence\tup_votes\tgender\tlocale\tsegment\n"
    result = import_files(
        header + "".join(rows), name="dev.tsv", audio=[f"clips/{n}.mp3" for n in range(5)]
    )
    assert list(result["text"].values()) == [*sentences[:4], 'He paths "no"']
    assert set(result["utt2lang"].values()) == {"fr"}
    assert result["spk2gender"] == {"f" * 128: "f"}


def test_nemo_manifest_from_another_machine(import_files):
    result = import_files(
        '{"audio_filepath": "/old/wavs/a.wav", "offset": 0.25, "duration": 0.5, "text": 1.10}\n'
        '{"audio_filepath": "/old/wavs/a.wav", "duration": 0.25, "text": "x\\ny\\u0000\\ud800"}\n'
        '{"audio_filepath": "C:\\\\old\\\\b.wav", "text": ""}\n',
        name="manifest.json",
        audio=["wavs/a.wav", "b.wav"],
    )
    assert list(result["segments"].values()) == ["a 0 0.25", "a 0.25 0.75", "b 0 1"]
    assert list(result["text"].values()) == ["x y", "1.10", ""]


def test_recursive_audio_search_rejects_ambiguity(import_files):
    audio = ["deep/down/anna/1.wav", "deep/down/ben/1.wav"]
    result = import_files("path,text\nanna/1,x\nben/1,y\n", audio=audio)
    paths = {
        text: result["wav.scp"][utt].split("corpus/")[-1] for utt, text in result["text"].items()
    }
    assert paths == {"x": audio[0], "y": audio[1]}
    with pytest.raises(DataError, match=r"matches deep/down/anna/1\.wav and deep/down/ben"):
        import_files("path,text\n1,x\n", audio=audio)


def test_single_line_manifest_with_speaker_pattern(import_files):
    line = '{"wav": "x_anna.wav", "txt": "yes", "words": [{"word": "yes"}]}'
    result = import_files(line, "--speaker-pattern=_(.+)", audio=["x_anna.wav"])
    assert result["text"] == {"anna-x_anna": "yes"}
    with pytest.raises(DataError, match="finds no speaker in 'x_anna'"):
        import_files(line, "--speaker-pattern=-(.+)")


def test_imports_ljspeech(import_files):
    result = import_files(
        'a|"Yes"|"Yes"\nb|In 1 "day|In one "day\n', audio=["wavs/a.wav", "wavs/b.wav"]
    )
    assert result["text"] == {"a": '"Yes"', "b": 'In one "day'}


@pytest.mark.parametrize(
    ("header", "times"),
    [
        ("start;end", "1,5;1062,25"),
        ("start;end", "0:01.5;00:17:42,250"),
        ("start;end", "1500 ms;1062.25"),
        ("Begin (ms);end_ms", "1500;1062250"),
        ("offset;duration", "1.5;1060.75"),
    ],
)
def test_parses_time_formats(import_files, header, times):
    assert import_files(f"file;{header};text\na.wav;{times};x\n")["segments"] == {
        "a-00001500": "a 1.5 1062.25"
    }


def test_given_ids_are_kept_or_mapped(import_files):
    assert list(import_files("id,path,text\nu1,a.wav,x\n")["text"]) == ["u1"]
    result = import_files("id,path,speaker,language,text\nu 1,a.wav,s,en US,x\nu 1,b.wav,s,,y\n")
    assert list(result["utt2original_id"].values()) == ["u 1", "u 1"]
    assert sorted(result["utt2lang"].values()) == ["en_US", "und"]


def test_columns_named_by_options(import_files):
    content = "son;qui;énoncé;text\na.wav;anna;oui;yes\n"
    assert import_files(content, "--text-column=Énoncé", "--speaker-column=2")["text"] == {
        "anna-a": "oui"
    }
    assert "text" not in import_files(content, "--text-column=none")
    assert "text" not in import_files("path,duration\na.wav,1\n")


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("path,mood\na.wav,glad\n", "--text-column .* 'path', 'mood'"),
        ("path,text,sentence\na.wav,x,y\n", "both 'text' and 'sentence'"),
        ("speaker,text\nanna,x\n", "--audio-column"),
        ("a.wav\tanna\tyes\n", "--text-column"),
        ("path,end,text\na.wav,1,x\n", "--start-column"),
        ('path,start,end,text\na.wav,0,"1,234",x\n', "line 2: end '1,234' could be 1.234 or 1234"),
        ("path,start,end,text\na.wav,NaN,1,x\n", "line 2: start 'NaN' is not a time"),
        ("path,start,end,text\na.wav,2,1,x\n", "starts at 2 s and ends at 1 s"),
        ("path,start,end,text\na.wav,0,1,x\na.wav,,,y\n", "line 3: it has no times"),
        ("path,text\na.wav,x\na.wav,y\n", "line 2: list.csv line 3 has the same audio"),
        ("path,text\nx/a.wav,x\ny/a.wav,y\n", "a.wav cannot be both"),
        ("path,text\na.wav,x\nx/b.wav,y\n", "line 3: there is no audio file 'x/b.wav'"),
        ("path,text\ntouch x |,x\n", "no audio file 'touch x |'"),
        ('{"path": "a.wav", "text": "x"}\n{"path": "b.wav"}\n', "line 2: 'text' is missing"),
        ('{"path": "a.wav", "text": "x"}\n{"path": "b.w', "line 2: invalid JSON"),
        (
            '[\n{"path": "a.wav", "text": null},\n{"path": "b.wav", "text": "x"}]',
            "object 1: 'text'",
        ),
        ("Nom,Contenu\na,x\n", "line 1: .*If this row is a header"),
        ("path,text\n", "no rows"),
        ("\n", "empty"),
        (CSV.encode("cp1252"), "line 2: byte 0xE9 .* --encoding"),
    ],
)
def test_reports_error_and_writes_nothing(import_files, tmp_path, content, message):
    with pytest.raises(DataError, match=message):
        import_files(content)
    assert not (tmp_path / "out").exists()


def test_legacy_encoding(import_files):
    assert import_files(CSV.encode("cp1252"), "--encoding=cp1252")["text"] == TEXT
    assert import_files(CSV.encode("utf-16-le"), "--encoding=UTF16")["text"] == TEXT


def test_every_row_is_imported_or_listed(import_files):
    result = import_files(CSV + "c.wav,ben,007\nd.wav,ben,gone\nTotal\n", "--on-error=skip")
    assert result["text"] == TEXT
    assert {utt: reason.split(": ")[1][:17] for utt, reason in result["dropped"].items()} == {
        "ben-c.2": "duplicate of list",
        "ben-d": "there is no audio",
        "line7": "the row has 1 cel",
    }


def test_rerun_imports_added_audio(import_files):
    assert "ben-c" in import_files(CSV, "--on-error=skip", audio=["a.wav", "b.wav"])["dropped"]
    assert import_files(CSV, "--on-error=skip", audio=["c.wav"])["text"] == TEXT


def test_rejects_invalid_options(tmp_path):
    for option in "--encoding=klingon", "--encoding=hex", "--separator=ab":
        run_uttprep("prepare_table", option, tmp_path / "x.csv", tmp_path / "out", status=2)
    make_directory(tmp_path, {"x.xlsx": b"PK\3\4\0"})
    process = run_uttprep("prepare_table", tmp_path / "x.xlsx", tmp_path / "out", status=1)
    assert "Save it as CSV" in process.stderr
