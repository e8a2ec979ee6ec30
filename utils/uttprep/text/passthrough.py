"""`--tokenize false`: transcripts stay as written, apart from what Kaldi forbids."""

import re
from collections.abc import Iterable

from uttprep.text.tokenizer import Batch, Tokenizer
from uttprep.text.word_counts import WordCounts

_FORBIDDEN = re.compile(r"</?s>|(?<![0-9A-Za-z_])#0(?![0-9A-Za-z_])|[\x00-\x1f\x7f-\x9f\ufeff]")


class PassthroughTokenizer(Tokenizer):
    def tokenize(self, line: str, *, faked: bool = False) -> list[str]:
        return _FORBIDDEN.sub(" ", line).split()

    def is_unverbalized(self, token: str) -> bool:
        return False

    def list_roman_numerals(self, line: str) -> list[str]:
        return []

    def batch(self, lines: Iterable[str], counts: WordCounts | None = None) -> Batch:
        outputs = [" ".join(self.tokenize(line)) for line in lines]
        if counts:
            counts.words.update(" ".join(outputs).split())
        return Batch(outputs, outputs.copy(), [], {})

    def explain(self, line: str, *, faked: bool = False) -> list[tuple[str, str]]:
        return [("clean", " ".join(self.tokenize(line)))]
