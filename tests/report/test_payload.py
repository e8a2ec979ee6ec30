"""The page's script decodes columns that span several blocks, chunks and parts of base64."""

import random

from helpers import make_directory
from report.pages import find_card, list_ids
from uttprep.steps.make_report import make_report


def format_table(table):
    return "".join(f"{utt} {value}\n" for utt, value in table.items())


def test_each_row_has_its_own_values_across_blocks(open_report, tmp_path):
    generator = random.Random(0)
    characters = [*"aé𠀀", *map(chr, range(0x4E00, 0x9FA0))]
    texts = {
        f"u{index:04}": "".join(generator.choices(characters, k=generator.randrange(1, 600)))
        for index in range(1001)
    }
    tokenized = {utt: f"{text} x" for utt, text in texts.items()}
    originals = {utt: f"{text}." for utt, text in texts.items()}
    out = tmp_path / "out"
    make_directory(out / "clean", {"text": format_table(texts)})
    tables = {"text": format_table(tokenized), "text.original": format_table(originals)}
    make_directory(out / "tokenized", tables)
    make_report(out)
    page = open_report(out)
    assert page.locator("script[data-base64]").count() > 1
    assert "holds all 1,001 utterances" in page.inner_text("#coverage")
    for utt in "u0000", "u0049", "u0050", "u0999", "u1000":
        page.fill("#search", utt)
        assert list_ids(page) == [utt]
        card = find_card(page, utt)
        assert card.locator(".text").all_inner_texts() == [originals[utt], tokenized[utt]]
        card.get_by_role("button", name="Correct").click()
        assert card.get_by_role("textbox").input_value() == texts[utt]
