"""`--punctuation keep|FILE`: put marks back where they were written, after words are split."""

import re
import unicodedata
from collections.abc import Container, Iterable, Set
from os import PathLike

from uttprep.errors import DataError
from uttprep.filesystem.text import read_text
from uttprep.text.clean import clean_text
from uttprep.text.lexicon import Lexicon, expand_ligatures
from uttprep.text.placeholders import BREAK, GLUE, RESERVED, VERBATIM
from uttprep.text.punctuation import ARMENIAN_INTONATION
from uttprep.text.scripts import JOINERS, MARKS, PRIVATE_USE, is_unspaced, is_word_character

_MARK = rf"[^\w\s{MARKS}{JOINERS}{RESERVED}{PRIVATE_USE}]"
# The separators inside a number are not marks of the sentence.
_SPACED_MARK = re.compile(rf"(?P<left> *+)(?P<mark>{_MARK})(?!(?<=\d.)\d)(?=(?P<right> *))")
_HYPHENATED_WORD = re.compile(r"(?<!\w)\w++(?:-\w++)+")
_FULL_WIDTH = dict(zip("!?:;()", "！？：；（）", strict=True))


def read_listed_marks(punctuation: str | PathLike[str] | Iterable[str]) -> Set[str] | None:
    """The marks to remove: None for `remove`, none for `keep`, else those of a file or a list."""
    if punctuation in ("remove", "keep"):
        return None if punctuation == "remove" else frozenset()
    is_file = isinstance(punctuation, str | PathLike)
    text = (
        read_text(punctuation) if isinstance(punctuation, str | PathLike) else "".join(punctuation)
    )
    marks = {char for char in clean_text(text) if not is_word_character(char) and char.strip()}
    if is_file and not marks:
        raise DataError(
            f"{punctuation} lists no punctuation marks. List those to remove, or give "
            "--punctuation keep."
        )
    return marks


def restore_spacing(line: str, verbalized: str, lexicon: Lexicon) -> str:
    """Undo what the earlier passes did to the marks of `line`: `$5,` is `five dollars ,` by now."""
    written = clean_text(line).strip()
    if verbalized != written:
        verbalized = _remove_added_spaces(written, verbalized.strip())
        hyphenated_words = set(_HYPHENATED_WORD.findall(written))
        written_parts = set(re.findall(r"\w+", written))

        def remove_added_hyphens(match: re.Match[str]) -> str:
            word = match[0]
            is_written = word in hyphenated_words or not written_parts.isdisjoint(word.split("-"))
            return word if is_written or word in lexicon else word.replace("-", " ")

        verbalized = _HYPHENATED_WORD.sub(remove_added_hyphens, verbalized)
        if written.endswith(".") and not verbalized.endswith("."):
            verbalized += "."  # the dot of an abbreviation also ended the sentence
    for narrow, wide in _FULL_WIDTH.items():
        if wide in line and narrow not in line:
            verbalized = verbalized.replace(narrow, wide)
    quotes = re.findall('["“”]', line)
    if quotes and len(quotes) == verbalized.count('"') and any(map(is_unspaced, line)):
        # Without spaces, only its shape tells which word a quote belongs to.
        verbalized = "".join(map(str.__add__, verbalized.split('"'), [*quotes, ""]))
    return verbalized


def _remove_added_spaces(written: str, verbalized: str) -> str:
    spacings: dict[str, list[tuple[bool, bool]]] = {}
    for match in _SPACED_MARK.finditer(f" {written} "):
        spacings.setdefault(match["mark"], []).append((bool(match["left"]), bool(match["right"])))
    matches: dict[str, list[re.Match[str]]] = {}
    for match in _SPACED_MARK.finditer(verbalized):
        matches.setdefault(match["mark"], []).append(match)
    added: set[int] = set()
    for mark in spacings.keys() & matches.keys():
        spacing = spacings[mark]
        if len(spacing) != len(matches[mark]):
            # Some were verbalized, so only what all of them have in common is certain.
            common = any(left for left, _ in spacing), any(right for _, right in spacing)
            spacing = [common] * len(matches[mark])
        for match, sides in zip(matches[mark], spacing, strict=True):
            for side, has_space in zip(("left", "right"), sides, strict=True):
                added.update(() if has_space else range(*match.span(side)))
    return "".join(char for index, char in enumerate(verbalized) if index not in added)


def attach_marks(chunk: str, tokens: str, listed_marks: Set[str]) -> str:
    """Insert the marks of `chunk`, a text without spaces, between the `tokens` made from it."""
    chunk = _fold_letters(chunk)
    parts: list[str] = []
    position, previous = 0, ""
    for token in [*(token for token in tokens.split() if token != BREAK), ""]:
        key = _fold_letters(token)
        start = max(position, chunk.find(key, position)) if token else len(chunk)
        gap = chunk[position:start].strip(JOINERS)
        parts += _format_gap(previous, gap, token, listed_marks), token
        position, previous = start + len(key), token
    return " ".join(filter(None, parts))


def _fold_letters(text: str) -> str:
    """Erase the differences that passes 4 and 5 can make inside a token."""
    return expand_ligatures(re.sub(rf"(?<=\S)[{ARMENIAN_INTONATION}]", "", text)).lower()


def _format_gap(left: str, gap: str, right: str, listed_marks: Container[str]) -> str:
    marks = "".join(char for char in gap if char not in listed_marks and char.isprintable())
    if not marks:
        return BREAK if gap else ""
    if left and right and (marks != gap or is_unspaced(left[-1]) or is_unspaced(right[0])):
        # The words are separate tokens, and each mark goes with one of them.
        openers = (i for i, char in enumerate(marks) if unicodedata.category(char) in ("Ps", "Pi"))
        index = next(openers, len(marks))
        sides = _format_gap(left, marks[:index], "", ()), _format_gap("", marks[index:], right, ())
        return " ".join(filter(None, sides))
    return GLUE * bool(left) + VERBATIM.encode_in_place(marks) + GLUE * bool(right)
