"""Pass 1: character normalisation.

This is not NFKC, which would turn m² into m2 and ½ into 1⁄2 before they are verbalized.
"""

import re
import unicodedata
from functools import cache

from uttprep.errors import DataError
from uttprep.text.placeholders import RESERVED
from uttprep.text.scripts import JOINERS, is_mark, is_unspaced, is_word_character

MAX_MARKS = 1000  # per base character; Python's NFC is quadratic in their number

_ASCII_EQUIVALENTS = {
    **dict.fromkeys("‘‛", "'"),
    **dict.fromkeys("“”„‟", '"'),
    **dict.fromkeys("\u2010\u2011", "-"),
}
_CHARACTER_CLASSES = {
    "plain": f"[{''.join(_ASCII_EQUIVALENTS)}]",
    "invisible": "[\xad\u034f\u061c\u115f\u1160\u17b4\u17b5\u200e\u200f\u202a-\u202e"
    "\u2060-\u206f\u20e3\u3164\ufe00-\ufe0f\ufeff\uffa0\U000e0000-\U000e01ef]",
    # Full- and half-width forms, ligatures, radicals and styled letters. The full-width comma
    # and tilde stay: in Chinese the one never groups digits, and the other marks a range.
    "variant": "[Ĳĳſ\u2f00-\u2fd5\ufb00-\ufdfb\ufe70-\ufefc\uff01-\uff0b\uff0d-\uff5d\uff61-\uffe6"
    "\U0001d400-\U0001d7ff]",
    "narrow_space": "[\xa0\u2007\u2009\u202f]",
    # Surrogates, noncharacters and placeholders are removed too.
    "space": "[\x00-\x08\x0b-\x1f\x7f-\x9f\u1680\u2000-\u200a\u2028\u2029\u205f\u3000"
    f"\ud800-\udfff{RESERVED}\U000ffffe\U000fffff\U0010fffe\U0010ffff]",
    "zero_width_space": "[\u200b]",
    "joiner": f"[{JOINERS}]",
    "accent": "[`´′]",
}
_NEEDS_REPLACEMENT = re.compile(
    f"[{''.join(pattern[1:-1] for pattern in _CHARACTER_CLASSES.values())}]"
)
# Fast path: the rest of Latin-1 is already normalised, and this class is much faster to scan.
_NOT_LATIN_1 = re.compile("[^\t\n -_a-~¡-¬®-³µ-ÿ]")
_CHARACTER_REFERENCE = re.compile("&(?:[A-Za-z]{2,8}|#[0-9]{2,6}|#[xX][0-9A-Fa-f]{2,5});")
_WIDE_GROUPING = re.compile("，(?<=[０-９]，)(?=[０-９]{3}(?![０-９]))")
_REPEATED_JOINER = re.compile(f"([{JOINERS}])[{JOINERS}]+")

# Sequences that render like a letter of their script, and are never its correct spelling.
_MISTYPED_LETTERS = [
    ("(?<=[\u0621-\u063f\u0641-\u06d3])\u0640++(?=[\u0621-\u06d3])", ""),  # tatweel
    ("เเ", "แ"),
    ("ເເ", "ແ"),
    ("\u0e4d([\u0e48-\u0e4b]?)\u0e32|\u0e33([\u0e48-\u0e4b])", "\\1\\2\u0e33"),  # Thai น้ำ
    ("\u0ecd([\u0ec8-\u0ecb]?)\u0eb2|\u0eb3([\u0ec8-\u0ecb])", "\\1\\2\u0eb3"),  # Lao ນ້ຳ
    ("(?<=[ァ-ヲヴ])[―—─](?![―—─])", "ー"),
    # The Burmese zero for the letter wa: before a vowel sign, or beside a letter and no digit.
    (r"(?<!\d)(?<!\d[.,:])၀(?:(?=[က-ဿ])|(?<=[က-ဿ]၀)(?![.,:]?\d))", "ဝ"),
]
_find_mistyped_letter = re.compile("[\u0640\u0e32\u0e33\u0eb2\u0eb3เເ―—─၀]").search


def clean_text(text: str) -> str:
    """Normalise `text`. Tabs and line feeds are kept, so a whole file can be passed at once."""
    text = decode_references(text).replace("’", "'")
    if not _NOT_LATIN_1.search(text):
        return text
    if _NEEDS_REPLACEMENT.search(text):
        text = _REPEATED_JOINER.sub(r"\1", _WIDE_GROUPING.sub(",", text))
        text = _NEEDS_REPLACEMENT.sub(_replace_character, text)
    if _find_mistyped_letter(text):
        for pattern, replacement in _MISTYPED_LETTERS:
            text = re.sub(pattern, replacement, text)
    return normalize_nfc(text)


def decode_references(text: str) -> str:
    return _CHARACTER_REFERENCE.sub(_decode_reference, text) if "&" in text else text


def _decode_reference(match: re.Match[str]) -> str:
    """Scraped transcripts have &amp; and &#39;, whose names and numbers were never said."""
    import html.entities

    is_known = match[0][1] == "#" or match[0][1:] in html.entities.html5
    return html.unescape(match[0]).replace("\n", " ") if is_known else match[0]


def normalize_nfc(text: str) -> str:
    if unicodedata.is_normalized("NFC", text):
        return text
    if len(text) > MAX_MARKS and b"\1" * (MAX_MARKS + 1) in bytes(map(is_mark, text)):
        raise DataError(f"a letter has more than {MAX_MARKS:,} combining marks; remove them")
    return unicodedata.normalize("NFC", text)


@cache
def _classify_character(char: str) -> str:
    return next(name for name, pattern in _CHARACTER_CLASSES.items() if re.match(pattern, char))


def _replace_character(match: re.Match[str]) -> str:
    char, text, index = match[0], match.string, match.start()
    before, after = text[index - 1 : index] or " ", text[index + 1 : index + 2] or " "
    match _classify_character(char):
        case "plain":
            return _ASCII_EQUIVALENTS[char]
        case "variant":
            return unicodedata.normalize("NFKC", char)
        case "narrow_space":  # between digits it is an unambiguous grouping separator
            return "\u202f" if before.isdigit() and after.isdigit() else " "
        case "space":
            return " "
        case "zero_width_space":
            return " " if is_unspaced(before) and not is_mark(after) else ""
        case "joiner":
            return char if _needs_joiner(before, after) else ""
        case "accent":  # a common substitute for the apostrophe
            return "'" if before.isalpha() and after.isalpha() else char
    return ""


def _needs_joiner(before: str, after: str) -> bool:
    """ZWJ and ZWNJ are orthographic only in the blocks from Arabic to Mongolian."""
    if not ("\u0600" <= before <= "\u18ff" and is_word_character(before)) or before.isdigit():
        return False
    if is_unspaced(before):
        return is_mark(after) and is_unspaced(after)
    is_virama = unicodedata.combining(before) == 9
    return is_virama or ("\u0600" <= after <= "\u18ff" and (after.isalpha() or is_mark(after)))
