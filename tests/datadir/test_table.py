import sys

import pytest
from hypothesis import given
from hypothesis import strategies as st

from uttprep.datadir import table
from uttprep.errors import DataError

FRAGMENTS = [
    "a",
    "b",
    "ab",
    "é",
    "\x01",
    " ",
    " ",
    "\n",
    "\n",
    "\t",
    "\r",
    "\xa0",
    "\ufeff",
    "\x1c",
]
texts = st.one_of(
    st.lists(st.sampled_from(FRAGMENTS), max_size=30).map("".join),
    st.lists(st.sampled_from(["a b\n", "c d\n"] * 3 + FRAGMENTS), max_size=30).map("".join),
)


@pytest.fixture(scope="module")
def path(tmp_path_factory):
    return tmp_path_factory.mktemp("table") / "text"


def normalize_lines(text):
    lines = text.replace("\r", " ").split("\n") if "\n" in text else text.split("\r")
    return [line for line in map(table.normalize_line, lines) if line]


@given(texts, st.sampled_from([1, 3, 9, 1 << 18]), st.sampled_from(["utf-8", "utf-16"]))
def test_block_reader_equals_normalizing_each_line(path, text, block_bytes, encoding):
    path.write_bytes(text.encode(encoding))
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("uttprep.filesystem.text._BLOCK_BYTES", block_bytes)
        patch.setattr(table, "BLOCK_BYTES", block_bytes)
        blocks = list(table.read_blocks(path))
    lines = normalize_lines(text)
    keys = [line.partition(" ")[0] for line in lines]
    assert [line for block in blocks for line in block.lines] == lines
    assert [key for block in blocks for key in block.keys] == keys
    joined = b"".join(block.data for block in blocks)
    assert joined.decode() == "".join(line + "\n" for line in lines)
    assert [key.decode() for block in blocks for key in block.raw_keys] == keys
    assert path.read_bytes().startswith(b"".join(b.data for b in blocks if b.is_verbatim))
    assert all(block.keys for block in blocks)


def test_irregular_whitespace_is_complete():
    spaces = {char for char in map(chr, range(sys.maxunicode)) if char.isspace()}
    assert set(table.IRREGULAR_WHITESPACE) == spaces - {" ", "\n"} | {"\ufeff"}


@pytest.mark.parametrize("text", ["b  two words \na\né x\nB y\na\n", "B y\na\nb two words\né x\n"])
def test_tables_are_sorted_and_duplicates_merged(path, text):
    path.write_text(text, "utf-8")
    expected = [("B", "y"), ("a", ""), ("b", "two words"), ("é", "x")]
    assert list(table.read_table(path).items()) == list(table.stream_rows(path)) == expected


def test_conflict_error_shows_both_lines(path):
    path.write_text("a 1\n\nb 2\na 3\n")
    with pytest.raises(DataError, match=r"line 1: a 1\n  line 4: a 3"):
        list(table.stream_rows(path))


def test_overlong_line_is_rejected(path, monkeypatch):
    monkeypatch.setattr(table, "MAX_LINE_CHARACTERS", 10)
    path.write_text("a " + "x" * 20)
    with pytest.raises(DataError, match="line of over 10 characters"):
        list(table.read_blocks(path))


@given(st.dictionaries(st.text("abé!", min_size=1), st.sampled_from(["", "x", "x  y\tz"])))
def test_write_and_read_round_trip(path, rows):
    table.write_table(path, rows)
    assert table.read_table(path) == rows
    assert path.read_bytes().splitlines() == sorted(path.read_bytes().splitlines())
