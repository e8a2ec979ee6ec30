"""The token spans of a tokenized line that are numbers, and their candidate readings."""

from typing import NamedTuple

from uttprep.text.spoken.numerals import has_numerals
from uttprep.text.spoken.readings import MAX_CANDIDATES, ReadingGenerator
from uttprep.text.tokenizer import Tokenizer

# Text that is tokenized without its context may have a few tokens more or fewer.
_MAX_OFFSET_TOKENS = 8


class NumberSpan(NamedTuple):
    start: int
    end: int
    written: str
    is_unverbalized: bool
    candidates: list[list[str]]
    """The alternatives to `tokens[start:end]`, the more likely first."""


class CandidateFinder:
    def __init__(self, tokenizer: Tokenizer) -> None:
        self._tokenizer = tokenizer
        scanner = tokenizer.verbalizer.scanner
        self._generator = scanner and ReadingGenerator(tokenizer.verbalizer, scanner)

    def find_spans(self, line: str, tokens: list[str], *, faked: bool = False) -> list[NumberSpan]:
        """The numbers of the transcript `line`; none unless `tokens` is its unedited output."""
        tokenizer, spans, index = self._tokenizer, list[NumberSpan](), 0
        if not self._generator or tokenizer.tokenize(line, faked=faked) != tokens:
            return spans
        for number in self._generator.find_readings(tokenizer.parse_line(line, faked=faked)):
            expected = index + len(tokenizer.split_verbalized("", number.preceding_text))
            default = tokenizer.split_verbalized(number.written, number.default)
            starts = range(max(index, expected - _MAX_OFFSET_TOKENS), expected + _MAX_OFFSET_TOKENS)
            matches = [start for start in starts if tokens[start : start + len(default)] == default]
            if not (matches and default):  # the lexicon joined it to a neighbour
                index = max(index, expected + len(default) - 2)
                continue
            start = min(matches, key=lambda start: abs(start - expected))
            index = start + len(default)
            # Readings that differ only in spaces sound alike.
            unique = {"".join(default): default}
            for words in number.candidates:
                candidate = tokenizer.split_verbalized(number.written, words)
                if candidate and not any(map(tokenizer.is_unverbalized, candidate)):
                    unique.setdefault("".join(candidate), candidate)
            if candidates := list(unique.values())[1 : 1 + MAX_CANDIDATES]:
                is_unverbalized = has_numerals("".join(default))
                spans.append(NumberSpan(start, index, number.written, is_unverbalized, candidates))
        return spans
