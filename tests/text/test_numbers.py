"""Uncertain numbers, mistyped letters and candidate readings."""

from functools import cache
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from uttprep import Tokenizer
from uttprep.text.candidates import CandidateFinder
from uttprep.text.spoken.readings import MAX_CANDIDATES

LINES = Path(__file__).with_name("numbers.tsv").read_text("utf-8").splitlines()
get_tokenizer = cache(Tokenizer)
get_finder = cache(CandidateFinder)


def list_readings(lang, line, **options):
    """The line with each candidate of each number in turn."""
    tokenizer = get_tokenizer(lang, **options)
    tokens = tokenizer.tokenize(line)
    return [
        " ".join(tokens[: span.start] + candidate + tokens[span.end :])
        for span in get_finder(tokenizer).find_spans(line, tokens)
        for candidate in span.candidates
    ]


@pytest.mark.parametrize(("lang", "line", "expected"), [row.split("\t") for row in LINES[1:]])
def test_number_is_right_or_unverbalized(lang, line, expected):
    tokenizer = get_tokenizer(lang)
    tokens = tokenizer.tokenize(line)
    assert " ".join(tokens) in expected.split(" | ") or any(map(tokenizer.is_unverbalized, tokens))


@pytest.mark.parametrize(
    ("lang", "line", "expected"),
    [
        ("swe", "15 öar, 2 500 kg", "femton öar tvåtusen femhundra kilogram"),
        ("swe", "88 %", "åttioåtta procent"),
        ("tur", "2015 yılında 15 ada", "iki bin on beş yılında on beş ada"),
        ("ukr", "понад 70 км", "понад сімдесят кілометрів"),
        ("fin", "Tämä on 3. kerta", "tämä on 3. kerta"),
        ("fas", "ساعت ۱۲:۳۰", "ساعت ۱۲:۳۰"),
        ("heb", "ב- 1964", "ב- 1964"),
        ("afr", "om 6 nm.", "om 6 nm"),
        ("hun", "500 Ft", "500 ft"),
        ("ces", "ze 40 zemí", "ze 40 zemí"),
        ("ell", "Sony Xperia 5", "sony xperia 5"),
        ("srp", "Имам 5 књига", "имам пет књига"),
        ("srp", "Imam 44 knjige", "imam četrdeset i četiri knjige"),
        ("cmn", "涨了300倍", "涨了 三百 倍"),
        ("jpn", "35歳", "三十 五 歳"),
        ("fas", "كتاب علي کـتاب", "کتاب علی کتاب"),
        ("tha", "เเละ น\u0e4d\u0e49\u0e32 น\u0e33\u0e49 น\u0e49\u0e4d\u0e32", "และ น้ำ น้ำ น้ำ"),
        ("tur", "Irak Iowa Işık", "ırak iowa ışık"),
    ],
)
def test_line_has_expected_tokens(lang, line, expected):
    assert " ".join(get_tokenizer(lang).tokenize(line)) == expected


def test_lexicon_decides_spelling_and_joins_no_part_of_a_number():
    assert Tokenizer("tur", vocab=["islam"]).tokenize("Islam") == ["islam"]
    assert Tokenizer("fas", vocab=["كتاب"]).tokenize("كتاب") == ["كتاب"]
    assert Tokenizer("cmn", vocab=["三十", "五岁"]).tokenize("35岁") == ["三十", "五", "岁"]


