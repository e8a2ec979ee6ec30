"""Pass 6: join the longest sequence of tokens that is a lexicon entry into one token."""

import re
from collections.abc import Callable
from itertools import compress, count, pairwise

from uttprep.text.lexicon import Lexicon
from uttprep.text.placeholders import BREAK, GROUP_END, GROUP_START, VERBATIM
from uttprep.text.scripts import is_unspaced

_GROUP_DELIMITER = re.compile(f"([{GROUP_START}{GROUP_END}])")


class ExpressionJoiner:
    """The lexicon's words with underscores, indexed by their first two tokens."""

    def __init__(
        self, lexicon: Lexicon, split_compounds: Callable[[str], str], fold: Callable[[str], str]
    ) -> None:
        self._fold = fold
        self._separators: dict[tuple[str, ...], list[str]] = {}
        for expression in lexicon.list_expressions():
            # Split as running text is: côte_d'azur occurs as côte, d', azur.
            tokens = split_compounds(expression.replace("_", " ")).split()
            if len(tokens) > 1 and (separators := _find_separators(expression, tokens)):
                self._separators[tuple(map(fold, tokens))] = separators
        self._max_lengths = {run[:2]: len(run) for run in sorted(self._separators, key=len)}
        self.lacks_pairs = self._max_lengths.keys().isdisjoint
        """Whether no expression starts with any of the given pairs of folded tokens."""

    def __len__(self) -> int:
        return len(self._separators)

    def join_tokens(self, text: str) -> str:
        tokens = text.split(" ")
        self.join_in_place(tokens, self._fold(text).split(" "))
        return " ".join(filter(None, tokens))

    def join_in_place(self, tokens: list[str], keys: list[str]) -> None:
        """Replace the first token of each match by all of it, and the others by empty strings."""
        for start in list(compress(count(), map(self._max_lengths.__contains__, pairwise(keys)))):
            if not tokens[start]:
                continue
            for end in range(
                start + self._max_lengths[keys[start], keys[start + 1]], start + 1, -1
            ):
                if end <= len(keys) and (
                    separators := self._separators.get(tuple(keys[start:end]))
                ):
                    joined = "".join(map(str.__add__, separators, tokens[start:end]))
                    tokens[start:end] = joined, *[""] * (end - start - 1)
                    break


class UnspacedWordJoiner:
    """Joins without a separator: 卡拉 OK becomes 卡拉OK. Two Latin words are never joined."""

    def __init__(self, lexicon: Lexicon) -> None:
        self._lexicon = lexicon

    def join_tokens(self, text: str) -> str:
        tokens, keys = text.split(" "), self._lexicon.fold(text).split(" ")
        words, max_lengths = self._lexicon.keys, self._lexicon.max_lengths
        for start, (first, second) in enumerate(pairwise(keys)):
            if not tokens[start] or (first + second)[:2] not in self._lexicon.pair_flags:
                continue
            run, end = first, 0
            for last in range(start + 1, len(keys)):
                run += keys[last]
                if len(run) > max_lengths.get(run[:3], 2):
                    break
                if not _can_concatenate(keys[last - 1], keys[last]):
                    break
                end = last + 1 if run in words else end
            if end:
                tokens[start:end] = "".join(tokens[start:end]), *[""] * (end - start - 1)
        return " ".join(filter(None, tokens))


def _find_separators(expression: str, tokens: list[str]) -> list[str] | None:
    """Return the separator before each token in `expression`, or None on a mismatch."""
    separators, index = [], 0
    for token in tokens:
        start = expression.find(token, index)
        if start < 0:
            return None
        separators.append(expression[index:start])
        index = start + len(token)
    return separators if index == len(expression) else None


def _can_concatenate(left: str, right: str) -> bool:
    return is_unspaced(left[-1]) or is_unspaced(right[0])


def join_groups(text: str) -> str:
    """Join the words that the markup gives one pronunciation: je_suis."""
    if GROUP_START not in text:
        return text
    parts: list[str] = []
    group: list[str] = []
    depth = 0
    for part in _GROUP_DELIMITER.split(text):
        if part in (GROUP_START, GROUP_END):
            depth += 1 if part == GROUP_START else -1
            if depth == 0:
                parts.append(_join_group([token for token in group if token != BREAK]))
                group = []
        elif depth:
            group += part.split()
        else:
            parts.append(part)
    return " ".join(" ".join(parts).split())


def _join_group(tokens: list[str]) -> str:
    parts = tokens[:1]
    for left, right in pairwise(tokens):
        if VERBATIM.decode(left + right) != left + right:  # a tag or a kept mark
            separator = " "
        else:
            separator = (
                "" if left[-1] == "'" or right[0] in "'-" or _can_concatenate(left, right) else "_"
            )
        parts += separator, right
    return "".join(parts)
