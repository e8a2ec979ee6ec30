import subprocess
import sys

import pytest

from helpers import ROOT
from uttprep.errors import DataError, UsageError
from uttprep.steps.normalize_text import normalize_text
from uttprep.text import file_normalization

ENGLISH = {"lang": "eng"}


@pytest.fixture
def normalize(tmp_path):
    def normalize_content(content, options=ENGLISH, **keywords):
        (tmp_path / "in").write_bytes(content.encode())
        normalize_text(tmp_path / "in", tmp_path / "out", **options, **keywords)
        return (tmp_path / "out").read_bytes().decode()

    return normalize_content


@pytest.mark.parametrize(
    ("content", "expected"),
    [
        ("B, 2!\n\n...\nA\nA", "b two\n\n\na\na\n"),
        ("\ufeffB\r\nA\u2028C\r\n", "b\na c\n"),
        ("", ""),
        ("\n", "\n"),
    ],
)
def test_each_line_gives_one_line_in_order(normalize, content, expected):
    assert normalize(content) == expected


def test_ids_are_kept(normalize):
    assert normalize("U-2\tNo. 1\nU-1\n\n U-2 A\n", ids=True) == "U-2 number one\nU-1\n\nU-2 a\n"


def test_faked_spelling(normalize):
    assert normalize("p(e)tit\n", {"lang": "fra", "markup": "eot"}, faked=True) == "ptit\n"


def test_output_is_independent_of_nj(normalize, monkeypatch):
    monkeypatch.setattr(file_normalization, "_BLOCK_CHARACTERS", 1000)
    monkeypatch.setattr(file_normalization, "_SERIAL_BLOCKS", 1)
    content = "".join(f"{'Word, ' * 30}{'x' * (number % 50)}\n" for number in range(4000))
    expected = content.lower().replace(",", "").replace(" \n", "\n")
    assert normalize(content, nj=2) == normalize(content, nj=1) == expected


@pytest.mark.parametrize(
    ("content", "options", "error", "message"),
    [
        ("a\nl(e) p(e)tit\n", ENGLISH, DataError, r"line 2: l\(e\)"),
        (
            "a\n" + "{" * 40 + "}" * 40,
            {"lang": "fra", "markup": "eot"},
            DataError,
            "line 2: brackets",
        ),
        ("a\n", {"lang": "utt2lang"}, UsageError, "use tokenize_text"),
    ],
)
def test_error_leaves_no_output(normalize, tmp_path, content, options, error, message):
    with pytest.raises(error, match=message):
        normalize(content, options)
    assert [path.name for path in tmp_path.iterdir()] == ["in"]


def test_standard_streams_carry_only_text():
    command = [sys.executable, ROOT / "steps/normalize_text.py", "--lang", "eng", "-", "-"]
    process = subprocess.run(command, input=b"A/B 2\n", capture_output=True, check=True)
    assert (process.stdout, process.stderr) == (b"a b two\n", b"")


@pytest.mark.parametrize("mode", [0o600, 0o440, 0o664])
def test_replaced_output_keeps_its_mode(normalize, tmp_path, mode):
    (tmp_path / "out").touch()
    (tmp_path / "out").chmod(mode)
    normalize("A 2\n", ENGLISH)
    assert (tmp_path / "out").read_text() == "a two\n"
    assert (tmp_path / "out").stat().st_mode & 0o777 == mode
