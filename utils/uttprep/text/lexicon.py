"""The vocabulary, read from a word list, a Kaldi lexicon.txt or a words.txt."""

import re
from collections.abc import Callable, Collection, Iterable, Iterator
from functools import cached_property
from itertools import filterfalse
from os import PathLike

from uttprep.errors import DataError
from uttprep.filesystem.text import read_text
from uttprep.text.clean import clean_text
from uttprep.text.scripts import is_unspaced

LIGATURES = {"œ": "oe", "æ": "ae", "Œ": "Oe", "Æ": "Ae"}
IS_WORD, STARTS_LONGER_WORD = 1, 2
_LIGATURE = re.compile(f"[{''.join(LIGATURES)}]")
_VARIANT_NUMBER = re.compile(r"\((?<=\S\()\d+\)")  # CMUdict's READ(2)
_SEPARATORS = '\t,;"'
_FIRST_FIELD = re.compile(rf'^[ \t"]*([^\s{_SEPARATORS}]+)', re.MULTILINE)
_FIRST_CELL = re.compile(rf'^[ \t"]*([^\s{_SEPARATORS}][^\n{_SEPARATORS}]*)', re.MULTILINE)
_BLOCK = re.compile(r"(?s:.{1,30000}).*\n?")
_SAMPLE_SIZE = 2000
_MIN_MEAN_WORD_LENGTH = 3  # on average, at least; the names of phones are shorter


def build_lexicon(
    vocab: str | PathLike[str] | Iterable[str], fold: Callable[[str], str]
) -> Lexicon:
    """`vocab` is a file or the words. In a word list, a line of several words is an expression."""
    if isinstance(vocab, Lexicon) and vocab.fold is fold:
        return vocab  # another tokenizer's
    if not isinstance(vocab, str | PathLike):
        return Lexicon(clean_text("\n".join("_".join(w.split()) for w in vocab)).split(), fold)
    text, cleaned_words = _clean_file(vocab)
    text = _VARIANT_NUMBER.sub("", text).replace(" \n", "\n")
    if not any(char in text for char in f" {_SEPARATORS}"):
        words = text.split()
    elif _is_word_list(text):
        words = [
            "_".join(cell.split()) if " " in cell else cell for cell in _FIRST_CELL.findall(text)
        ]
    else:
        words = _FIRST_FIELD.findall(text)
    if not words:
        raise DataError(f"{vocab} has no words. Give a word list, a lexicon.txt or a words.txt")
    lexicon = Lexicon(words, fold)
    lexicon.cleaned_words = cleaned_words
    return lexicon


def _clean_file(path: str | PathLike[str]) -> tuple[str, set[str]]:
    """The cleaned text, and its words that the file lacks. Most blocks need no cleaning."""
    blocks, cleaned_blocks, new_words = _BLOCK.findall(read_text(path)), [], set[str]()
    for block in blocks:
        cleaned_blocks.append(cleaned := clean_text(block))
        if cleaned != block:
            new_words.update(set(cleaned.split()).difference(block.split()))
    for block in blocks if new_words else ():
        new_words.difference_update(block.split())
    return "".join(cleaned_blocks), new_words


def _is_word_list(text: str) -> bool:
    """Kaldi's files have a second field on every line, so few rows have only one."""
    sample = "\n".join(_sample_evenly(text.split("\n")))
    rows = [cell.split() for cell in _FIRST_CELL.findall(sample)]
    single_field_count = sum(len(row) == 1 for row in rows)
    if single_field_count * 3 >= len(rows) or single_field_count > _SAMPLE_SIZE // 20:
        return True
    # In a list of expressions, words follow the first, and not its phones, pieces or number.
    other_fields = [field for row in rows for field in row[1:]]
    letters = "".join(other_fields)
    return (
        len(letters) >= _MIN_MEAN_WORD_LENGTH * len(other_fields)
        and letters.replace("'", "").replace("-", "").isalpha()
        and all(row[0][0].isalpha() and not is_unspaced(row[0][0]) for row in rows)
        and not all(row[0] == "".join(row[1:]) for row in rows)
    )


def expand_ligatures(text: str) -> str:
    return _LIGATURE.sub(lambda match: LIGATURES[match[0]], text)


def _sample_evenly(items: list[str]) -> list[str]:
    return items[:: len(items) // _SAMPLE_SIZE + 1]


class Lexicon:
    """A set of words, looked up in any letter case."""

    def __init__(self, words: list[str], fold: Callable[[str], str]) -> None:
        self.fold = fold
        # Special symbols such as <eps> do not count, nor do a few outliers in a large lexicon.
        cased = [w for w in _sample_evenly(words) if w[0].isalpha() and w.lower() != w.upper()]
        self.is_upper_case = sum(map(str.isupper, cased)) > 0.98 * len(cased)
        text = "\n".join(words)
        folded = fold(text)
        # Unlike a set, a dict of strings is never walked by the garbage collector.
        self._exact_words = dict.fromkeys(words)
        self.keys = self._exact_words if folded == text else dict.fromkeys(folded.split("\n"))
        """The folded words."""
        self.cleaned_words: set[str] = set()
        """The words that its file spells otherwise, with a curly apostrophe or not in NFC."""
        self.has_letter_apostrophe = "ʼ" in text

    def __contains__(self, word: str) -> bool:
        return self.fold(word) in self.keys

    def __iter__(self) -> Iterator[str]:
        return iter(self._exact_words)

    def respell_word(self, word: str) -> str:
        """Expand œ and æ if only the expanded form is in the lexicon; else return `word`."""
        if word.isascii() or not _LIGATURE.search(word) or word in self:
            return word
        expanded = expand_ligatures(word)
        expanded = expanded.upper() if word.isupper() else expanded
        return expanded if expanded in self else word

    def find_inexact_words(self, words: Collection[str]) -> set[str]:
        """Return the `words` that are absent, or present only in another case or form."""
        absent = set(filterfalse(self._exact_words.__contains__, words))
        return absent | self.cleaned_words.intersection(words)

    @cached_property
    def irregular_keys(self) -> list[str]:
        """The folded words that have anything but letters."""
        return [key for key in filterfalse(str.isalpha, self.keys) if key]

    @cached_property
    def pair_flags(self) -> dict[str, int]:
        """For each two-character prefix: IS_WORD, STARTS_LONGER_WORD, or the sum of both."""
        flags = dict.fromkeys((prefix[:2] for prefix in self.max_lengths), STARTS_LONGER_WORD)
        return flags | {key: flags.get(key, 0) | IS_WORD for key in self.keys if len(key) == 2}

    @cached_property
    def max_lengths(self) -> dict[str, int]:
        """The maximum word length for each three-character prefix."""
        return {key[:3]: len(key) for key in sorted(self.keys, key=len) if len(key) > 2}
