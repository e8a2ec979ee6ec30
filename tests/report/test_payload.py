"""The page's script decodes columns that span many blocks and many decompressed chunks."""

import random

from helpers import make_directory
from report.pages import find_card, list_ids
from uttprep.steps.make_report import make_report


def test_each_row_has_its_own_values_across_blocks(open_report, tmp_path):
    generator = random.Random(0)
    texts = {
        f"u{index:04}": "".join(generator.choices("aé天𠀀", k=generator.randrange(1, 200)))
        for index in range(1001)
    }
    speakers = {utt: f"s{utt}" for utt in texts}
    tables = {
        name: "".join(f"{utt} {value}\n" for utt, value in table.items())
        for name, table in {"text": texts, "utt2spk": speakers}.items()
    }
    make_directory(tmp_path / "out/tokenized", tables)
    make_report(tmp_path / "out")
    page = open_report(tmp_path / "out")
    assert "holds all 1,001 utterances" in page.inner_text("#coverage")
    for utt in "u0000", "u0049", "u0050", "u0999", "u1000":
        page.fill("#search", utt)
        assert list_ids(page) == [utt]
        card = find_card(page, utt)
        assert card.locator(".text").last.inner_text() == texts[utt]
        assert f"speaker {speakers[utt]}" in card.inner_text()
