import os
import subprocess
import sys

import pytest
from iso639 import iter_langs

from uttprep import Tokenizer, UsageError
from uttprep.text.language import are_compatible, list_rule_languages, load_language


def test_every_iso_639_code_is_accepted():
    for language in list(iter_langs())[::25]:
        for code in filter(None, (language.pt1, language.pt2b, language.pt3, language.pt5)):
            assert load_language(code).code == load_language(language.pt3 or code).code


def test_each_rule_file_is_found_by_its_name():
    assert [load_language(code).code for code in list_rule_languages()] == list_rule_languages()


@pytest.mark.parametrize(
    ("first", "second", "expected"),
    [
        *[("fr", "French", True), ("ary", "ar", True), ("nb", "no", True), ("und", "eng", True)],
        *[("fr", "eng", False), ("ary", "arz", False), ("zh-HK", "cmn", False)],
    ],
)
def test_are_compatible(first, second, expected):
    assert are_compatible(load_language(first), load_language(second)) == expected


@pytest.mark.parametrize(
    ("tag", "code"),
    [
        *[("fr", "fra"), ("FRA", "fra"), (" fr_CA.UTF-8", "fra"), ("fre", "fra"), ("en-US", "eng")],
        *[("zh-CN", "cmn"), ("zh-Hant-TW", "cmn"), ("zh-HK", "yue"), ("km", "khm")],
        *[("sv", "sv"), ("swe", "sv"), ("sv-SE", "sv"), ("und", "und"), ("qaa", "qaa")],
        *[("iba", "iba"), ("mdw", "mdw"), ("nan-tw", "nan"), ("zh-min-nan", "nan"), ("iw", "he")],
        *[("pes", "fa"), ("rm-sursilv", "rm"), ("cmn_hans_cn", "cmn"), ("eng_Latn", "eng")],
        *[
            ("English", "eng"),
            ("SWAHILI", "sw"),
            ("mandarin", "cmn"),
            ("Chinese (Hong Kong)", "yue"),
        ],
        *[("Mon", "mnw"), ("mon", "mn"), ("Ho-Chunk", "win"), ("norwegian bokmal", "nb")],
    ],
)
def test_load_language_resolves_codes_and_locales(tag, code):
    assert load_language(tag).code == code


@pytest.mark.parametrize("code", ["", "xx", "frenchish", "zzz", "../eng", "e"])
def test_load_language_rejects_unknown_code(code):
    with pytest.raises(UsageError, match="unknown language"):
        load_language(code)


@pytest.mark.parametrize("code", ["ht", "hat", "az-Cyrl", "ary", "nan", "ja-Latn"])
def test_digits_stay_where_icu_has_no_words_of_the_language(code):
    assert Tokenizer(code).tokenize("21") == ["21"]


def test_region_overrides_do_not_modify_base_language():
    assert Tokenizer("fr-BE").tokenize("70") == ["septante"]
    assert Tokenizer("fr").tokenize("70") == ["soixante", "dix"]


@pytest.mark.parametrize("default_locale", ["C", "de_DE.UTF-8", "zu_ZA.UTF-8"])
def test_number_words_do_not_depend_on_default_locale(default_locale):
    """ICU knows Zulu but not its numbers, and would fall back to the default locale or English."""
    script = "from uttprep import Tokenizer as T; print(*(T(c).tokenize('5')[0] for c in CODES))"
    process = subprocess.run(
        [sys.executable, "-c", script.replace("CODES", "['zu', 'de', 'nl', 'cmn', 'eng']")],
        env=os.environ | {"LC_ALL": default_locale, "PYTHONUTF8": "1"},
        capture_output=True,
        check=True,
    )
    assert process.stdout.decode().split() == ["5", "fünf", "vijf", "五", "five"]
