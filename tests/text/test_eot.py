import pytest

from uttprep import DataError, Tokenizer
from uttprep.text.eot import MAX_NESTING
from uttprep.text.markup_detection import find_markup


def parse_spellings(line, lang="fra"):
    standard, faked, markup_open = Tokenizer(lang, markup="eot").transcript(line)
    return " ".join(standard), " ".join(faked), markup_open


@pytest.mark.parametrize(
    ("line", "standard", "faked"),
    [
        ("vien(nen)t i(l y) a", "viennent il y a", "vient i a"),
        ("qu'(il) a(b)(c)", "qu' il abc", "qu' a"),
        ("oui (il y a) non", "oui non", "oui non"),
        ("p(e)- p(e)tit", "pe- petit", "p- ptit"),
        ("[je  suis , chu ]", "je_suis", "chu"),
        ("[j'ai eu,jy]", "j'ai_eu", "jy"),
        ("[p(e)tit,ti] <p(e)tit,petits>", "petit petit", "ti ptit"),
        ("[3,5,troicinq]", "trois virgule cinq", "troicinq"),
        ("[mot, /m o/] [un,/9~/] /{ @/", "mot un /{@/", "/mo/ /9~/ /{@/"),
        ("les=z=amis", "les amis", "les z amis"),
        ("<a,b,c> {d,e} /f,g/", "a d f", "a d f"),
        ("{il dit [a,b] (x)} oui", "oui", "oui"),
        ("§il dit§ + + oui@", "§ il dit § + + oui @", "§ il dit § + + oui @"),
        ("@ @ très drôle @ @ hein", "très drôle hein", "très drôle hein"),
        ("oui @ @ non", "oui @ @ non", "oui @ @ non"),
        ("$New York, T/$ $Léa,P$ $J(e)an$", "new york léa jean", "new york léa jan"),
        ("$Paul$$Jean$ $Luc$et", "paul jean luc et", "paul jean luc et"),
        ("oui~non # gpf_12", "oui non", "oui non"),
        ("a/b/c et d / e / f", "a b c et d e f", "a b c et d e f"),
        ("[noise] <unk> {noise}", "[noise] <unk>", "[noise] <unk>"),
        ("à 2 l(e) gars", "à deux le gars", "à deux l gars"),
    ],
)
def test_each_construct_gives_both_spellings(line, standard, faked):
    assert parse_spellings(line) == (standard, faked, False)


@pytest.mark.parametrize(
    ("lang", "line", "standard", "faked"),
    [
        ("und", "ска(за)л [сейчас,щас] {смех}", "сказал сейчас", "скал щас"),
        ("und", "क(ह)ा <मैं,में>", "कहा मैं", "का मैं"),
        ("cmn", "我(的)书{笑}<他，她>", "我 的 书 他", "我 书 他"),
        ("eng", "$5 and $6", "five dollars and six dollars", "five dollars and six dollars"),
        ("eng", "$Paul$'s", "paul's", "paul's"),
    ],
)
def test_constructs_are_parsed_in_any_script(lang, line, standard, faked):
    assert parse_spellings(line, lang) == (standard, faked, False)


@pytest.mark.parametrize("symbol", ["(", "[", "{", "<", "$", "/", "@@", ")", "]", "}"])
def test_unclosed_markup_keeps_words_and_is_flagged(symbol):
    assert parse_spellings(f"oui {symbol}bon alors p(e)tit") == (
        "oui bon alors petit",
        "oui bon alors ptit",
        True,
    )


def test_nested_unclosed_bracket_is_flagged():
    assert parse_spellings("[oui (bon,ui] alors") == ("oui_bon alors", "ui alors", True)


def test_all_constructs_of_long_line_are_parsed():
    assert parse_spellings("p(e)tit [a,b] " * 500)[:2] == (
        " ".join(["petit a"] * 500),
        " ".join(["ptit b"] * 500),
    )


def test_nesting_beyond_limit_is_rejected():
    assert parse_spellings("{" * MAX_NESTING + "a" + "}" * MAX_NESTING + "oui")[0] == "oui"
    with pytest.raises(DataError, match=f"nested more than {MAX_NESTING} deep"):
        parse_spellings("{" * (MAX_NESTING + 1) + "a" + "}" * (MAX_NESTING + 1))


@pytest.mark.parametrize(
    "line",
    ["p(e)tit", "(en)fin", "[je suis,chu]", "<a,b>", "{rire}", "a =z= b", "$Aix, T/$", "ipu_1"],
)
def test_find_markup_detects_eot(line):
    assert find_markup(line)


@pytest.mark.parametrize(
    "line",
    ["He (John) said", "friend(s)", "(s)he", "ami(e)s", "[noise] <unk>", "$5 or $6", "[1, 2]"],
)
def test_ordinary_brackets_are_not_markup(line):
    assert not find_markup(line)
