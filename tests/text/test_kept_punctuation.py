import pytest

from tokenization import tokenize_line
from uttprep import DataError, Tokenizer, UsageError


@pytest.mark.parametrize(
    ("lang", "line", "expected"),
    [
        (
            "eng",
            '"It costs $5.50, or 1,000," said Mr. Lee.',
            '"it costs five dollars fifty cents, or one thousand," said mister lee.',
        ),
        ("eng", '(21 years)... "5" U.S. etc.', '(twenty one years)... "five" u.s. et cetera.'),
        ("eng", "Well-known; don't—stop? - 'No'", "well-known; don't—stop? - 'no'"),
        (
            "fra",
            "« L’été », parce que, 3,5 km ?",
            "« l' été », parce_que, trois virgule cinq kilomètres ?",
        ),
        ("cmn", "你好，世界！他说“苹果”。", "你好， 世界！ 他 说 “苹果”。"),
        ("und", "a#0", "a0"),
        ("hye", "Ո՞վ է։", "ո՞վ է։"),
        ("und", "3.5, ta': 50%.", "3.5, ta': 50%."),
    ],
)
def test_keep_leaves_marks_where_they_were_written(lang, line, expected):
    assert tokenize_line(lang, line, punctuation="keep") == expected


def test_keep_expands_ligatures():
    assert (
        tokenize_line("fra", "(cœur-œuf).", punctuation="keep", vocab=["coeur"]) == "(coeur-œuf)."
    )


@pytest.mark.parametrize("content", [',\n"\n...\n', "\ufeff, “ .\r\n", 'mark\n","\n.\n'])
def test_file_lists_the_only_marks_to_remove(tmp_path, content):
    (tmp_path / "marks").write_text(content, "utf-8")
    line = '"Yes," a,b don\'t pay $1,000. Why?!'
    expected = "yes a b don't pay one thousand dollars why?!"
    assert tokenize_line("eng", line, punctuation=tmp_path / "marks") == expected


def test_listed_symbol_is_removed_even_if_it_cannot_be_spoken():
    assert tokenize_line("und", "50% 5€", punctuation=["%"]) == "50 5€"


def test_file_without_marks_is_rejected(tmp_path):
    (tmp_path / "marks").write_text("comma\n")
    with pytest.raises(DataError, match="lists no punctuation marks"):
        Tokenizer("eng", punctuation=tmp_path / "marks")


@pytest.mark.parametrize(
    ("delimiter", "expected"), [("|", "a|two"), ("", "atwo"), (" / ", "a / two")]
)
def test_delimiter_separates_the_tokens_of_a_batch(delimiter, expected):
    tokenizer = Tokenizer("eng", delimiter=delimiter)
    assert tokenizer.batch(["A, 2", ""]).standard == [expected, ""]
    assert tokenizer.explain("A, 2")[-1] == ("case", expected)
    assert tokenizer.tokenize("A, 2") == ["a", "two"]


def test_delimiter_cannot_break_lines():
    with pytest.raises(UsageError, match="line break"):
        Tokenizer("eng", delimiter="\n")
