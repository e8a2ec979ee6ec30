import sys
from itertools import pairwise

import pytest
from hypothesis import given
from hypothesis import strategies as st

from uttprep.alignment import pronunciation
from uttprep.alignment.pronunciation import pronounce_tokens, read_pronunciations
from uttprep.alignment.spelling import create_speller, select_units, split_letters
from uttprep.alignment.token_boundaries import Certainty, locate_token_boundaries
from uttprep.errors import DataError

LATIN_UNITS = ["", *"abcdefghijklmnopqrstuvwxyz"]


@pytest.mark.parametrize(
    ("word", "expected"),
    [
        ("Été,", "ete"),
        ("parce_que", "parceque"),
        ("中国", "zhongguo"),
        ("한국", "hangug"),
        ("すし", "sushi"),
        ("шум", "shum"),
        ("<unk>", "?"),
        ("[noise]", "?"),
        ("b52", "b??"),
        ("bbc", "?"),
        ("€", "?"),
        ("好，好。", "hao hao"),
    ],
)
def test_speller_romanizes_letters_that_are_not_units(word, expected):
    units = create_speller(LATIN_UNITS)(split_letters(word))
    assert "".join(LATIN_UNITS[unit] if unit > 0 else " ?"[unit] for unit in units) == expected


def test_frequent_letters_are_units_but_rare_letters_and_syllables_are_romanized():
    assert select_units(["ш"] * 200 + ["é"] * 10 + ["妈"] * 200) == [*LATIN_UNITS, "ш"]


@pytest.mark.parametrize(
    ("content", "expected"),
    [
        ("READ  R IY1 D\r\nREAD(2)  R EH1 D\r\n", {"read": ("R", "IY", "D")}),
        ("\ufeffa\t1.0\tAH_S\n\nbe 0.5 B_B IY_E\n", {"a": ("AH",), "be": ("B", "IY")}),
        ("妈 m a1\n", {"妈": ("m", "a")}),
        (";;; A note\nbe B IY1 # old\nbee B IY #1\n", {"be": ("B", "IY"), "bee": ("B", "IY")}),
        ('"be","B IY"\ndon’t;D OW N T\n', {"be": ("B", "IY"), "don't": ("D", "OW", "N", "T")}),
        ("a,b EY B\na AH\n", {"a,b": ("EY", "B"), "a": ("AH",)}),
        ("<eps> 0\nhello 1\n", {}),
        ("hello\nnew york\n", {}),
        ("new york\nlos angeles\n", {}),
        ("", {}),
    ],
)
def test_only_a_lexicon_has_pronunciations(tmp_path, content, expected):
    (tmp_path / "vocab").write_text(content, "utf-8")
    assert read_pronunciations(tmp_path / "vocab") == expected


def test_faked_words_stand_for_the_tokens_that_they_replace():
    words = pronounce_tokens(
        ["i", "am", "going", "to", "ne", "go"], "i am gonna go", {"go": ("G", "OW")}, False
    )
    assert words == [("i", [1]), ("am", [2]), ("gonna", [5, 2, 2]), (("G", "OW"), [2])]


def test_punctuation_tokens_join_their_word():
    words = pronounce_tokens(["—", "Oui", "!", "»", "dit", "«", "non", "%"], None, {}, False)
    assert words == [("oui", [0, 3, 0, 0]), ("dit", [3]), ("non", [0, 3]), ("%", [1])]


def test_kanji_are_read_by_sudachi():
    pytest.importorskip("sudachipy")
    assert pronounce_tokens(["東京", "に"], None, {}, True) == [("トウキョウ", [2]), ("に", [1])]


def test_kanji_without_sudachi_name_the_extra(monkeypatch):
    monkeypatch.setitem(sys.modules, "sudachipy", None)
    pronunciation._load_kanji_reader.cache_clear()
    with pytest.raises(DataError, match=r"kanji need readings.*uttprep\[sudachi\]"):
        pronounce_tokens(["東京"], None, {}, True)


@pytest.mark.parametrize(
    ("tokens", "original", "expected"),
    [
        ("he left why she asked", 'He left. "Why?" she asked.', 'He |left. |"Why?" |she |asked.'),
        ("oui dit il non", "« Oui ! » dit-il. « Non »", "« Oui ! » |dit-il. |« Non »"),
        ("sí qué tal", "Sí. ¿Qué tal?", "Sí. |¿Qué |tal?"),
        ("你好 我 是", "你好。「我是」", "你好。|「我|是」"),
        ("in nineteen ninety nine we left", "In 1999, we left", "In |1999, |we |left"),
        ("pay five dollars now", "Pay $5 now", "Pay |$5 |now"),
        ("parce_que l' été", "Parce que l’été", "Parce que |l’été"),
        ("नमस्ते दुनिया", "नमस्ते। दुनिया", "नमस्ते। |दुनिया"),
    ],
)
def test_original_text_is_cut_only_where_its_words_match(tokens, original, expected):
    boundaries = locate_token_boundaries(tokens.split(), original)
    offsets = sorted({each.offset for each in boundaries if each.certainty > Certainty.NONE})
    assert "|".join(original[a:b] for a, b in pairwise(offsets)) == expected


@given(st.lists(st.text("ab1-中", min_size=1, max_size=3), min_size=1), st.text("ab1 .«-中"))
def test_token_boundaries_partition_any_text(tokens, other):
    offsets = [each.offset for each in locate_token_boundaries(tokens, other)]
    assert len(offsets) == len(tokens) + 1
    assert offsets == sorted(offsets) and (offsets[0], offsets[-1]) == (0, len(other))
    assert sum(
        len(word.token_lengths) for word in pronounce_tokens(tokens, other, {}, False)
    ) == len(tokens)
