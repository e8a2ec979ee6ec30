"""Regular expression fragments and table helpers shared by the modules of this package."""

import re
from collections.abc import Callable, Collection, Iterable, Mapping
from itertools import groupby
from typing import NamedTuple

# Bounds the left context of a rule, which keeps the running time linear in the line length.
MAX_CONTEXT_CHARS = 30
# Combining accents, Arabic and Indic vowel signs are word characters that `\w` does not match.
COMBINING_MARK = "[\u0300-\u036f\u064b-\u0652\u0900-\u0903\u093a-\u094f]"


class Substitution(NamedTuple):
    """The spoken form that replaces `text[start:end]`."""

    start: int
    end: int
    words: str


def get_letter_pattern(unspaced: bool) -> str:
    """Match a letter that continues a word. In unspaced scripts only Latin words are delimited."""
    return "[A-Za-z]" if unspaced else r"[^\W\d_]"


def build_boundary_pattern(letter: str) -> str:
    """Match at any position except between two letters of a word."""
    return f"(?!(?<={letter}){letter})"


def build_trie_pattern(words: Iterable[str], escape: Callable[[str], str] = re.escape) -> str:
    """Match the longest of `words`. A trie makes the cost independent of the word count."""
    sorted_words = sorted(set(words))
    branches = [
        escape(initial) + build_trie_pattern((word[1:] for word in group), escape)
        for initial, group in groupby(filter(None, sorted_words), key=lambda word: word[0])
    ]
    if not branches:
        return "" if sorted_words else "(?!)"
    if "" in sorted_words:
        return f"(?:{'|'.join(branches)})?"
    return branches[0] if len(branches) == 1 else f"(?:{'|'.join(branches)})"


def build_key_pattern(keys: Collection[str]) -> str:
    """Match the longest of `keys`. Lower-case keys are case-insensitive, as in `look_up_key`."""
    cased = build_trie_pattern(key for key in keys if key != key.lower())
    caseless = build_trie_pattern((key for key in keys if key == key.lower()), _escape_caseless)
    return f"(?:{cased}|{caseless})"


def look_up_key(table: Mapping[str, str], key: str) -> str | None:
    return table.get(key, table.get(key.lower()))


def _escape_caseless(char: str) -> str:
    """`re` rejects a character class faster than a literal under IGNORECASE."""
    upper = char.upper()
    return f"[{char}{upper}]" if upper != char and len(upper) == 1 else re.escape(char)


def join_pattern_lines(pattern: str) -> str:
    """Remove the line breaks and indentation of a multi-line pattern."""
    return re.sub(r"(?:\n|^ ) +|\n", "", pattern)


def expand_keys(table: Mapping[str, str]) -> dict[str, str]:
    """Create one entry per space-separated spelling in a key; `_` encodes a space in a spelling."""
    return {key.replace("_", " "): value for keys, value in table.items() for key in keys.split()}
