"""From words to the units of an acoustic model: lexicon phones, letters or romanised letters."""

import re
import unicodedata
from collections import Counter
from collections.abc import Iterable, Sequence
from functools import cache
from string import ascii_lowercase

from anyascii import anyascii

from uttprep.alignment.graph import GARBAGE_UNIT, SILENCE_UNIT, Spelling
from uttprep.text.tags import is_tag

type Symbols = Sequence[str]
"""The phones of a word, or its letters; a string is a sequence of letters."""

MIN_DISTINCT_LETTER_COUNT = 150
MIN_UNIT_COUNT = 5
MAX_UNIT_COUNT = 100
# Untokenized text may have these inside a token, and a speaker pauses at them.
_PAUSE_MARKS = "，。、！？；：—…"
_INITIALISM = re.compile("[bcdfghjklmnpqrstvwxz]{3,}")


def split_letters(word: str) -> str:
    """The letters of `word` in lower case. A tag has none, nor has an initialism such as "bbc"."""
    letters = unicodedata.normalize("NFC", word.lower())
    return "" if is_tag(word) or _INITIALISM.fullmatch(letters.strip(".,")) else letters


@cache
def romanize_symbol(symbol: str) -> str:
    """Its letters a to z. Digits, punctuation and signs have none."""
    is_spoken = unicodedata.category(symbol[0])[0] in "LM" if symbol else False
    return "".join(filter(str.isalpha, anyascii(symbol).lower())) if is_spoken else ""


def select_units(words: Iterable[Symbols]) -> list[str]:
    """The units to train: silence, then a to z and the frequent symbols of `words`.

    A rare letter shares the units of its romanisation, as does a character of a syllabary.
    """
    counts: Counter[str] = Counter()
    symbols = Counter((symbol, isinstance(word, str)) for word in words for symbol in word)
    for (symbol, is_letter), count in symbols.items():
        is_unit = not is_letter or (count >= MIN_DISTINCT_LETTER_COUNT and _is_alphabetic(symbol))
        for unit in [symbol] if is_unit else romanize_symbol(symbol):
            counts[unit] += count
    ranked = sorted(counts, key=lambda unit: (-counts[unit], unit))[:MAX_UNIT_COUNT]
    return ["", *sorted({*ascii_lowercase, *(u for u in ranked if counts[u] >= MIN_UNIT_COUNT)})]


def _is_alphabetic(letter: str) -> bool:
    romanized = romanize_symbol(letter)
    if unicodedata.east_asian_width(letter) == "W":  # Han, kana and Hangul
        return False
    is_syllable = "SYLLAB" in unicodedata.name(letter, "")
    return unicodedata.category(letter)[0] in "LM" and bool(romanized) and not is_syllable


class Speller:
    """Maps the symbols of a word to indices into `units`."""

    def __init__(self, units: Sequence[str]) -> None:
        self._indices = {unit: index for index, unit in enumerate(units) if unit}
        self._spellings: dict[str, Spelling] = dict.fromkeys(_PAUSE_MARKS, (SILENCE_UNIT,))

    def spell_word(self, symbols: Symbols) -> Spelling:
        """A word without any known unit, such as a tag, is one GARBAGE_UNIT."""
        symbols = (
            symbols.strip(_PAUSE_MARKS + "\"'»”’」』") if isinstance(symbols, str) else symbols
        )
        units = [unit for symbol in symbols for unit in self._spell_symbol(symbol)]
        return tuple(units) or (GARBAGE_UNIT,)

    def _spell_symbol(self, symbol: str) -> Spelling:
        if symbol not in self._spellings:
            units: Symbols = [symbol] if symbol in self._indices else romanize_symbol(symbol)
            unknown = (GARBAGE_UNIT,) if symbol.isnumeric() else ()
            known = tuple(self._indices.get(unit, GARBAGE_UNIT) for unit in units)
            self._spellings[symbol] = known or unknown
        return self._spellings[symbol]
