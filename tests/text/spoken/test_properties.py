"""Invariants over arbitrary input and over every entry of every language file."""

import re
import sys
import unicodedata
from functools import cache

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from uttprep.text.language import list_rule_languages, load_language
from uttprep.text.spoken.grammar import Grammar
from uttprep.text.spoken.numerals import normalize_numerals, parse_roman_numeral
from uttprep.text.spoken.rules import load_rules
from uttprep.text.spoken.verbalizer import Verbalizer, load_spoken_config

RULE_LANGUAGES = list_rule_languages()
RULE_KEYS = {"match", "prefix", "before", "not_before", "rising", "say", "template", "starts"}
FRAGMENTS = [
    *"½²៥٣⑩Ⅷ.,:/-–+()^'%$€¥°    ",
    *("0", "1", "2", "12", "00", "000", "007", "31", "1999", "12345678901234567"),
    *("km", "m", "h", "s", "e", "er", "th", "pm", "mln", "XIV", "I", "年", "万", "第"),
    *("\u202f", " в ", "-й", "г.", "млн", "개", "월", " في ", "الـ", "वीं", " बजे", " Uhr", "º"),
]
numeric_lines = st.lists(st.sampled_from(FRAGMENTS), max_size=12).map("".join)


@cache
def get_verbalizer(lang):
    return Verbalizer(load_language(lang)).verbalize_text


@cache
def load_grammar(lang):
    config = load_spoken_config(load_language(lang))
    return Grammar(config), config


@pytest.mark.parametrize("lang", [*RULE_LANGUAGES, "sv", "uk", "th"])
@settings(max_examples=60)
@given(line=numeric_lines)
def test_output_has_no_digits_and_retains_adjacent_words(lang, line):
    spoken = get_verbalizer(lang)(f"zzz {line} qqq")
    if lang == "yue":
        spoken = re.sub("(?<=[a-z])[1-6]", "", spoken)  # Jyutping tone numbers
    assert not re.search(r"[\d{}]" if lang in RULE_LANGUAGES else "[{}\ue100-\ue1ff]", spoken)
    assert spoken.startswith("zzz")
    assert spoken.endswith("qqq")


@pytest.mark.parametrize("lang", RULE_LANGUAGES)
@settings(max_examples=40)
@given(numbers=st.lists(st.integers(0, 10**15), min_size=2, max_size=2, unique=True))
def test_number_spelling_is_injective(lang, numbers):
    speller = load_grammar(lang)[0].speller
    assert speller.spell_number(str(numbers[0])) != speller.spell_number(str(numbers[1]))


@pytest.mark.parametrize("lang", ["eng", "fra", "spa", "pol", "cmn", "jpn", "vie"])
@given(number=st.integers(10_000, 10**9))
def test_grouping_does_not_change_a_number(lang, number):
    speller, config = load_grammar(lang)[0].speller, load_grammar(lang)[1]
    assert speller.spell_number(
        f"{number:,}".replace(",", config["group_marks"][0])
    ) == speller.spell_number(str(number))


def test_every_numeral_in_unicode_is_spoken():
    numerals = [c for c in map(chr, range(sys.maxunicode + 1)) if unicodedata.category(c)[0] == "N"]
    # Han numerals that are words in their own script stay as they are.
    unverbalized = {c for c in numerals if c in get_verbalizer("eng")(c)}
    assert {c for c in unverbalized if unicodedata.category(c) != "Nl"} == set()
    assert normalize_numerals("½ ៥ km² H₂O") == " 1⁄2  5 km^2 H 2O"


def test_parse_roman_numeral():
    values = [parse_roman_numeral(numeral) for numeral in ("IV", "xix", "XLII", "MCMXCIV")]
    assert values == [4, 19, 42, 1994]
    assert [parse_roman_numeral(word) for word in ("", "IIII", "VX", "LIVID")] == [None] * 4


@pytest.mark.parametrize("lang", RULE_LANGUAGES)
def test_rules_reference_only_defined_names(lang):
    grammar, config = load_grammar(lang)
    format_names = {"", "text", "letters", "digits", "groups", "pairs", "parts", "name"}
    format_names |= {"count", "agreeing"}
    format_names |= {*config["forms"], *config["tables"]}
    for entries in grammar.selectors.values():
        assert {entry["form"] for entry in entries} <= format_names
    for case in config.get("cases", ()):
        assert {*case.get("forms", {}).values(), *config.get("agreement", ())} <= format_names
    for kind in "signs", "rules", "fallback_rules", "word_rules":
        for rule in load_rules(kind, grammar):
            entry = rule.entry
            assert entry.keys() <= RULE_KEYS
            keys = entry.keys() & {"prefix", "before", "not_before", "match"}
            patterns = [re.compile(grammar.expand_pattern(entry[key])) for key in keys]
            groups = {name for pattern in patterns for name in pattern.groupindex}
            template = entry["say"] if "say" in entry else grammar.templates[entry["template"]]
            for name, format_name in re.findall(r"\{(\w+):?(\w*)", template):
                # A template serves several rules, which need not all capture its optional fields.
                assert "template" in entry or name in {*groups, "unit"}, entry
                assert format_name in {*format_names, *grammar.selectors}, entry


@pytest.mark.parametrize("lang", RULE_LANGUAGES)
def test_every_unit_and_currency_has_a_name_in_words(lang):
    """ICU falls back to a symbol or a code if it has no display name."""
    grammar, config = load_grammar(lang)
    initialisms = {"KB", "MB", "GB", "TB"}
    for table in "units", "attached_units", "currencies":
        for noun in filter(None, config[table].values()):
            for category in "one", "few", "many", "other":
                name = grammar.inflector.inflect_noun(noun, category)
                assert name in initialisms or not re.search(r"[\d/%‰⋅(]|^[A-Z]{3}$|^$", name), noun
                assert name in initialisms or grammar.speller.space or not name.isascii(), noun
