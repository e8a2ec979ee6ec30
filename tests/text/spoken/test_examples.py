"""End-to-end tests of written forms and their expected spoken forms."""

import re
import tomllib
from functools import cache
from pathlib import Path

import pytest

from helpers import ROOT
from uttprep import Tokenizer
from uttprep.text.language import Language
from uttprep.text.spoken.verbalizer import Verbalizer

LINES = Path(__file__).with_name("examples.tsv").read_text("utf-8").splitlines()
EXAMPLES = [line.split("\t") for line in LINES if not line.startswith("#")]
get_tokenizer = cache(Tokenizer)


@pytest.mark.parametrize(("lang", "written", "expected"), EXAMPLES, ids=range(2, len(LINES) + 1))
def test_example_has_expected_spoken_form(lang, written, expected):
    tokenizer = get_tokenizer(lang)
    separator = "" if tokenizer.language.unspaced else " "
    assert separator.join(tokenizer.tokenize(written)) == expected


def test_narrow_spaces_group_digits_in_any_language():
    assert Tokenizer("eng").tokenize("12\u202f345") == Tokenizer("eng").tokenize("12,345")
    assert Tokenizer("fra").tokenize("06\xa012\xa034\xa056\xa078")[:3] == ["zéro", "six", "douze"]


def test_case_keep_preserves_capitalization_of_abbreviations():
    tokens = Tokenizer("eng", case="keep").tokenize("Mr. Li came on Jan. 5, etc.")
    assert " ".join(tokens) == "Mister Li came on January fifth et cetera"


def test_number_words_are_joined_to_match_lexicon():
    assert Tokenizer("eng", vocab=["twenty-one", "two"]).tokenize("21 22") == [
        "twenty-one",
        "twenty",
        "two",
    ]


@pytest.mark.parametrize(
    ("lang", "written", "word"),
    [("jpn", "090-1234-5678", "ゼロ"), ("cmn", "50%", "百分之"), ("cmn", "2:30", "三十")],
)
def test_segmenter_does_not_split_spoken_words(lang, written, word):
    assert word in get_tokenizer(lang).tokenize(written)


def test_language_file_in_documentation_is_complete():
    example = re.search(
        "```toml(.*?)```", (ROOT / "docs/contributing/language-rules.md").read_text("utf-8"), re.S
    )
    data = tomllib.loads(example[1])
    verbalize_text = Verbalizer(Language("deu", data["locale"], data=data)).verbalize_text
    assert " ".join(verbalize_text("z. B. am 3. März um 1:05 Uhr 2,50 € für 1-2 kg").split()) == (
        "zum Beispiel am dritten März um ein Uhr fünf zwei Euro fünfzig Cent "
        "für ein bis zwei Kilogramm"
    )


@pytest.mark.parametrize(
    ("lang", "written", "word"), [("cmn", "工作了100年", "了"), ("cmn", "第3名", "第三")]
)
def test_spoken_number_merges_only_with_a_preceding_proclitic(lang, written, word):
    assert word in get_tokenizer(lang).tokenize(written)
