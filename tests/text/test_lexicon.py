import pytest

from uttprep import DataError
from uttprep.text.lexicon import build_lexicon

WORDS = ["été", "l'eau", "parce_que"]


def read_words(path):
    return list(build_lexicon(path, str.lower))


@pytest.mark.parametrize(
    "content",
    [
        "été\nl'eau\nparce_que\n",
        "été\nl’eau\n\n  parce que \n",
        "\ufeffe\u0301te\u0301\r\nl'eau\r\nparce_que",
        "été\nl'eau\nparce_que\n".encode("utf-16"),
        "été e t e\nl'eau l o\nparce_que p a r s k\n",
        "été\t1.0\te t e\nl'eau\t1.0\tl o\nparce que\t0.5\tp a r s k\n",
        ";;; comment\nété(2)  e t e\nl'eau  l o\nparce_que  p a r s k\n",
        "été 1\nl'eau 2\nparce_que 3\n",
        '"été",1\n"l\'eau",2\n"parce que",3\n',
    ],
)
def test_read_words_accepts_each_format(tmp_path, content):
    (tmp_path / "vocab").write_bytes(content if isinstance(content, bytes) else content.encode())
    assert read_words(tmp_path / "vocab") == WORDS


@pytest.mark.parametrize(
    ("content", "words"),
    [
        ("học sinh\nsinh viên\n", ["học_sinh", "sinh_viên"]),
        ("new york\n", ["new_york"]),
        ("new N UW\nyork Y AO R K\n", ["new", "york"]),
        ("new N_B UW1_E\n", ["new"]),
        ("中国 zhong guo\n", ["中国"]),
        ("hello hello\nmaking mak ing\n", ["hello", "making"]),
        ("<unk> SPN\n!SIL SIL\nhello hello\n", ["<unk>", "!SIL", "hello"]),
    ],
)
def test_read_words_distinguishes_expressions_from_pronunciations(tmp_path, content, words):
    (tmp_path / "vocab").write_text(content, "utf-8")
    assert read_words(tmp_path / "vocab") == words


@pytest.mark.parametrize(
    ("content", "message"), [(b"\n \n", "has no words"), (b"a\n\xe9t\xe9\n", "line 2")]
)
def test_read_words_rejects_empty_or_undecodable_file(tmp_path, content, message):
    (tmp_path / "vocab").write_bytes(content)
    with pytest.raises(DataError, match=message):
        read_words(tmp_path / "vocab")


def test_words_that_cleaning_changed_are_inexact(tmp_path):
    (tmp_path / "vocab").write_text("e\u0301te\u0301\nl’eau\nd’or\nd'or\nun\n", "utf-8")
    lexicon = build_lexicon(tmp_path / "vocab", str.lower)
    assert lexicon.find_inexact_words(["été", "l'eau", "d'or", "un"]) == {"été", "l'eau"}
