"""Pass 5: split a token at hyphens, apostrophes and dots into its longest lexicon entries."""

import re
from collections.abc import Iterator

from uttprep.text.language import Language
from uttprep.text.lexicon import LIGATURES, Lexicon
from uttprep.text.placeholders import BREAK

_MAX_PARTS = 10  # per lexicon entry; the bound keeps the search linear
_MAX_CLITIC_LENGTH = 30
_APOSTROPHE = re.compile("'(?=([^']+))")
_find_separator = re.compile("[-._']").search


class CompoundSplitter:
    def __init__(
        self, language: Language, lexicon: Lexicon, inner: str = "", attached: str = ""
    ) -> None:
        """The separators in `inner` do not split a word; those in `attached` stay at its edges."""
        words = language.data.get("words", {})
        self._lexicon = lexicon
        self._clitics = frozenset(words.get("clitics", ()))
        self._elides_before = frozenset(words.get("elides_before", ""))
        # A language whose file lists no clitics has contractions, which are not split.
        self._has_clitics = bool(self._clitics) or not language.data
        self._keeps_edge_apostrophes = "'" in attached
        self._splits_at_hyphens = "-" not in inner
        separator = "[" + "".join(char for char in "-._" if char in inner) + "']"
        edge = "'*+" if self._keeps_edge_apostrophes else ""
        part = f"{edge}[^-._']++{edge}"
        self._word = re.compile(f"(?<!{edge[:1] or '(?!)'}){part}(?:{separator}?{part})*")

    def split_token(self, token: str) -> str:
        # Fast paths for the commonest shapes; a test checks that they agree with the search.
        lexicon = self._lexicon
        if not _find_separator(token):
            return lexicon.respell_word(token)
        clitic, _, host = token.partition("'")
        if host.isalpha() and lexicon.fold(f"{clitic}'") in self._clitics and token not in lexicon:
            whole = lexicon.respell_word(token)
            return f"{clitic}' {lexicon.respell_word(host)}" if whole is token else whole
        if token[0].isalpha() and token[-1].isalpha() and token in lexicon:
            return token
        left, _, right = token.partition("-")
        if (
            self._splits_at_hyphens
            and left.isalpha()
            and right.isalpha()
            and not (self._is_listed(token) or self._is_listed(f"-{right}"))
            and LIGATURES.keys().isdisjoint(token)
        ):
            return f"{left} {right}"
        is_quoted = len(token) > 2 and token[0] == token[-1] == "'"
        if is_quoted and not self._keeps_edge_apostrophes and token not in lexicon:
            return f"{BREAK} {self._search_longest_parts(token[1:-1])} {BREAK}"
        return self._search_longest_parts(token)

    def _search_longest_parts(self, token: str) -> str:
        spans = list(self._find_minimal_spans(token))
        if not spans:
            return BREAK
        parts, first, position = [], 0, 0
        while first < len(spans):
            for last in reversed(range(first, min(first + _MAX_PARTS, len(spans)))):
                limit = spans[last + 1][0] if last + 1 < len(spans) else len(token)
                if entry := self._match_entry(
                    token, spans[first][0], spans[last][1], position, limit
                ):
                    part, start, position = entry
                    break
            else:
                start, position = spans[first]
                part = token[start:position]
            parts += [BREAK, part] if start and not first else [part]
            first = last + 1
        if token[position : position + 1] == "-" and part[-1] not in "'.":
            parts[-1] += "-"  # a word fragment
        elif position < len(token):
            parts.append(BREAK)
        return " ".join(parts)

    def _find_minimal_spans(self, token: str) -> Iterator[tuple[int, int]]:
        """Yield the spans between hyphens and dots, split again at clitics."""
        for word in self._word.finditer(token):
            start, end = word.span()
            if self._has_clitics and "'" in word[0]:
                for apostrophe in _APOSTROPHE.finditer(token, start, end):
                    index, right = apostrophe.start(), apostrophe[1]
                    if index == start:
                        continue
                    if index - start <= _MAX_CLITIC_LENGTH and self._is_proclitic(
                        token[start : index + 1], right
                    ):
                        yield start, index + 1
                        start = index + 1
                    elif apostrophe.end(1) == end and self._is_listed(f"'{right}"):
                        yield start, index
                        start = index
            yield start, end

    def _is_proclitic(self, left: str, right: str) -> bool:
        elides = self._is_elided(left) and self._lexicon.fold(right[0]) in self._elides_before
        return elides or self._is_listed(left)

    def _is_listed(self, word: str) -> bool:
        key = self._lexicon.fold(word)
        return key in self._clitics or key in self._lexicon.keys

    def _is_elided(self, word: str) -> bool:
        """Italian elides a final vowel before another vowel: senz', vent'."""
        return (
            bool(self._elides_before)
            and len(word) > 2
            and word[-1] == "'"
            and word[:-1].isalpha()
            and self._lexicon.fold(word[-2]) not in self._elides_before - {"h"}
        )

    def _match_entry(
        self, token: str, start: int, end: int, low: int, high: int
    ) -> tuple[str, int, int] | None:
        """Look up the span, extended within [`low`, `high`) by any punctuation of the entry."""
        word = token[start:end]
        starts, ends = [start], [end]
        # Before a capital, a hyphen opens a line of dialogue.
        if start > low and (token[start - 1] == "'" or not word.istitle()):
            starts.insert(0, start - 1)
        if end < high and token[end] in "'.":
            ends_sentence = token[end] == "." and "." not in word and word in self._lexicon
            ends = ends if ends_sentence else [end + 1, end]
        for last in ends:
            for first in starts:
                word = token[first:last]
                if self._is_listed(word) or self._is_elided(word):
                    return word, first, last
                if (spelling := self._lexicon.respell_word(word)) is not word:
                    return spelling, first, last
        return None
