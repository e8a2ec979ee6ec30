"""User replacement files: `key value` lines, the format of SPPAS's .repl files."""

import csv
import re
from collections.abc import Mapping
from os import PathLike
from pathlib import Path

from uttprep.errors import DataError
from uttprep.filesystem.text import read_text
from uttprep.text.clean import clean_text
from uttprep.text.placeholders import AS_PRONOUNCED
from uttprep.text.spoken.numerals import has_numerals
from uttprep.text.spoken.patterns import (
    COMBINING_MARK,
    build_key_pattern,
    get_letter_pattern,
    look_up_key,
)

# These keys define the word for a separator between digits; they are not matched in the text.
SEPARATOR_KEYS = {"NUMBER_SEP": ",", "NUMBER_SEP_POINT": "."}
EMPTY_REPLACEMENT = "_"
MAX_KEY_CHARS = 100


def read_replacements(path: str | PathLike[str]) -> dict[str, str]:
    """Parse `path`. The key of a line ends at the file's delimiter, else at its first space."""
    replacements: dict[str, str] = {}
    lines = [line.strip() for line in clean_text(read_text(path)).split("\n")]
    delimiter = _detect_delimiter(Path(path), list(filter(None, lines)))
    for line_number, line in enumerate(lines, 1):
        if not line.strip(delimiter):
            continue
        key, value, *extra_columns = [*_split_columns(line, delimiter), ""]
        if any(extra_columns):
            raise DataError(
                f"{path} line {line_number}: {extra_columns[0]!r} is in a third column. "
                "Keep two: the key and its replacement."
            )
        if len(key) > MAX_KEY_CHARS:
            raise DataError(
                f"{path} line {line_number}: the key is longer than {MAX_KEY_CHARS} characters. "
                "Write one key, a space and its replacement on each line."
            )
        if not value:
            raise DataError(
                f"{path} line {line_number}: {key!r} has no replacement. Write the key, a space "
                f"or a tab, and the replacement, or {EMPTY_REPLACEMENT} to delete the key."
            )
        if replacements.setdefault(key, value) != value:
            raise DataError(
                f"{path} line {line_number}: {key!r} is replaced by {value!r} here and by "
                f"{replacements[key]!r} on an earlier line. Keep one of them."
            )
    return replacements


def _detect_delimiter(path: Path, lines: list[str]) -> str:
    """Return the comma or semicolon of a spreadsheet export, else a tab."""
    for delimiter in ";,":
        if path.suffix.lower() == ".csv":
            is_delimiter = all(delimiter in line for line in lines)
        else:  # the first word of a line may contain a comma, as in `1,5`, but not on every line
            key = re.compile(rf"[^\s{delimiter}]+{delimiter}[^\s\d]")
            is_delimiter = len(lines) > 1 and all(key.match(line) for line in lines)
        if is_delimiter and not any("\t" in line for line in lines):
            return delimiter
    return "\t"


def _split_columns(line: str, delimiter: str) -> list[str]:
    columns = line.split(delimiter) if delimiter in line else line.split(" ", 1)
    if delimiter in line and line.count('"') > 1 and len(line) < csv.field_size_limit():
        columns = next(csv.reader([line], delimiter=delimiter))  # quoted, as spreadsheets save them
    return [" ".join(column.split()) for column in columns if column.strip()] or [line]


class Replacer:
    """Replaces keys that occur as whole words or numbers. Lower-case keys are case-insensitive.

    A replacement is protected from the rules, unless it contains digits that they must verbalize.
    """

    def __init__(self, replacements: Mapping[str, str], unspaced: bool) -> None:
        self._words = {key: _encode_replacement(words) for key, words in replacements.items()}
        letter = get_letter_pattern(unspaced)
        mark = COMBINING_MARK
        interior = f"(?<={letter})(?:{letter}|{mark})|(?<={mark}){letter}|(?<=[0-9])[.,]?[0-9]"
        start = f"(?!{interior}|(?<=[0-9][.,])[0-9])"
        # The lookahead rejects most positions before the slower assertions.
        initials = re.escape("".join({key[0] + key[0].upper() for key in self._words}))
        self._key_pattern = re.compile(
            f"(?=[{initials}]){start}{build_key_pattern(self._words)}(?!{interior})"
        )

    def replace_keys(self, text: str) -> str:
        return self._key_pattern.sub(lambda key: look_up_key(self._words, key[0]) or key[0], text)


def _encode_replacement(words: str) -> str:
    if words == EMPTY_REPLACEMENT:
        return " "
    return f" {words} " if has_numerals(words) else AS_PRONOUNCED.encode(words)
