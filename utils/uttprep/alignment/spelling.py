"""From words to the units of an acoustic model: lexicon phones, letters or romanised letters."""

import re
import unicodedata
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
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


def create_speller(units: Sequence[str]) -> Callable[[Symbols], Spelling]:
    """Map symbols to indices into `units`. A word without any, such as a tag, is GARBAGE_UNIT."""
    indices = {unit: index for index, unit in enumerate(units) if unit}

    @cache
    def spell_symbol(symbol: str) -> Spelling:
        if symbol in set(_PAUSE_MARKS):
            return (SILENCE_UNIT,)
        names: Symbols = [symbol] if symbol in indices else romanize_symbol(symbol)
        unknown = (GARBAGE_UNIT,) if symbol.isnumeric() else ()
        return tuple(indices.get(name, GARBAGE_UNIT) for name in names) or unknown

    def spell_word(symbols: Symbols) -> Spelling:
        if isinstance(symbols, str):
            symbols = symbols.strip(_PAUSE_MARKS + "\"'»”’」』")
        return tuple(unit for each in symbols for unit in spell_symbol(each)) or (GARBAGE_UNIT,)

    return spell_word
