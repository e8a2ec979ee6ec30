"""Locate the boundaries between tokens in another spelling of the same transcript."""

import re
import unicodedata
from collections.abc import Sequence
from enum import IntEnum
from itertools import accumulate
from typing import NamedTuple

# Thai, Lao, Myanmar, Khmer, kana and Han have no spaces, so each character is compared alone.
_UNSPACED = "\u0e00-\u0eff\u1000-\u109f\u1780-\u17d3\u3041-\u30fa\u30fc\u3400-\u9fff"
_MARKS = "\u0300-\u036f\u0591-\u05c7\u064b-\u065f\u0900-\u0963\u0966-\u0dff"
_ATOM = re.compile(rf"[{_UNSPACED}]|(?:[^\W_{_UNSPACED}]|[{_MARKS}])+")
_UNSPACED_CHARACTER = re.compile(f"[{_UNSPACED}]")
_SENTENCE_END = re.compile("[.!?…。！？؟।॥។።]")
_TITLE = re.compile(r"[A-Z][b-df-hj-np-tv-xz]{0,3}\. ")  # J. Smith, Mrs. Lee
_CLAUSE_END = re.compile("[,;:—，、；：،؛]")


class Certainty(IntEnum):
    """How many of the two words next to a boundary are the same in both spellings."""

    NONE = 0
    ONE_SIDE = 1
    BOTH_SIDES = 2


class TokenBoundary(NamedTuple):
    offset: int
    """The index into the other spelling."""
    certainty: Certainty
    ends_sentence: bool = False
    ends_clause: bool = False


def split_tokens(text: str, delimiter: str = " ") -> list[str]:
    return text.replace(delimiter.strip() or " ", " ").split()


def locate_token_boundaries(tokens: Sequence[str], other: str) -> list[TokenBoundary]:
    """The boundary before each token and after the last one. Offsets never decrease."""
    from rapidfuzz.distance import Levenshtein

    token_atoms = [_ATOM.findall(token) for token in tokens]
    matches = list(_ATOM.finditer(other))
    ids: dict[str, int] = {}
    ours, theirs = (
        [ids.setdefault(unicodedata.normalize("NFKC", atom).casefold(), len(ids)) for atom in atoms]
        for atoms in ([atom for atoms in token_atoms for atom in atoms], [m[0] for m in matches])
    )
    # For each atom of the tokens: its counterpart, which is interpolated where they differ.
    counterparts, is_equal = [len(theirs)] * (len(ours) + 1), [False] * (len(ours) + 1)
    for block in Levenshtein.opcodes(ours, theirs, score_hint=64):
        for index in range(block.src_start, block.src_end):
            step = 0 if block.tag == "delete" else index - block.src_start
            counterparts[index], is_equal[index] = block.dest_start + step, block.tag == "equal"

    boundaries = [TokenBoundary(0, Certainty.BOTH_SIDES)]
    for index in accumulate(map(len, token_atoms[:-1])):
        counterpart = counterparts[index]
        if index and is_equal[index - 1] and not is_equal[index]:
            counterpart = counterparts[index - 1] + 1
        if not 0 < counterpart < len(matches):
            boundaries.append(TokenBoundary(len(other) if counterpart else 0, Certainty.NONE))
            continue
        left, right = matches[counterpart - 1], matches[counterpart]
        separator = other[left.end() : right.start()]
        certainty = is_equal[index] + (
            is_equal[index - 1] and counterparts[index - 1] == counterpart - 1
        )
        if not (" " in separator or _UNSPACED_CHARACTER.search(left[0] + right[0])):
            certainty = 0  # inside a written word, such as "well-known"
        boundaries.append(
            TokenBoundary(
                left.end() + _split_separator(separator),
                Certainty(certainty),
                bool(_SENTENCE_END.search(separator)) and not _TITLE.fullmatch(left[0] + separator),
                bool(_CLAUSE_END.search(separator)),
            )
        )
    return [*boundaries, TokenBoundary(len(other), Certainty.BOTH_SIDES, True)]


def _split_separator(separator: str) -> int:
    """The index that leaves closing marks on the left, and opening marks on the right."""
    for index, character in enumerate(separator):
        is_attached = index == 0 or separator[index - 1] != " "
        if unicodedata.category(character) in ("Ps", "Pi") and not (
            is_attached and " " in separator
        ):
            return index
    return separator.rfind(" ") + 1 or len(separator)
