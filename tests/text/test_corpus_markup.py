import pytest

from tokenization import tokenize_line
from uttprep.text.markup_detection import find_markup


@pytest.mark.parametrize(
    ("line", "expected"),
    [
        ("an ele[phant]- [laughter-really] because_1", "an ele- really because"),
        ("-[an]y -[ab]solu[te]- dr[ive]- them_1's", "-y -solu- dr- them's"),
        ("[it'n/isn't] [lem[guini]-/linguini] {yuppiedom}", "it'n lem- yuppiedom"),
        ("[LAUGHTER-TH[AT]-] [laughter-[wudn't/wasn't]]", "th- wudn't"),
        (
            "[silence] <b_aside> [vocalized-noise] [laughter] <e_aside>",
            "[vocalized-noise] [laughter]",
        ),
    ],
)
def test_switchboard(line, expected):
    assert tokenize_line("eng", line, markup="switchboard") == expected


@pytest.mark.parametrize(
    ("line", "expected"),
    [
        ("the(2) plan {BREATH} it 's", "the plan {BREATH} it's"),
        ("<s> WE(2) 'RE <sil> ++UM++ 'cause </s> (an251-fash-b)", "we're ++UM++ 'cause"),
        ("it <sil> 's one (or two)", "it's one or two"),
    ],
)
def test_sphinx(line, expected):
    assert tokenize_line("eng", line, markup="sphinx") == expected


@pytest.mark.parametrize(
    ("line", "markup"),
    [
        *[(line, "switchboard") for line in ("ele[phant]- a", "-[an]y", "[laughter-a]", "them_1")],
        *[(line, "sphinx") for line in ("the(2) plan", "a {BREATH}")],
        ("{rire} gpd_1", "eot"),
    ],
)
def test_find_markup_names_the_convention(line, markup):
    assert find_markup(line)[0] == markup
