import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from uttprep.errors import DataError
from uttprep.importers.corpus import Passage
from uttprep.importers.formats.plain_text import parse_passages


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("0 46797 She had a suit.\n", [("She had a suit.",)]),
        ("0 3000000 sil\n3000000 5000000 yes\n5000000 9000000 no\n", [("yes no",)]),
        ("0.500000\t1.250000\tyes\n\\\t1.0\t2.0\n2.000000\t3.000000\t\n", [("yes", (0.5, 1.25))]),
        ("0,500000\t1,250000\tyes\n", [("yes", (0.5, 1.25))]),
        ("[00:00.000 --> 00:02.000] Hello", [("Hello", (0, 2))]),
        ("[01:00:00,000 --> 01:00:02,500]  Note: 5", [("Note: 5", (3600, 3602.5))]),
        ("[0.00s -> 2.00s] a\n[2.00s -> 3.50s] b\n", [("a", (0, 2)), ("b", (2, 3.5))]),
        ("0.00 2.83 A: Hello", [("Hello", (0, 2.83), "A")]),
        (
            "# call 1\n1.5 2 anna: a\n\n2 3.1 ben: b",
            [("a", (1.5, 2), "anna"), ("b", (2, 3.1), "ben")],
        ),
        ("0:01 - 0:05 a\n0:05 - 0:09 b", [("a", (1, 5)), ("b", (5, 9))]),
        (
            "[0.5,2.25]\tG01\ta\n[3.0,4.0]\tG02\tb",
            [("a", (0.5, 2.25), "G01"), ("b", (3, 4), "G02")],
        ),
    ],
)
def test_timestamps_are_not_words(text, expected):
    assert parse_passages(text) == [Passage(*fields) for fields in expected]


@pytest.mark.parametrize(
    "text",
    [
        *["1 2 three", "0 1234 5678", "1914 1918 the war", "1.5 2.5 percent", "12:30 is lunch"],
        *["9:00 - 9:30 is free", "we met at 12:30\nand left at 1:15", "<unk> yes", "<s> no </s>"],
        *["10-15 people\n20-25 chairs", "(John 3:16) he said", "1, 2, 3 go", "{breath} yes"],
    ],
)
def test_spoken_numbers_and_tags_are_kept(text):
    assert parse_passages(text) == [Passage(text)]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("[00:01] Hello", "line 1"),
        ("Hello\nthere [00:01:02] you", "line 2"),
        ("0:01\nHello\n0:05\nthere", "line 1"),
        ("Speaker 1  0:03\nHello", "line 1"),
        ("1\n00:00:01,000 --> 00:00:02,000\nHello\n", "line 2.*srt"),
        ("0.00 2.83 Hello\nthere\n", "line 1"),
        ("1.00 2.00 a\n3.00 2.50 b\n", "line 2: it starts at 3 s"),
        ('<?xml version="1.0"?><a>b</a>', "XML"),
        ("<doc>\n<u>b</u></doc>\n", "XML"),
        ('{"text": "a"}', "JSON"),
    ],
)
def test_rejects_unusable_timestamps_and_structured_files(text, message):
    with pytest.raises(DataError, match=message):
        parse_passages(text)


def test_long_run_of_spaces_does_not_hang():
    text = f"1 2{' ' * 300_000}3"
    assert parse_passages(text) == [Passage(text)]


@settings(derandomize=True)
@given(st.lists(st.tuples(st.integers(0, 10**6), st.integers(1, 9999)), min_size=1, max_size=4))
def test_timed_lines_round_trip(rows):
    spans = [(start / 100, (start + length) / 100) for start, length in rows]
    text = "\n".join(f"{start:.2f} {end:.2f} 12 words" for start, end in spans)
    assert parse_passages(text) == [Passage("12 words", span) for span in spans]
