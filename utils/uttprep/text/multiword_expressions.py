"""Pass 6: join the longest sequence of tokens that is a lexicon entry into one token.

The functions that work in place put the entry in its first token, and make the others empty.
"""

import re
from collections.abc import Callable
from itertools import compress, count, pairwise

from uttprep.text.lexicon import Lexicon
from uttprep.text.placeholders import BREAK, GROUP_END, GROUP_START, VERBATIM
from uttprep.text.scripts import is_unspaced

_INNERMOST_GROUP = re.compile(f"{GROUP_START}([^{GROUP_START}{GROUP_END}]*){GROUP_END}")


class ExpressionJoiner:
    """The lexicon's words with underscores, indexed by their first two tokens."""

    def __init__(
        self, words: list[str], split_compounds: Callable[[str], str], fold: Callable[[str], str]
    ) -> None:
        self._fold = fold
        self._separators: dict[tuple[str, ...], list[str]] = {}
        for expression in words:
            # Split as running text is: côte_d'azur occurs as côte, d', azur.
            tokens = split_compounds(expression.replace("_", " ")).split()
            if len(tokens) > 1 and (separators := _find_separators(expression, tokens)):
                self._separators[tuple(map(fold, tokens))] = separators
        self._max_lengths = {run[:2]: len(run) for run in sorted(self._separators, key=len)}
        self._lacks_pairs = self._max_lengths.keys().isdisjoint

    def join_in_place(self, tokens: list[str], is_folded: bool) -> None:
        if not self._separators:
            return
        keys = tokens if is_folded else self._fold(" ".join(tokens)).split(" ")
        if self._lacks_pairs(pairwise(keys)):
            return
        for start in list(compress(count(), map(self._max_lengths.__contains__, pairwise(keys)))):
            length = self._max_lengths[keys[start], keys[start + 1]] if tokens[start] else 0
            for end in range(min(start + length, len(keys)), start + 1, -1):
                if separators := self._separators.get(tuple(keys[start:end])):
                    joined = "".join(map(str.__add__, separators, tokens[start:end]))
                    tokens[start:end] = joined, *[""] * (end - start - 1)
                    break


def join_unspaced_words(tokens: list[str], lexicon: Lexicon) -> None:
    """Join in place without a separator: 卡拉 OK becomes 卡拉OK. Two Latin words are not joined."""
    keys = lexicon.fold(" ".join(tokens)).split(" ")
    for start, (first, second) in enumerate(pairwise(keys)):
        if not tokens[start] or (first + second)[:2] not in lexicon.pair_flags:
            continue
        run, end = first, 0
        for last in range(start + 1, len(keys)):
            run += keys[last]
            is_too_long = len(run) > lexicon.max_lengths.get(run[:3], 2)
            if is_too_long or not (keys[last] and _can_concatenate(keys[last - 1], keys[last])):
                break
            end = last + 1 if run in lexicon.keys else end
        if end:
            tokens[start:end] = "".join(tokens[start:end]), *[""] * (end - start - 1)


def _find_separators(expression: str, tokens: list[str]) -> list[str] | None:
    """Return the separator before each token in `expression`, or None on a mismatch."""
    separators = []
    for token in tokens:
        separator, found, expression = expression.partition(token)
        if not found:
            return None
        separators.append(separator)
    return None if expression else separators


def _can_concatenate(left: str, right: str) -> bool:
    return is_unspaced(left[-1]) or is_unspaced(right[0])


def join_groups(text: str) -> str:
    """Join the words that the markup gives one pronunciation: je_suis."""
    while (joined := _INNERMOST_GROUP.sub(_join_group, text)) != text:
        text = joined
    return text


def _join_group(group: re.Match[str]) -> str:
    tokens = [token for token in group[1].split() if token != BREAK]
    parts = tokens[:1]
    for left, right in pairwise(tokens):
        if VERBATIM.decode(left + right) != left + right:  # a tag or a kept mark
            parts.append(" ")
        elif not (left[-1] == "'" or right[0] in "'-" or _can_concatenate(left, right)):
            parts.append("_")
        parts.append(right)
    return f" {''.join(parts)} "
