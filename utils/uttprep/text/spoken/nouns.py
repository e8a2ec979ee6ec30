"""Symbol lookup and noun inflection for units, currencies and scales."""

import re
from collections.abc import Mapping
from difflib import SequenceMatcher
from functools import lru_cache
from typing import Any

from uttprep.text.spoken.number_words import NumberSpeller, format_icu_message
from uttprep.text.spoken.patterns import COMBINING_MARK

NUMBER_PLACEHOLDER = "{}"
"""The position of the number in a noun template."""
SUBUNIT_SEPARATOR = " / "
"""Separates a currency name from the name of its subunit."""

# For a currency whose sign has a short name, a currency whose name differs only in the country.
_NAMESAKES = {"USD": "CAD", "GBP": "GIP", "INR": "PKR", "KRW": "KPW", "RUB": "BYN"}
_MIN_CURRENCY_NAME_LETTERS = 3
_SUFFIX_CHOICES = re.compile(r"\(([^)]*)\)")
_PLURAL_SAMPLES = ("1", "2", "5", "0", "3", "11", "100", "1.5")


class SymbolTable:
    """Maps symbols to nouns. Lower-case symbols of two or more characters are case-insensitive."""

    def __init__(self, nouns: Mapping[str, str], letter: str) -> None:
        self.nouns = {symbol: noun for symbol, noun in nouns.items() if noun}
        # The first letter of `2 l'ont`, `3 t-shirts` and `4 m.in.` is not a unit.
        self._match_continuation = re.compile(
            rf"(?<={letter})(?:{letter}|{COMBINING_MARK}|[0-9]|['&]{letter}|\.[a-z]|\.{letter}\.)"
            rf"|(?<= {letter})-{letter}"
        ).match
        self._match_word_interior = re.compile(f"(?<={letter}){letter}").match
        # The lengths of the symbols by their first and by their last character, longest first.
        self._lengths_by_first: dict[str, dict[int, None]] = {}
        self._lengths_by_last: dict[str, dict[int, None]] = {}
        for symbol in sorted(self.nouns, key=len, reverse=True):
            self._lengths_by_first.setdefault(symbol[0].lower(), {})[len(symbol)] = None
            self._lengths_by_last.setdefault(symbol[-1].lower(), {})[len(symbol)] = None

    def get_noun(self, symbol: str) -> str | None:
        return self.nouns.get(symbol) or (self.nouns.get(symbol.lower()) if symbol[1:] else None)

    def match_forward(self, text: str, index: int) -> tuple[str, int] | None:
        """Return the noun and end index of the longest symbol that starts at `index`."""
        for length in self._lengths_by_first.get(text[index : index + 1].lower(), ()):
            end = min(index + length, len(text))
            if (noun := self.get_noun(text[index:end])) and not self._match_continuation(text, end):
                return noun, end
        return None

    def match_backward(self, text: str, index: int, min_start: int) -> tuple[str, int] | None:
        """Return the noun and start index of the longest symbol that ends at `index`."""
        for length in self._lengths_by_last.get(text[index - 1 : index].lower(), ()):
            start = index - length
            noun = start >= min_start and self.get_noun(text[start:index])
            if noun and not self._match_word_interior(text, start):
                return noun, start
        return None


class NounInflector:
    """Inflects nouns: `livre(s)`, `f(oot|eet)`, `百分之{}`, or ICU's `@meter` and `@USD`.

    `@USD $` is the short name that is spoken for the sign: "dollars", without the country.
    """

    def __init__(self, speller: NumberSpeller, config: Mapping[str, Any]) -> None:
        self._speller = speller
        self._overrides: dict[str, str] = config["names"]
        self._categories: list[str] = config["plurals"]
        self._declensions: dict[str, str] = config["declensions"]
        self._count_patterns: dict[str, str] = config["count_patterns"]
        self.get_template = lru_cache(maxsize=1024)(self._build_template)

    def resolve_noun(self, noun: str) -> str:
        """Return the `names` entry that overrides the ICU noun `noun`, else `noun`."""
        return self._overrides.get(noun[1:], noun) if noun.startswith("@") else noun

    def inflect_noun(self, noun: str, category: str) -> str:
        return self.get_template(noun, category).replace(NUMBER_PLACEHOLDER, "").strip()

    def _build_template(self, noun: str, category: str) -> str:
        """Inflect `noun` for the plural `category`, and insert NUMBER_PLACEHOLDER."""
        noun = self.resolve_noun(noun).partition(SUBUNIT_SEPARATOR)[0]
        if noun.startswith("@"):
            return self._build_icu_template(noun[1:], category)

        def select_suffix(match: re.Match[str]) -> str:
            choices = self._declensions.get(match[1], match[1])
            suffixes = choices.split("|") if "|" in choices else ["", choices]
            if category not in self._categories:
                return suffixes[-1]
            return suffixes[min(self._categories.index(category), len(suffixes) - 1)]

        name = _SUFFIX_CHOICES.sub(select_suffix, noun)
        if NUMBER_PLACEHOLDER in name:
            return name
        # Only an inflected noun can express the number, as an Arabic dual does.
        if name != noun and category in self._count_patterns:
            return self._count_patterns[category].replace("{noun}", name)
        return self._speller.join_words(NUMBER_PLACEHOLDER, name)

    def _build_icu_template(self, name: str, category: str) -> str:
        name, _, sign = name.partition(" ")
        words = self._format_icu_noun(name, category)
        if sign and name in words:  # ICU has only the code, which is no more spoken than the sign
            words = words.replace(name, sign)
        elif sign and name in _NAMESAKES:
            words = self._remove_country(words, self._format_icu_noun(_NAMESAKES[name], category))
        elif sign and name == "JPY" and len(tokens := re.findall(r"[^\d\s.,]+", words)) == 2:
            words = words.replace(max(tokens, key=len), "")  # the country is the longer word
        # The number is always a separate word, even where ICU omits it, as in some duals.
        before, *after = re.split(r"\d(?:\D?\d)*", words, maxsplit=1)
        parts = (before, NUMBER_PLACEHOLDER, *after) if after else (NUMBER_PLACEHOLDER, before)
        return self._speller.join_words(*(" ".join(part.split()) for part in parts))

    def _format_icu_noun(self, name: str, category: str) -> str:
        get_category = self._speller.get_plural_category
        sample = next((n for n in _PLURAL_SAMPLES if get_category(n) == category), "5")
        kind = "currency" if name.isupper() else "unit"
        skeleton = f"{{n,number,::{kind}/{name} unit-width-full-name .#}}"
        words = format_icu_message(skeleton, self._speller.locale, float(sample)).replace("’", "'")
        return re.sub(r" ?\(.*\)", "", words)  # franc CFA (BEAC)

    def _remove_country(self, words: str, namesake: str) -> str:
        """Keep what `words` shares with `namesake`: `5 US-Dollar` becomes `5 Dollar`."""
        if self._speller.space:
            tokens, shared = (re.split(r"[\s-]+", name) for name in (words, namesake.lower()))
            is_shared = [token.lower() in shared for token in tokens] + [True]
            kept = []
            for token, keep, keep_next in zip(tokens, is_shared, is_shared[1:], strict=False):
                # A short word before the country is a preposition: dola za Marekani.
                if keep and (keep_next or len(token) > 2 or not token.isalpha()):
                    kept.append(token)
            short = " ".join(kept)
        else:
            start, _, size = SequenceMatcher(None, words, namesake).find_longest_match()
            short = words[start : start + size]
        return short if sum(map(str.isalpha, short)) >= _MIN_CURRENCY_NAME_LETTERS else words
