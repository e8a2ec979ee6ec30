"""The counts that the tokenizer's commands collect, write and log."""

import unicodedata
from collections import Counter
from pathlib import Path

from uttprep.datadir.table import write_lines
from uttprep.errors import format_count, format_truncated_list
from uttprep.program import log

_MAX_LOGGED_CHARACTERS = 20


class WordCounts:
    def __init__(self) -> None:
        self.words: Counter[str] = Counter()
        self.oov: Counter[str] = Counter()
        self.unverbalized: Counter[str] = Counter()
        self.roman_numerals: Counter[str] = Counter()
        self.spelling_mismatches: Counter[str] = Counter()
        """Words that the lexicon has, but in another letter case or Unicode form."""
        self.guessed: Counter[str] = Counter()
        """Words whose ı was written as a capital I that may also stand for i."""
        self.removed: Counter[str] = Counter()
        """The removed characters, apart from ordinary sentence punctuation."""


def write_word_tables(directory: Path, counts: WordCounts, vocab: str | Path | None) -> None:
    """Write `words` and, if there is a `vocab`, `oov`, and log a summary."""
    tables = {"words": counts.words, "oov": counts.oov} if vocab else {"words": counts.words}
    for name, words in tables.items():
        write_lines(directory / name, [f"{word} {words[word]}" for word in _rank_keys(words)])
    total = counts.words.total()
    summary = (
        f"{format_count(total, 'token')} of {format_count(len(counts.words), 'different word')}"
    )
    if vocab and total:
        ratio = counts.oov.total() / total
        summary += (
            f"; the lexicon lacks {len(counts.oov):,} ({ratio:.1%} of tokens), listed in `oov`"
        )
    log.info(summary)
    log_removed_characters(counts.removed)
    if mismatches := sorted(counts.spelling_mismatches):
        log.warning(
            f"{vocab} has {format_count(len(mismatches), 'word')} only in another letter case or "
            "Unicode form, which Kaldi would not match. Give --case, or save it in NFC with "
            f"straight apostrophes:\n{format_truncated_list(mismatches)}"
        )


def log_removed_characters(counts: Counter[str]) -> None:
    parts = [
        f"{_format_character(char)} ({counts[char]:,})"
        for char in _rank_keys(counts)[:_MAX_LOGGED_CHARACTERS]
    ]
    if len(counts) > len(parts):
        parts.append(f"{len(counts) - len(parts):,} others")
    if parts:
        log.info(
            f"removed characters: {', '.join(parts)}; "
            "--word-characters keeps those that spell words"
        )


def _rank_keys(counts: Counter[str]) -> list[str]:
    return sorted(sorted(counts), key=counts.__getitem__, reverse=True)


def _format_character(char: str) -> str:
    return char if char.isprintable() else unicodedata.name(char, f"U+{ord(char):04X}")
