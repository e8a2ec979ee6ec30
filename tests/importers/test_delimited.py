import csv
import io

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from importers.importers import save_temporarily
from uttprep.errors import DataError
from uttprep.importers.formats import delimited, json_records
from uttprep.importers.options import ImportOptions


def parse_table(text, module=delimited):
    with save_temporarily(text) as path:
        table = module.read_table(path, ImportOptions())
        return [row.error or row.cells for row in table.read_rows()]


@pytest.mark.parametrize("separator", ",;\t|")
@pytest.mark.parametrize("quoting", [csv.QUOTE_MINIMAL, csv.QUOTE_ALL])
@given(st.lists(st.text('ab ,;"\n#é', max_size=8).map(str.strip), min_size=1, max_size=4))
def test_csv_writer_output_round_trips(separator, quoting, texts):
    written = [[f"{n}.wav", text, "anna"] for n, text in enumerate(texts)]
    file = io.StringIO()
    writer = csv.writer(file, delimiter=separator, quoting=quoting, lineterminator="\n")
    writer.writerows([["path", "text", "speaker"], *written])
    parsed = parse_table(file.getvalue())
    assert [[cell.split() for cell in row] for row in parsed] == [
        [cell.split() for cell in row] for row in written
    ]


@settings(max_examples=300)
@given(st.lists(st.text('ab ,"', max_size=6).map(str.strip), min_size=1, max_size=5))
def test_common_voice_quotes_preserve_rows_and_words(sentences):
    lines = [f"c\t{n}.mp3\t{sentence}\t2\n" for n, sentence in enumerate(sentences)]
    parsed = parse_table("client_id\tpath\tsentence\tup_votes\n" + "".join(lines))
    assert [(path, votes) for _, path, _, votes in parsed] == [
        (f"{n}.mp3", "2") for n in range(len(sentences))
    ]
    for row, sentence in zip(parsed, sentences, strict=True):
        assert row[2].replace('"', "").strip() == sentence.replace('"', "").strip()


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ('path,text\na.wav,"Yes\nb.wav,No"\n', [["a.wav", '"Yes'], ["b.wav", 'No"']]),
        ('path,text\na.wav,"Yes,\nand, no"\n', [["a.wav", "Yes,\nand, no"]]),
        ('path,text\na.wav,"Yes" she said\n', [["a.wav", '"Yes" she said']]),
        ('path\ttext\na.wav\t"Yes, please"\n', [["a.wav", "Yes, please"]]),
        ("path,text\na.wav,Yes, please,,\n", [["a.wav", "Yes, please"]]),
        ("path\ttext\tage\na.wav\tYes\n", [["a.wav", "Yes", ""]]),
        (
            "a1 Yes, please\na2 No, thanks\na3\n",
            [["a1", "Yes, please"], ["a2", "No, thanks"], ["a3", ""]],
        ),
        (
            "a1\tone\na2\tsound\na3\tsee x.wav\n",
            [["a1", "one"], ["a2", "sound"], ["a3", "see x.wav"]],
        ),
        ("My corpus\na.wav;Oui, bien\nb.wav;Non\n", [["a.wav", "Oui, bien"], ["b.wav", "Non"]]),
    ],
)
def test_parses_hand_typed_rows(text, expected):
    assert parse_table(text) == expected


def test_rejects_row_with_extra_cell():
    assert "in double quotes" in parse_table("path,text\na.wav,1,000 times\n")[0]
    assert "in double quotes" in parse_table("path,text,speaker\na.wav,Yes, please,\n")[0]


def test_enforces_size_limits():
    assert len(parse_table("path,text\na.wav," + '"' + "word " * 200_000 + '"')[0][1]) == 999_999
    with pytest.raises(DataError, match="line of over 10,000,000"):
        parse_table("x" * 10_000_001)
    assert "nested too deeply" in parse_table('{"a": "b"}\n' + "[" * 100_000, json_records)[1]
    with pytest.raises(DataError, match="over 1,000 different keys"):
        parse_table("".join(f'{{"k{n}": 1}}\n' for n in range(2000)), json_records)
