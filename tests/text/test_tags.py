import pytest

from tokenization import tokenize_line
from uttprep.text.tags import has_audible_event, is_tag


@pytest.mark.parametrize(
    ("options", "line", "expected"),
    [
        ({}, "A (Applause) %HESITATION [Sighs]", "a (Applause) %HESITATION [Sighs]"),
        ({}, "[clears throat] [Music playing]", "[clears_throat] [Music_playing]"),
        ({}, "[crosstalk 1:02] (inaudible at 00:03)", "[crosstalk] (inaudible)"),
        ({}, "(music) [the noise] [ever]", "music the noise ever"),
        ({"tags": "remove"}, "a <unk> [noise] ++UM++ b", "a b"),
        ({"tags": "remove", "keep_tokens": ["<unk>"]}, "<unk> [noise]", "<unk>"),
        ({"tags": "remove", "markup": "eot"}, "a @ * + /a~/", "a /a~/"),
        (
            {"keep_tokens": [",", "."]},
            "$5.50, or 1,000. Mr. Lee",
            "five dollars fifty cents , or one thousand . mister lee",
        ),
        ({"keep_tokens": ["&", "%"]}, "A&B 5% %", "a & b five percent %"),
    ],
)
def test_tags_and_listed_tokens(options, line, expected):
    assert tokenize_line("eng", line, **options) == expected


def test_replacements_apply_to_tags(tmp_path):
    (tmp_path / "repl").write_text("<COMMA> _\n[noise] <nsn>\n")
    line = "a <COMMA> b [NOISE] <unk>"
    assert tokenize_line("eng", line, replacements=tmp_path / "repl") == "a b <nsn> <unk>"


@pytest.mark.parametrize(
    ("options", "line", "expected"),
    [
        ({}, "Ka:nere, !SIL (nei5) %ah b52", "ka:nere !SIL nei5 %ah B52"),
        ({"case": "upper"}, "ka:nere %ah", "KA:NERE %ah"),
        ({}, "a--b a--c _sil", "a--b a c _sil"),
        ({}, "nei55 ka:neres", "nei fifty five ka neres"),
        ({}, "5m $5m 10", "5m five million dollars ten"),
    ],
)
def test_lexicon_words_with_digits_or_symbols_stay_whole(options, line, expected):
    vocab = ["ka:nere", "!SIL", "%ah", "nei5", "B52", "5m", "10", "a--b", "_sil"]
    assert tokenize_line("eng", line, vocab=vocab, **options) == expected


@pytest.mark.parametrize(
    "line",
    [
        "a [noise] b",
        "<laugh>",
        "oui@",
        "non * bon",
        "{BREATH}",
        "(Laughter)",
        "♪",
        "[laughter-yes]",
    ],
)
def test_has_audible_event_finds_events(line):
    assert has_audible_event(line)


@pytest.mark.parametrize(
    "line",
    ["", "<s> a <sil> [pause] </s>", "a + b", "me@example.com", "2*3 (b) [c]", "<i>a</i> <COMMA>"],
)
def test_has_audible_event_ignores_silence_and_text(line):
    assert not has_audible_event(line)


def test_is_tag():
    tokens = ["<unk>", "[clears_throat]", "@", "{UM}", "word", "5%", "pe-"]
    assert list(map(is_tag, tokens)) == [True] * 4 + [False] * 3
