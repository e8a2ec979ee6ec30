"""The tokenizer on public text."""

import unicodedata
from collections import Counter
from itertools import accumulate, pairwise

import pytest
from icu4py.breakers import WordBreaker

from uttprep import Tokenizer
from uttprep.text.language import list_rule_languages
from uttprep.text.markup_detection import find_markup


def extract_letters(text):
    decomposed = unicodedata.normalize("NFKD", text).lower()
    return "".join(char for char in decomposed if unicodedata.category(char)[0] in "LMN")


@pytest.mark.parametrize("lang", list_rule_languages())
def test_news_and_prompts_lose_no_letter(test_data, lang):
    paths = [test_data / "text" / kind / f"{lang}.txt" for kind in ("news", "prompts")]
    lines = [line for p in paths if p.exists() for line in p.read_text("utf-8").splitlines()]
    tokenizer = Tokenizer(lang)
    batch = tokenizer.batch(lines)
    assert not batch.refused
    assert not any(char.isdigit() for char in set("".join(batch.standard)))
    assert sum(bool(find_markup(line)) for line in lines) < len(lines) / 1000
    for line in lines[::10]:
        after = dict(tokenizer.explain(line))
        assert not Counter(extract_letters(line)) - Counter(extract_letters(after["markup"])), line
        assert extract_letters(after["speak"]) == extract_letters(after["case"]), line


def compute_word_f1(pairs):
    def compute_spans(words):
        return set(
            pairwise(accumulate(filter(None, (len(extract_letters(w)) for w in words)), initial=0))
        )

    pairs = [(compute_spans(gold), compute_spans(actual)) for gold, actual in pairs]
    return 200 * sum(len(a & b) for a, b in pairs) / sum(len(a) + len(b) for a, b in pairs)


@pytest.mark.parametrize(
    ("lang", "segmenter", "module", "min_f1"),
    [
        *[(lang, None, "icu4py", 0) for lang in ("cmn", "yue", "jpn", "vie")],
        ("jpn", "sudachi", "sudachipy", 97),
        ("vie", "pyvi", "pyvi", 95),
    ],
)
def test_word_boundary_f1_is_at_least_that_of_icu(test_data, lang, segmenter, module, min_f1):
    """Scored on the sentences in which nothing is spoken, so that the letters line up."""
    pytest.importorskip(module)
    tokenizer = Tokenizer(lang, segmenter=segmenter)
    actual_pairs, icu_pairs = [], []
    for row in (test_data / f"text/word_boundaries/{lang}.tsv").read_text("utf-8").splitlines():
        sentence, gold = row.split("\t")
        tokens = tokenizer.tokenize(sentence)
        if extract_letters("".join(tokens)) == extract_letters(gold):
            actual_pairs.append((gold.split("|"), tokens))
            icu_pairs.append(
                (gold.split("|"), list(WordBreaker(sentence, tokenizer.language.locale)))
            )
    assert len(actual_pairs) > 100
    assert compute_word_f1(actual_pairs) >= max(min_f1, compute_word_f1(icu_pairs))
