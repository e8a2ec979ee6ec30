import pytest

from uttprep import DataError, Tokenizer
from uttprep.text.spoken.replacements import read_replacements


@pytest.fixture
def tokenize_with_replacements(tmp_path):
    def tokenize_line(lang, entries, line):
        (tmp_path / "own.repl").write_text(entries, "utf-8")
        return " ".join(Tokenizer(lang, replacements=tmp_path / "own.repl").tokenize(line))

    return tokenize_line


@pytest.mark.parametrize(
    ("lang", "entries", "line", "expected"),
    [
        ("eng", "gonna going to", "Gonna go, gonnado", "going to go gonnado"),
        ("eng", "US united states", "US us", "united states us"),
        ("eng", "New York\tnyc", "in New York", "in nyc"),
        ("eng", '"New York"\t"nyc"\t', "in New York", "in nyc"),
        ("eng", "uh _", "so uh yes", "so yes"),
        ("eng", "dozen 12", "a dozen", "a twelve"),
        ("eng", "Mr. mr", "Mr. Li and Mrs. Li", "mr li and missus li"),
        ("eng", "hmm <unk>", "hmm no", "<unk> no"),
        ("eng", "$ bucks", "$5 or $2m", "five bucks or two million bucks"),
        ("eng", "km clicks", "5 km, a few km", "five clicks a few clicks"),
        ("eng", "% per cent", "5% and %", "five per cent and per cent"),
        ("eng", "007 double oh seven", "007 0071", "double oh seven zero zero seven one"),
        ("eng", "1984 the book", "1984 1985", "the book nineteen eighty five"),
        ("eng", "0 nought", "0.5 or 0", "nought point five or nought"),
        ("eng", "NUMBER_SEP_POINT dot", "3.5", "three dot five"),
        ("eng", "NUMBER_SEP comma\nNUMBER_SEP_POINT _", "1.000,5", "one thousand comma five"),
        ("fra", "70 septante", "70 € et 70", "septante euros et septante"),
        ("rus", "NUMBER_SEP запятая", "3,25", "три запятая двадцать пять"),
        ("cmn", "% 趴", "5%", "五 趴"),
        ("und", "& and\nNUMBER_SEP _", "1 & 2", "1 and 2"),
    ],
)
def test_replacements_override_builtin_rules(
    tokenize_with_replacements, lang, entries, line, expected
):
    assert tokenize_with_replacements(lang, entries, line) == expected


def test_entries_equal_to_defaults_preserve_agreement_and_order(tokenize_with_replacements):
    entries = "1 one\n5 five\n100 hundred\n$ dollars\n"
    expected = "one dollar first one hundred five thirty"
    assert tokenize_with_replacements("eng", entries, "$1, 1st, 100, 5:30") == expected


@pytest.mark.parametrize("lang", ["eng", "fra", "cmn"])
def test_sppas_replacement_files_do_not_change_numbers(test_data, lang):
    tokenizer = Tokenizer(lang, replacements=test_data / f"sppas/{lang}.repl")
    line = "1 21 100 1000 1234567 10:30 3/4"
    assert tokenizer.tokenize(line) == Tokenizer(lang).tokenize(line)


def test_read_replacements_accepts_utf16_and_crlf(tmp_path):
    (tmp_path / "own.repl").write_bytes("\r\n  c’est  cé \r\n\r\nb\tx y\r\n".encode("utf-16"))
    assert read_replacements(tmp_path / "own.repl") == {"c'est": "cé", "b": "x y"}


@pytest.mark.parametrize(
    ("entries", "message"),
    [
        ("a b\nkm,kilometers\n", "line 2: 'km,kilometers' has no replacement"),
        ("a b\na c\n", "line 2: 'a' is replaced by 'c' here and by 'b'"),
        ("a\tb\tchecked\n", "line 1: 'checked' is in a third column"),
        ("x" * 101 + " y", "line 1: the key is longer than 100"),
    ],
)
def test_read_replacements_reports_invalid_line(tmp_path, entries, message):
    (tmp_path / "own.repl").write_text(entries)
    with pytest.raises(DataError, match=message):
        read_replacements(tmp_path / "own.repl")


@pytest.mark.parametrize(
    "entries",
    [
        'New York,"n, y"\n,\npct,per cent\n',
        "New York;n, y\r\npct;per cent\r\n",
        "New York\tn, y\npct\tper cent\n",
    ],
)
def test_read_replacements_accepts_spreadsheet_exports(tmp_path, entries):
    (tmp_path / "own.csv").write_text(entries)
    assert read_replacements(tmp_path / "own.csv") == {"New York": "n, y", "pct": "per cent"}


def test_comma_is_a_delimiter_only_if_every_key_ends_at_one(tmp_path):
    (tmp_path / "own.txt").write_text("pct,per cent\ngonna,going to\n")
    assert read_replacements(tmp_path / "own.txt") == {"pct": "per cent", "gonna": "going to"}
    (tmp_path / "own.txt").write_text("1,5 anderhalf\n2,5 tweeënhalf\n", "utf-8")
    assert read_replacements(tmp_path / "own.txt") == {"1,5": "anderhalf", "2,5": "tweeënhalf"}
