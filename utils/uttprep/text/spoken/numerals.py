"""Normalization of Unicode numerals to ASCII digits, and Roman numeral parsing."""

import re
import unicodedata
from fractions import Fraction
from itertools import pairwise

# The non-ASCII numeral ranges. `re` scans an explicit class faster than \d; a test compares the
# ranges with the Unicode character database.
_ZEROS = (
    "\u0660\u06f0\u07c0\u0966\u09e6\u0a66\u0ae6\u0b66\u0be6\u0c66\u0ce6\u0d66\u0de6"
    "\u0e50\u0ed0\u0f20\u1040\u1090\u17e0\u1810\u1946\u19d0\u1a80\u1a90\u1b50\u1bb0"
    "\u1c40\u1c50\ua620\ua8d0\ua900\ua9d0\ua9f0\uaa50\uabf0\uff10"
)
_DIGITS = "".join(f"{zero}-{chr(ord(zero) + 9)}" for zero in _ZEROS)
_NUMERAL_BLOCKS = (
    "²³¹¼-¾\u09f4-\u09f9\u0b72-\u0b77\u0bf0-\u0bf2\u0c78-\u0c7e\u0d58-\u0d78\u0f2a-\u0f33"
    "\u1369-\u137c\u17f0-\u17f9\u19da\u2070-\u2089\u2150-\u2189\u2460-\u24ff\u2776-\u2793"
    "\u2cfd\u3192-\u3195\u3220-\u32bf\ua830-\ua835\U00010000-\U0001ffff"
)
# Single-character unit symbols: ℃, ㎞, ㎡.
_UNIT_CHARS = "℃℉\u3380-\u33df"
NON_ASCII_NUMERALS = _DIGITS + _NUMERAL_BLOCKS + _UNIT_CHARS
_SUPERSCRIPTS = "⁰¹²³⁴⁵⁶⁷⁸⁹"
_NON_ASCII_RUN = re.compile(
    f"[{NON_ASCII_NUMERALS}](?:(?<=[{_SUPERSCRIPTS}])[{_SUPERSCRIPTS}]*|(?<=[₀-₉])[₀-₉]*)?"
)
_ROMAN = re.compile("M{0,3}(CM|CD|D?C{0,3})(XC|XL|L?X{0,3})(IX|IV|V?I{0,3})")
# One letter may be an initial, and C, D and M spell abbreviations. XL and XXX are labels.
_ROMAN_WORD = re.compile(r"[IVX](?<![\w<\[].)[IVXL]++(?!\w)(?<!\bXL)(?<!\bXXX)")
_ROMAN_VALUES = {"I": 1, "V": 5, "X": 10, "L": 50, "C": 100, "D": 500, "M": 1000}


def normalize_numerals(text: str) -> str:
    """Convert `៥` to `5`, `km²` to `km^2`, and `½` to `1⁄2` (U+2044, which no date contains)."""
    return text if text.isascii() else _NON_ASCII_RUN.sub(_normalize_numeral, text)


def has_numerals(text: str) -> bool:
    return any(map(str.isdecimal, normalize_numerals(text)))


def _normalize_numeral(match: re.Match[str]) -> str:
    numeral = match[0]
    if numeral.isdecimal():
        return str(int(numeral))
    if numeral[0] in _SUPERSCRIPTS:
        return "^" + unicodedata.normalize("NFKC", numeral)
    if "₀" <= numeral[0] <= "₉":
        return " " + unicodedata.normalize("NFKC", numeral)
    if not unicodedata.category(numeral).startswith("N"):
        is_unit = re.match(f"[{_UNIT_CHARS}]", numeral)
        return unicodedata.normalize("NFKC", numeral).replace("∕", "/") if is_unit else numeral
    value = Fraction(unicodedata.numeric(numeral)).limit_denominator(1000)
    return f" {value} ".replace("/", "⁄")


def find_roman_numerals(text: str) -> list[str]:
    """The unambiguous ones. In a line of Latin capitals, VII may be a word."""
    words = _ROMAN_WORD.findall(text)
    is_ambiguous = words and text.isupper() and re.search("[A-HJKM-UWYZ]", text)
    return [] if is_ambiguous else list(filter(parse_roman_numeral, words))


def parse_roman_numeral(numeral: str) -> int | None:
    """Return the value of `numeral` in either letter case, or None if it is malformed."""
    numeral = numeral.upper()
    if not numeral or not _ROMAN.fullmatch(numeral):
        return None
    values = [_ROMAN_VALUES[char] for char in numeral]
    return sum(
        -value if value < next_value else value for value, next_value in pairwise([*values, 0])
    )
