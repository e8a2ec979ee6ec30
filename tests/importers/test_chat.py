import pytest

from importers.timed import import_transcript
from uttprep import DataError
from uttprep.importers.formats.chat import remove_codes

HEADER = (
    "@UTF8\n@Begin\n@Languages:\teng\n@Participants:\tCHI Ann Target_Child,\n\tMOT Mother\n"
    "@ID:\teng|x|CHI||female|||Target_Child|||\n@Media:\ttalk, audio\n"
)


def import_lines(directory, *lines):
    content = HEADER + "".join(line.replace("~", "\x15") + "\n" for line in lines) + "@End\n"
    return import_transcript(directory, "talk.cha", content)


def test_main_tiers_with_bullets_are_utterances(tmp_path):
    rows, tables = import_lines(
        tmp_path,
        "*CHI:\tmore\n\tjuice . ~1000_2500~",
        "%mor:\tqn|more n|juice .",
        "*MOT:\t0 [=! nods] . ~2500_3000~",
        '*MOT:\t+< [- spa] sí ~%snd:"talk"_3000_3500~ claro ! ~3500_4000~',
    )
    assert rows == [(1, 2.5, "Ann", "more juice."), (3, 4, "talk_MOT", "sí claro!")]
    assert list(tables["utt2lang"].values()) == ["eng", "spa"]


@pytest.mark.parametrize(
    ("tier", "expected"),
    [
        ("<I want> [/] I want [* m] it (.) now (1.5) +...", "I want I want it now."),
        ("&-um &+fr (be)cause 0is gonna [: going to] ?", "um fr- because gonna?"),
        ("+< no: ba^na:na@c ‡ ice+cream b@l xxx +/. [+ exc]", "no banana, ice cream b <unk>."),
        ("&=laughs yes &=points:dog &*MOT:mhm hola@s:spa .", "[laughter] yes mhm hola."),
        ("⌈°so°⌉ ↫b-b↫boy ↑up ⇘ &{l=X hi &}l=X", "so boy up hi"),
        ("kæt@u [: cat] col·legi .", "cat col·legi."),
        ("no [x 3] .", "no no no."),
        ("well <come on> [x 2] now", "well come on come on now"),
        ("<a [x 2] b> [!] [x 2] gonna [: going to] [x 2]", "a a b a a b gonna gonna"),
    ],
)
def test_remove_codes(tier, expected):
    assert remove_codes(tier) == expected


def test_untimed_line_is_merged_or_dropped(tmp_path):
    rows, tables = import_lines(
        tmp_path,
        *["*CHI:\ta . ~1000_2000~", "*CHI:\tb .", "*CHI:\tc . ~2000_4000~"],
        *["*MOT:\td .", "*CHI:\te . ~6000_7000~"],
    )
    assert rows == [(1, 4, "Ann", "a. b. c."), (6, 7, "Ann", "e.")]
    assert list(tables["dropped"].values()) == ["talk.cha: line 11: no time bullet: d."]


def test_file_without_bullets_is_one_utterance(tmp_path):
    _, tables = import_lines(tmp_path, "*CHI:\ta .", "*MOT:\tb .")
    assert tables["text"] == {"talk": "a. b."}


@pytest.mark.parametrize("line", ["*CHI:\ta . ~1000_", "*CHI:\ta . 1000_2000", "CHI said a"])
def test_malformed_line_is_rejected(line, tmp_path):
    with pytest.raises(DataError, match=r"talk.cha: line 8: expected"):
        import_lines(tmp_path, line)


def test_nested_repetitions_are_limited():
    with pytest.raises(DataError, match="repeats over 1,000 words"):
        remove_codes("<" * 30 + "a" + "> [x 9] " * 30)
