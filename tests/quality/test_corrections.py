import pytest
from hypothesis import given
from hypothesis import strategies as st

from helpers import make_directory
from uttprep.datadir.directory import DataDir
from uttprep.errors import DataError
from uttprep.quality.corrections import (
    format_placeholder,
    load_corrections,
    read_applied_corrections,
)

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
        'a1,"Well, he\r\n\r\nsaid ""no""."\r\n"b,2";"Ça;\nva"',
        'a1\t"Well, he\nsaid ""no""."\n',
        'Review\nnote;Text;Utt ID\nx;"Well, he\nsaid ""no"".";a1\n;;\n',
        'id,text,corrected_text\na1,x,"Well, he said ""no""."\nc3,z,\n',
        'New transcript\tUtterance\tText\tWho\nWell, he said "no".\ta1\tx\tKim\n',
        'id;original_text;text;duration\na1;x;"Well, he said ""no"".";1,5\n',
        '# id, text\na1 Well, he said "no".\n',
        'a1 \x1b[32mWell, he said "no".\x1b[0m\n',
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
        ("id,text\na1,yes,no\n", "line 2: the row has 3 cells"),
        ("id,text,final\na1,x,new\n", "cannot tell which of the columns id, text, final"),
        ("id,text,corrected\na1,new,yes\n", "cannot tell which"),
        ("a1 yes\nd4 no\n", "1 line whose id is no utterance.*\n  line 2: d4 no"),
        ("a1,first half\nsecond half\n", "line 2: second half"),
        ("a1 <withheld:0123abcd>\n", "line 1: it stands for a correction of an earlier run"),
        ("2 yes\n", "line 1: its id refers to 2 utterances"),
    ],
)
def test_rejects_ambiguous_line(tmp_path, content, message):
    with pytest.raises(DataError, match=message):
        parse_corrections(tmp_path, content)


def test_empty_column_of_new_transcripts_changes_nothing(tmp_path):
    assert parse_corrections(tmp_path, "id,text,corrected_text\na1,old,\n") == {}


def correct_set(directory, name, content):
    files = {"out/.run.json": "", "corrections.txt": content}
    files |= {f"out/{n}/clean/text": f"001 {n}\n002 same\n{n}-3 x\n" for n in ("clean", "other")}
    make_directory(directory, files | {"out/clean/clean/dropped": "gone no audio\n"})
    (destination := directory / "out" / name / "tokenized").mkdir(exist_ok=True)
    source = DataDir(destination.with_name("clean"))
    return load_corrections(directory / "corrections.txt", source, destination)


@pytest.mark.parametrize(
    ("utt", "expected_ids"),
    [
        ("clean/001", [["001"], []]),
        ("other/001", [[], ["001"]]),
        ("002", [["002"], ["002"]]),
        ("other-3", [[], ["other-3"]]),
        ("gone", [[], []]),
    ],
)
def test_correction_applies_only_to_its_set(tmp_path, utt, expected_ids):
    corrections = [correct_set(tmp_path, name, f"{utt} new\n") for name in ("clean", "other")]
    assert list(map(list, corrections)) == expected_ids


@pytest.mark.parametrize(
    ("utt", "message"), [("001", "Write SET/001"), ("other/clean-3", "no utterance")]
)
def test_rejects_ambiguous_or_unknown_id_in_several_sets(tmp_path, utt, message):
    with pytest.raises(DataError, match=message):
        correct_set(tmp_path, "clean", f"{utt} new\n")


def test_placeholder_keeps_the_applied_correction(tmp_path):
    correct_set(tmp_path, "other", "002 Ça va.\n")
    content = f"002 {format_placeholder('Ça va.')}\n"
    assert correct_set(tmp_path, "other", content) == {"002": "Ça va."}


def test_rejects_correction_of_part_of_a_segment(tmp_path):
    files = {"data/text": "j a b\n", "data/utt2source": "j c1 c2\n", "list": "c2 x\n"}
    make_directory(tmp_path, files)
    with pytest.raises(DataError, match="only a part of j"):
        load_corrections(tmp_path / "list", DataDir(tmp_path / "data"), tmp_path)


@given(st.text(" ,;|\"'#/aé1", min_size=1).map(lambda text: " ".join(text.split())).filter(bool))
def test_line_saved_by_report_round_trips(tmp_path_factory, text):
    directory = tmp_path_factory.getbasetemp() / "corrections"
    assert parse_corrections(directory, f"train/a1 {text}\n") == {"a1": text}
