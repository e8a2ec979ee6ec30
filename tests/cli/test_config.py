import pytest

from uttprep.cli.config import read_config
from uttprep.errors import UsageError

KNOWN = ["--lang", "--min-silence", "--cmd"]
CLEAN = ["--lang=eng", "--min-silence=0.3", "--cmd=run.pl --mem 2G"]


def parse_config(tmp_path, text, encoding="utf-8"):
    (tmp_path / "conf").write_bytes(text.encode(encoding))
    return read_config(str(tmp_path / "conf"), KNOWN)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize(
    "text",
    [
        'lang=eng\nmin_silence=0.3\ncmd="run.pl --mem 2G"\n',
        "--lang=eng\r\n\r\n--min-silence 0.3 # longer\r\n--cmd run.pl --mem 2G",
        "# Settings\nLANG = eng\n\tMin-Silence: 0.3\nexport cmd='run.pl --mem 2G';\nlang=eng\n",
        "lang\teng \nmin_silence\xa0=\xa00.3\ncmd=“run.pl --mem 2G”\n",
    ],
)
def test_common_syntaxes_are_equivalent(tmp_path, text, encoding):
    assert parse_config(tmp_path, text, encoding) == CLEAN


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("\nmin_silense=1", "line 2: .*Did you mean min-silence"),
        ("My settings\nlang=eng", "line 1: .*Begin a comment with #"),
        ("lang=eng\nlang=fra", "line 2: lang has another value on line 1"),
        ('cmd="run.pl', "line 1: unbalanced quotes"),
        ("[main]", "line 1: expected name=value"),
    ],
)
def test_errors_name_their_line(tmp_path, text, message):
    with pytest.raises(UsageError, match=message):
        parse_config(tmp_path, text)


def test_variables_are_expanded_but_nothing_is_run(tmp_path, monkeypatch):
    monkeypatch.setenv("QUEUE", "long")
    words = parse_config(tmp_path, "cmd=\"$QUEUE $(date)\"\nlang='$QUEUE'")
    assert words == ["--cmd=long $(date)", "--lang=$QUEUE"]


def test_a_name_alone_is_a_switch_and_an_empty_value_is_the_default(tmp_path):
    assert parse_config(tmp_path, '--cmd\nlang=""\nmin_silence= # later') == ["--cmd"]
