"""Character properties that several passes share."""

import re
import unicodedata

# For regular-expression classes. Whole blocks: their punctuation is removed before segmentation.
UNSPACED = (
    "\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff"  # Thai, Lao, Burmese, Khmer
    "\u3005-\u3007\u3031-\u303b\u3041-\u30ff\u3105-\u312f\u31f0-\u31ff"  # kana, bopomofo
    "\u3400-\u9fff\uf900-\ufaff\U00020000-\U0003ffff"  # Han
)
_UNSPACED_CHARACTER = re.compile(f"[{UNSPACED}]")
JOINERS = "\u200c\u200d"
PRIVATE_USE = "\ue300-\uf8ff\U000f0000-\U000ffffd\U00100000-\U0010fffd"
"""Letters in some orthographies. The range that placeholders.py reserves is excluded."""


def is_mark(char: str) -> bool:
    return unicodedata.category(char)[0] == "M"


def is_word_character(char: str) -> bool:
    category = unicodedata.category(char)
    return char.isalnum() or category[0] == "M" or (char >= "\ue300" and category == "Co")


def is_unspaced(char: str) -> bool:
    return char >= "\u0e00" and bool(_UNSPACED_CHARACTER.match(char))


MARKS = "".join(filter(is_mark, map(chr, range(0x300, 0x1100)))) + "\u17b6-\u17d3"
"""The combining marks of the major scripts, which `\\w` lacks. The full set is slow to build."""
