"""Accuracy of the tokenizer's spoken forms on a public test set."""

import unicodedata
import zlib
from collections import Counter

from uttprep import Tokenizer

SPELLING_VARIANTS = str.maketrans("ёأإآ", "еااا", "".join(map(chr, range(0x064B, 0x0653))))


def normalize_for_scoring(text, lang):
    """Lower-case `text`, and remove punctuation, white space and the English `and`.

    Russian ё equals е. Arabic vowel marks and the hamza on alif are ignored.
    """
    text = unicodedata.normalize("NFC", text.lower()).translate(SPELLING_VARIANTS)
    words = "".join(c if unicodedata.category(c)[0] in "LMN" else " " for c in text).split()
    return "".join(word for word in words if (word, lang) != ("and", "eng"))


def is_held_out(written):
    """Select the third of the rows that was held out while the rules were first written."""
    return zlib.crc32(written.encode()) % 3 == 0


def score_rows(path):
    """Yield (written, actual, expected, is_correct) for each row of the TSV file `path`."""
    tokenizer = Tokenizer(path.stem)
    for row in path.read_text("utf-8").splitlines():
        _, written, expected = row.split("\t")
        actual = " ".join(tokenizer.tokenize(written))
        accepted = {normalize_for_scoring(form, path.stem) for form in expected.split("~")}
        yield written, actual, expected, normalize_for_scoring(actual, path.stem) in accepted


def run(bench):
    row_counts, correct_counts = Counter(), Counter()
    paths = sorted((bench.data / "text/spoken_forms").glob("*.tsv"))
    for path in paths:
        for written, _, _, is_correct in score_rows(path):
            for lang in path.stem, "all":
                for subset in ["every row", "held out"][: 1 + is_held_out(written)]:
                    row_counts[lang, subset] += 1
                    correct_counts[lang, subset] += is_correct
    for lang in [*(path.stem for path in paths), "all"]:
        scores = (
            f"{subset} {correct_counts[lang, subset]:4}/{row_counts[lang, subset]:<4} "
            f"{correct_counts[lang, subset] / max(1, row_counts[lang, subset]):6.1%}"
            for subset in ("every row", "held out")
        )
        print(f"spoken forms, {lang}:  {'    '.join(scores)}")


if __name__ == "__main__":
    from harness import run_benchmarks

    run_benchmarks(run)
