import pytest
from hypothesis import given
from hypothesis import strategies as st

from helpers import make_directory
from uttprep.datadir.directory import DataDir
from uttprep.errors import DataError
from uttprep.quality.corrections import load_corrections, read_applied_corrections

EXPECTED = {"a1": 'Well, he said "no".', "b,2": "Ça; va"}


def parse_corrections(directory, content):
    files = {
        "out/train/clean/text": "a1 x\nb,2 y\nc3 z\n",
        "out/train/clean/utt2old_id": "a1 1\nb,2 2\nc3 2\n",
        "out/dev/clean/text": "a1 x\n",
        "corrections.txt": content,
    }
    make_directory(directory, files)
    source = DataDir(directory / "out/train/clean")
    return load_corrections(directory / "corrections.txt", source, directory)


@pytest.mark.parametrize(
    "content",
    [
        'a1 Well, he said "no".\nb,2 Ça; va\n',
        '\ufeff# Monday\r\n\r\n b,2   Ça;  va \r\na1\tWell, he said "no".',
        'a1 Well, he said "no".\nb,2 Ça; va\n'.encode("utf-16"),
        'a1,"Well, he said ""no""."\n,\n"b,2",Ça; va,\n',
        'a1\t"Well, he said ""no""."\n',
        'Review\nnote;Text;Utt ID\nx;"Well, he\nsaid ""no"".";a1\n;;\n',
        'a1 superseded\ntrain/1 Well, he said "no".\ndev/a1 other\n',
    ],
)
def test_format_variants(tmp_path, content, caplog):
    corrections = parse_corrections(tmp_path, content)
    assert EXPECTED | corrections == EXPECTED
    assert len(corrections) == 1 + ("Ça" in content if isinstance(content, str) else 1)
    assert read_applied_corrections(tmp_path) == corrections
    assert "ignored" not in caplog.text


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("\na1\n", "line 2: it has no transcript"),
        ("a1,yes, no\n", "line 1: 2 columns follow its id"),
        ("id,text\na1,yes, no\n", "line 2: 2 columns follow its id"),
        ("2 yes\n", "line 1: its id refers to 2 utterances"),
    ],
)
def test_rejects_ambiguous_line(tmp_path, content, message):
    with pytest.raises(DataError, match=message):
        parse_corrections(tmp_path, content)


@given(st.text(" ,;|\"'#/aé1", min_size=1).map(lambda text: " ".join(text.split())).filter(bool))
def test_line_saved_by_report_round_trips(tmp_path_factory, text):
    directory = tmp_path_factory.getbasetemp() / "corrections"
    assert parse_corrections(directory, f"train/a1 {text}\n") == {"a1": text}
