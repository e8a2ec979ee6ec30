"""The tables `words` and `oov`, and the statistics that the tokenizer's commands log."""

import logging
import unicodedata
from collections import Counter
from itertools import filterfalse
from operator import itemgetter
from pathlib import Path
from typing import TYPE_CHECKING

import msgspec

from uttprep.datadir.table import write_lines
from uttprep.errors import format_count

if TYPE_CHECKING:
    from uttprep.text.tokenizer import Batch, Tokenizer

log = logging.getLogger(__name__)

_MAX_LOGGED_CHARACTERS = 20


class WordCounts:
    def __init__(self) -> None:
        self.words: Counter[str] = Counter()
        self.oov: Counter[str] = Counter()
        self.spelling_mismatches: Counter[str] = Counter()
        """Words that the lexicon has, but in another letter case or Unicode form."""
        self.removed_characters: Counter[str] = Counter()
        self.unverbalized: Counter[str] = Counter()

    def tokenize_lines(self, lines: list[str], tokenizer: Tokenizer) -> Batch:
        """Return `tokenizer.batch(lines)`, and count its tokens."""
        from uttprep.text.word_passes import TokenCounts

        counts: Counter[str] = Counter()
        batch = tokenizer.batch(lines, TokenCounts(counts, self.removed_characters))
        self.words.update(counts)
        self.unverbalized.update(
            filter(tokenizer.is_unverbalized, filterfalse(str.isalpha, counts))
        )
        if tokenizer.lexicon:
            unmatched = tokenizer.lexicon.find_inexact_words(counts)
            unknown = tokenizer.find_oov_tokens(unmatched)
            self.oov.update({word: counts[word] for word in unknown})
            self.spelling_mismatches.update(unmatched.difference(unknown))
        return batch

    def save_json(self, path: Path) -> None:
        path.write_bytes(msgspec.json.encode(vars(self)))

    def add_json(self, path: Path) -> None:
        for name, counts in msgspec.json.decode(path.read_bytes()).items():
            getattr(self, name).update(counts)

    def write_tables(self, directory: Path, *, with_oov: bool) -> None:
        """Write `word count` lines, the most frequent first."""
        for name, counts in [("words", self.words), ("oov", self.oov)][: 1 + with_oov]:
            rows = sorted(counts.items(), key=itemgetter(0))
            rows.sort(key=itemgetter(1), reverse=True)
            write_lines(directory / name, [f"{word} {count}" for word, count in rows])

    def log_summary(self, *, with_oov: bool) -> None:
        total = self.words.total()
        summary = (
            f"{format_count(total, 'token')} of {format_count(len(self.words), 'different word')}"
        )
        if with_oov and total:
            ratio = self.oov.total() / total
            summary += (
                f"; the lexicon lacks {len(self.oov):,} ({ratio:.1%} of tokens), listed in `oov`"
            )
        log.info(summary)


def log_removed_characters(counts: Counter[str]) -> None:
    if counts:
        log.info(
            f"removed characters: {_format_counts(counts)}; "
            "--word-characters keeps those that spell words"
        )


def _format_counts(counts: Counter[str]) -> str:
    items = sorted(counts.items(), key=lambda item: (-item[1], item[0]))
    parts = [
        f"{_format_character(key)} ({count:,})" for key, count in items[:_MAX_LOGGED_CHARACTERS]
    ]
    return ", ".join(parts + [f"{len(items) - len(parts):,} others"] * (len(items) > len(parts)))


def _format_character(key: str) -> str:
    return key if key.isprintable() else unicodedata.name(key, f"U+{ord(key):04X}")
