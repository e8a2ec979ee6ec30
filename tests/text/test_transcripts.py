from pathlib import Path

import pytest

from uttprep import Tokenizer

ROWS = [
    line.split("\t")
    for name in ("transcripts.tsv", "faults.tsv")
    for line in Path(__file__).with_name(name).read_text("utf-8").splitlines()
    if not line.startswith("#")
]


@pytest.mark.parametrize(("lang", "markup", "line", "standard", "faked"), ROWS)
def test_row_gives_both_spellings(lang, markup, line, standard, faked):
    tokenizer = Tokenizer(lang, markup=markup)
    space = "" if tokenizer.language.unspaced else " "
    for is_faked, expected in (False, standard), (True, faked):
        alternatives = [space.join(text.split()) for text in expected.split(" | ")]
        assert space.join(tokenizer.tokenize(line, faked=is_faked)) in alternatives
