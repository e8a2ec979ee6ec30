"""Languages without a rule file, whose number words come from ICU."""

import unicodedata

import pytest

from uttprep.text.language import load_language
from uttprep.text.spoken.verbalizer import Verbalizer

LANGUAGES = """af am az be bg bs cs cy da el eo et fa fi fil fo ga gu he hr hu hy id is ka kk ky lb
lo lt lv mk ms mt my nb ne ro sk sl sq sr sv sw ta th tr uk""".split()  # noqa: SIM905
NUMBERS = "0 1 2 14 18 21 99 100 200 600 2000 21345 300000 2000000 5000000000 -1"


def verbalize_text(lang, text):
    return " ".join(Verbalizer(load_language(lang)).verbalize_text(text).split())


@pytest.mark.parametrize("lang", LANGUAGES)
def test_number_words_use_one_script_and_no_digits(lang):
    spoken = verbalize_text(lang, NUMBERS.replace(" ", "; "))
    letters = [char for char in spoken if unicodedata.category(char) in ("Lu", "Ll", "Lo")]
    assert len({unicodedata.name(char).split()[0] for char in letters}) == 1
    assert not any(map(str.isdecimal, spoken))


@pytest.mark.parametrize(
    ("lang", "written", "expected"),
    [
        ("sv", "$5 miljoner", "fem miljoner dollar"),
        ("sv", "US$5 miljoner", "fem miljoner amerikanska dollar"),
        ("id", "£ 120 juta", "seratus dua puluh juta Pound"),
        ("fi", "¥7 miljardia", "seitsemän miljardia jeniä"),
        ("uk", "$5 млрд", "п'ять мільярдів доларів"),
        ("fa", "$۵ میلیون", "پنج میلیون دلار"),
    ],
)
def test_short_currency_name_follows_scale_word(lang, written, expected):
    assert verbalize_text(lang, written) == expected


@pytest.mark.parametrize(
    ("lang", "written", "symbols"),
    [("ee", "-5 °C, 50%", "−°%"), ("mt", "$5, 3 £, 9°", "$£°"), ("qu", "% 7 ‰", "%‰")],
)
def test_symbol_without_a_name_is_retained(lang, written, symbols):
    assert set(symbols) <= set(verbalize_text(lang, written))
