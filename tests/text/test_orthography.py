"""Languages without a rule file, and --word-characters."""

import re
import unicodedata
from collections import Counter
from functools import cache

import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from tokenization import tokenize_line
from uttprep import Tokenizer
from uttprep.errors import DataError
from uttprep.text.clean import clean_text
from uttprep.text.word_counts import WordCounts


@pytest.mark.parametrize(
    ("line", "expected"),
    [
        ("-5 °C, 50% of 20 €", "-5 °c 50% of 20 €"),
        ("$3.50, 1,000 1/2 10:30 5-10 (.5) 12.", "$3.50 1,000 1/2 10:30 5-10 .5 12"),
        ("A&B 2 + 2 = 4", "a&b 2 + 2 = 4"),
        ("'a ta' l'-ka ka::ta ka=ne", "'a ta' l'-ka ka::ta ka=ne"),
        ("(ma˥˩), ˥ma ma꞉ tʼáá", "ma˥˩ ˥ma ma꞉ tʼáá"),
        ("!gâi ha!nu a?a hello! why?", "!gâi ha!nu a?a hello why"),
        ("ta: a/b a,b a.b a—b a--b pe- - ' 😀", "ta a b a b a b a b a b pe-"),
        ("‘Hello there’ ta’ o‘zbek", "hello there ta' o'zbek"),
        ("‘il-belt ta’ Malta.’ ‚gut‘ ‘āina", "il-belt ta' malta gut 'āina"),
        ('ה"ספר" "שלום" בית־ספר', 'ה"ספר שלום בית־ספר'),
        ("هو ۽ مان", "هو ۽ مان"),
        ("ᠠ\u180bᠨ", "ᠠ\u180bᠨ"),
    ],
)
def test_unknown_orthography_keeps_what_may_be_spoken(line, expected):
    assert tokenize_line("und", line) == expected


@pytest.mark.parametrize(
    ("lang", "characters", "line", "expected"),
    [
        ("und", "", "na:ta ni-ka 'a ma˥˩", "na ta ni ka a ma"),
        ("und", "-", "na:ta ni-ka", "na ta ni-ka"),
        ("und", ":/", "ta:, /a a/b : /", "ta: /a a/b"),
        ("und", "’", "ta’ ‘a b’", "ta' a b"),
        ("eng", "-.", "A well-known a.b. -No", "a well-known a.b no"),
    ],
)
def test_word_characters_sets_the_list(lang, characters, line, expected):
    assert tokenize_line(lang, line, word_characters=characters) == expected


@pytest.mark.parametrize(
    ("line", "expected"),
    [("ni-ka ni-zu", "ni ka ni-zu"), ("'ka' ka' l'ni", "ka ka' l' ni"), ("a-b etc.", "a-b etc.")],
)
def test_word_is_split_only_into_known_words(line, expected):
    assert tokenize_line("iba", line, vocab=["ni", "ka", "l'", "a-b", "a", "b", "etc."]) == expected


def test_removed_characters_are_counted_apart_from_sentence_punctuation():
    counts = WordCounts()
    Tokenizer("und").batch(["a/b, c/d! *e <unk> <f 5%", "ni-ka - ta'"], counts)
    assert counts.removed == {"/": 2, "*": 1, "<": 1, "-": 1}


def count_content(text):
    """Letters, marks, digits, and percent and currency signs, in any case or composition."""
    text = "".join(char for char in text if unicodedata.category(char) not in ("Sm", "Sk", "So"))
    text = unicodedata.normalize("NFD", text.replace("İ", "i").casefold().upper().casefold())
    categories = map(unicodedata.category, text)
    return Counter(
        char
        for char, category in zip(text, categories, strict=True)
        if category[0] in "LMN" or category == "Sc" or char in "%‰٪"
    )


create_tokenizer = cache(Tokenizer)
LINES = st.text(
    st.characters(categories=["L", "M", "N", "Sc"])
    | st.characters(categories=["P", "S", "Z"])
    | st.sampled_from("ab5 '‘’-.:,_%()[]"),
    max_size=20,
)


@settings(max_examples=600)
@given(st.sampled_from(["und", "iba", "nan", "ha"]), LINES)
@example("und", "a <s> b")
def test_no_content_is_deleted_without_a_rule_file(lang, line):
    output = " ".join(create_tokenizer(lang).tokenize(line))
    # Cleaning maps variant forms and removes invisible characters. Kaldi forbids these tokens.
    expected = re.sub("#0|</?s>", " ", clean_text(line))
    assert not count_content(expected) - count_content(output)


@settings(max_examples=300)
@given(st.sampled_from(["fi", "tr", "th", "he"]), LINES)
def test_only_numbers_and_symbols_change_where_icu_has_number_words(lang, line):
    line = "".join(char for char in clean_text(line) if not char.isnumeric() and char not in "Iı")
    passes = dict(create_tokenizer(lang).explain(line))
    assert not count_content(passes["speak"].replace("I", "")) - count_content(passes["case"])


@pytest.mark.parametrize("letter", ["\ue300", "\uf25a", "\U000f0000", "\U0010fffd"])
@pytest.mark.parametrize("options", [{}, {"markup": "eot"}, {"vocab": ["ta"]}])
def test_private_use_letters_stay_in_words(letter, options):
    words = [f"{letter}a", f"ka{letter}a", f"na:{letter}", f"{letter}-{letter}", letter]
    assert Tokenizer("und", **options).tokenize(", ".join(words) + ".") == words


def test_private_use_letters_match_the_lexicon_and_keep_their_punctuation():
    tokenizer = Tokenizer("und", vocab=["ka\uf25a", "\uf25aa_ta"], punctuation="keep")
    assert tokenizer.find_oov_tokens(["ka\uf25a", "ka"]) == ["ka"]
    assert tokenizer.tokenize("Ka\uf25a, \uf25aa ta!") == ["ka\uf25a,", "\uf25aa_ta!"]


@pytest.mark.parametrize("character", ["\ue000", "\ue2ff", "&#xE200;"])
def test_reserved_character_is_rejected_without_a_rule_file(character):
    with pytest.raises(DataError, match=r"private-use character U\+E"):
        Tokenizer("und").tokenize(f"ka{character}a")
    assert list(Tokenizer("und").batch(["ka", character]).refused) == [1]


@pytest.mark.parametrize("character", ["\ue000", "\ue200", "\uf25a", "&#xF25A;", "\U000f0000"])
def test_private_use_characters_are_removed_with_a_rule_file(character):
    assert Tokenizer("eng").tokenize(f"one{character}two") == ["one", "two"]
