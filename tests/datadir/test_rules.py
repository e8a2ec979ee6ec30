import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from uttprep.datadir.table import normalize_line
from uttprep.datadir.validation.rules import RULES, check_line

WORDS = ["1", "1", "2", "0.7", "0", "-1", ".", "1_0", "nan", "9" * 400, "٣", "r", "~", "m", "A"]
MARKS = ["<s>", "</s>", "#0", "#", "\x07", "\x1c", "\x85", "\xa0", "\u200b", "é", "\t", " "]
words = st.lists(st.sampled_from(WORDS * 2 + MARKS), min_size=1, max_size=2).map("".join)
values = st.lists(words, max_size=3).map(" ".join)


@pytest.mark.parametrize("name", ["utt2spk", "text", "wav.scp", "segments", "utt2num_frames"])
@settings(max_examples=200)
@given(st.lists(values, min_size=1, max_size=2))
def test_fast_path_accepts_no_invalid_line(name, values):
    lines = [normalize_line(f"utt {value}") for value in values]
    if RULES[name].is_valid_block("".join(line + "\n" for line in lines).encode()):
        assert [line for line in lines if check_line(name, "utt", line[4:])] == []


def test_control_character_in_id_is_not_a_separator():
    assert not RULES["wav.scp"].is_valid_block(b"a x.wav\nb\x16\n")


@given(st.lists(st.sampled_from([*MARKS, "a", "<", "s>", "0"])).map("".join))
def test_any_transcript_can_be_repaired(value):
    assert check_line("text", "utt", RULES["text"].repair_value(value)) is None