@pytest.mark.parametrize(
    ("lang", "line", "expected"),
    [
        ("eng", "1,500 men", "fifteen hundred men"),
        ("eng", "in 1215", "in one thousand two hundred and fifteen"),
        ("eng", "in 1905", "in nineteen hundred and five"),
        ("eng", "150", "a hundred and fifty"),
        ("eng", "in 2008", "in two thousand and eight"),
        ("eng", "in 2008", "in twenty oh eight"),
        ("eng", "0.5 kg", "point five kilograms"),
        ("eng", "for $2.50", "for two fifty"),
        ("eng", "gate 507", "gate five oh seven"),
        ("eng", "by 3/4", "by march fourth"),
        ("eng", "Henry VIII", "henry eight"),
        ("eng", "I", "one"),
        ("deu", "1250 Gäste", "zwölfhundertfünfzig gäste"),
        ("rus", "дома 12 семей", "дома двенадцати семей"),
        ("cmn", "在1998年", "在 一千 九百 九十 八 年"),
        ("hun", "2015-ben", "kétezertizenötben"),
        ("hun", "5%-kal", "öt százalékkal"),
        ("hun", "2 almát", "két almát"),
        ("heb", "ב-2015", "באלפיים וחמש עשרה"),
        ("tur", "3. sınıfa", "üçüncü sınıfa"),
        ("tur", "4'e", "dörde"),
        ("tur", "09:00'da", "dokuzda"),
        ("swe", "3:e", "tredje"),
        ("swe", "3.5 km", "tre komma fem kilometer"),
        ("swe", "G20", "g tjugo"),
        ("fin", "kello 8.20.", "kello kahdeksan kaksikymmentä"),
        ("fin", "5 päivän", "viiden päivän"),
        ("fas", "25،000", "بیست و پنج هزار"),
        ("srp", "ima 2 knjige", "ima dve knjige"),
    ],
)
def test_spoken_reading_is_a_candidate(lang, line, expected):
    assert expected in list_readings(lang, line)


def test_candidates_have_the_case_and_splitting_of_the_text():
    options = {"vocab": ("TWENTY-ONE", "ROOM"), "punctuation": "keep"}
    assert "(ROOM ONE HUNDRED AND TWENTY-ONE)." in list_readings("eng", "(Room 121).", **options)


@pytest.mark.parametrize(
    ("lang", "line"),
    [("ces", "jeho 3. kniha"), ("ukr", "із 5 країн"), ("ukr", "у 2020 році"), ("ukr", "9 травня")],
)
def test_form_that_icu_lacks_has_no_similar_candidate(lang, line):
    assert list_readings(lang, line) == []


def test_replacement_and_edited_line_have_no_candidates(tmp_path):
    (path := tmp_path / "repl.txt").write_text("150 one fifty\n3. tredje\n")
    assert list_readings("eng", "150 men", replacements=path) == []
    assert list_readings("swe", "den 3. maj", replacements=path) == []
    assert get_finder(get_tokenizer("eng")).find_spans("150 men", ["one", "fifty", "men"]) == []


@pytest.mark.parametrize(("lang", "number"), [("eng", "1215 and"), ("hun", "12-ben és")])
def test_every_number_of_a_long_line_has_its_span(lang, number):
    tokenizer, line = get_tokenizer(lang), " ".join([number] * 50)
    tokens = tokenizer.tokenize(line)
    spans = get_finder(tokenizer).find_spans(line, tokens)
    assert [span.start for span in spans] == list(range(0, len(tokens), len(tokens) // 50))


FRAGMENTS = [*"½²٣.,:/-–+()'%$    ", "0", "1", "12", "00", "1999", "9" * 20, "km", "a", "IV", "年"]


@settings(max_examples=300)
@given(
    st.sampled_from(["eng", "cmn", "kor", "swe", "tha", "heb"]),
    st.lists(st.sampled_from(FRAGMENTS), max_size=10).map("".join),
)
def test_spans_are_disjoint_and_candidates_are_bounded_and_verbalized(lang, line):
    tokenizer, position = get_tokenizer(lang), 0
    tokens = tokenizer.tokenize(line)
    for span in get_finder(tokenizer).find_spans(line, tokens):
        assert position <= span.start < span.end <= len(tokens)
        assert 0 < len(span.candidates) <= MAX_CANDIDATES
        for candidate in span.candidates:
            assert "".join(candidate).isprintable()
            assert not any(map(tokenizer.is_unverbalized, candidate))
        position = span.end
