"""`--tokenize false`: transcripts stay as written, apart from what Kaldi forbids."""

import re
from collections.abc import Iterable

from uttprep.text.language import load_language
from uttprep.text.tokenizer import Batch, Tokenizer, Transcript
from uttprep.text.word_passes import TokenCounts

_FORBIDDEN = re.compile(r"</?s>|(?<![0-9A-Za-z_])#0(?![0-9A-Za-z_])|[\x00-\x1f\x7f-\x9f\ufeff]")


class PassthroughTokenizer(Tokenizer):
    def __init__(self) -> None:
        self.language, self.lexicon, self.delimiter = load_language("und"), None, " "

    def tokenize(self, line: str, *, faked: bool = False) -> list[str]:
        return _FORBIDDEN.sub(" ", line).split()

    def is_unverbalized(self, token: str) -> bool:
        return False

    def transcript(self, line: str) -> Transcript:
        return Transcript(self.tokenize(line), self.tokenize(line), False)

    def batch(self, lines: Iterable[str], counts: TokenCounts | None = None) -> Batch:
        outputs = [" ".join(self.tokenize(line)) for line in lines]
        if counts:
            counts.words.update(" ".join(outputs).split())
        return Batch(outputs, outputs.copy(), [], {})

    def explain(self, line: str, *, faked: bool = False) -> list[tuple[str, str]]:
        return [("clean", " ".join(self.tokenize(line)))]
