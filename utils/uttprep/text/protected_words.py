"""Lexicon words with digits or symbols, such as nei5 and !SIL, which no pass may change."""

import re
from collections.abc import Callable, Container
from itertools import filterfalse

from uttprep.text.lexicon import Lexicon
from uttprep.text.placeholders import VERBATIM
from uttprep.text.scripts import JOINERS, MARKS, is_mark, is_word_character
from uttprep.text.tags import FORBIDDEN, is_inside_word

_MAX_WORD_LENGTH = 100
# Pass 5 already keeps the lexicon's words with a hyphen, a dot, an apostrophe or an underscore.
_SPECIAL_CHARACTER = re.compile(rf"[^\w{MARKS}{JOINERS}'.-]|[\d²³¹⁰-₉]|-(?=-)|^_|_$")


class WordProtector:
    def __init__(
        self,
        lexicon: Lexicon,
        replacement_keys: Container[str],
        apply_case: Callable[[str], str] | None,
    ) -> None:
        """If `apply_case` is None, a word is written as in the lexicon."""
        self._fold, self._apply_case = lexicon.fold, apply_case
        self._spellings: dict[str, list[str]] = {}
        lengths: dict[str, set[int]] = {}
        for word in filterfalse(str.isalpha, lexicon):
            special = (m for m in _SPECIAL_CHARACTER.finditer(word) if not is_mark(m[0]))
            if not (match := next(special, None)) or not _can_be_protected(word):
                continue
            key = self._fold(word)
            if word not in replacement_keys and key not in replacement_keys:
                self._spellings.setdefault(key, []).append(word)
                lengths.setdefault(key[: match.end()], set()).add(len(key))
        # A word is indexed by its prefix up to and including its first special character.
        self._lengths = {prefix: sorted(sizes, reverse=True) for prefix, sizes in lengths.items()}
        self._prefix_lengths = sorted(set(map(len, lengths)), reverse=True)
        self.triggers = "".join(sorted({prefix[-1] for prefix in lengths}))
        """Each protected word contains one of these characters."""
        self._trigger = re.compile(f"[{re.escape(self.triggers)}]" if lengths else "(?!)")

    def protect_words(self, text: str) -> str:
        if not self._trigger.search(text):
            return text
        parts: list[str] = []
        folded, position = self._fold(text), 0
        for match in self._trigger.finditer(text):
            if span := self._find_word(folded, position, match.end()):
                start, end = span
                parts += text[position:start], VERBATIM.encode(self._spell_word(text[start:end]))
                position = end
        return "".join(parts) + text[position:]

    def _find_word(self, text: str, min_start: int, prefix_end: int) -> tuple[int, int] | None:
        for start in (prefix_end - length for length in self._prefix_lengths):
            lengths = self._lengths.get(text[start:prefix_end], ()) if start >= min_start else ()
            for end in (start + length for length in lengths):
                if (
                    end <= len(text)
                    and text[start:end] in self._spellings
                    and _is_whole_word(text, start, end)
                ):
                    return start, end
        return None

    def _spell_word(self, word: str) -> str:
        spellings = self._spellings.get(self._fold(word), [word])
        if self._apply_case and word[0].isalnum():  # a word such as !SIL is a tag, and has no case
            return self._apply_case(word)
        return word if word in spellings else spellings[0]


def _can_be_protected(word: str) -> bool:
    """An entry without letters is a number or a mark, which is verbalized or removed as usual."""
    is_valid = word.isprintable() and len(word) <= _MAX_WORD_LENGTH and not FORBIDDEN.search(word)
    return is_valid and any(map(str.isalpha, word))


def _is_whole_word(text: str, start: int, end: int) -> bool:
    """The lexicon's 5m is not in 2.5m or $5m, nor its mp3 in mp3's."""
    before, after = text[max(0, start - 2) : start].rjust(2), text[end : end + 2].ljust(2)
    return not (
        is_inside_word(text, start)
        or is_inside_word(text, end)
        or (text[start].isdigit() and re.fullmatch(r"\d[.,:]|.[$£€¥]", before))
        or (text[end - 1].isdigit() and re.fullmatch(r"[.,:]\d", after))
        or (after[0] == "'" and is_word_character(after[1]))
    )
