"""Detect the separator and the header line of delimited text."""

import csv
import re
from collections.abc import Iterable, Mapping, Sequence
from itertools import islice, pairwise
from typing import NamedTuple

from uttprep.errors import DataError
from uttprep.importers.files import contains_audio_path, is_audio
from uttprep.importers.options import SEPARATORS
from uttprep.importers.table.columns import get_role

_MAX_HEADER_LINE = 100
_MAX_HEADER_CHARACTERS = 20_000
_MIN_GENDER_LINES = 10
_GENDER_AFTER_ID = re.compile(r"\s*\S+\s+[MF]\s+\S\S")


class TableLayout(NamedTuple):
    separator: str
    names: list[str]
    roles: list[str]
    header_line: int
    """Counted from 1; 0 if there is no header."""


GENDER_LAYOUT = TableLayout(" ", ["1", "gender", "text"], ["audio", "gender", "text"], 0)


def detect_layout(
    lines: Iterable[tuple[int, str]], separator: str | None, overrides: Mapping[str, str]
) -> TableLayout:
    """`lines` are the non-empty lines, with their numbers."""
    separators = [separator] if separator else list(SEPARATORS.values())
    head = [(n, line[:_MAX_HEADER_CHARACTERS]) for n, line in islice(lines, _MAX_HEADER_LINE)]
    if not head:
        raise DataError("the file is empty")
    layout = _find_header(head, separators, overrides)
    return layout or _detect_headerless_layout([line for _, line in head], separators)


def _split_line(line: str, separator: str) -> list[str]:
    """The cells of one line, without trailing empty cells."""
    reader = csv.reader([line.rstrip(" ")], delimiter=separator, skipinitialspace=True)
    cells = [cell.strip() for cell in (line.split() if separator == " " else next(reader, []))]
    while cells and not cells[-1]:
        cells.pop()
    return cells


def _find_header(
    head: Sequence[tuple[int, str]], separators: Sequence[str], overrides: Mapping[str, str]
) -> TableLayout | None:
    """The line with the most known column names, before the first audio path."""
    best, best_score = None, 0.0
    seen_shapes: set[tuple[str, int]] = set()
    for (number, line), (_, next_line) in pairwise([*head, (0, "")]):
        if contains_audio_path(line):
            break
        for separator in separators:
            names = _split_line(line.lstrip("# "), separator)
            roles = [get_role(name, overrides) for name in names]
            may_be_row = (separator, len(names)) in seen_shapes
            seen_shapes.add((separator, len(names)))
            if separator != " " or all(roles):
                score = _score_header(roles, _split_line(next_line, separator), may_be_row)
                if score > best_score:
                    best, best_score = TableLayout(separator, names, roles, number), score
    return best


def _score_header(roles: Sequence[str], next_row: Sequence[str], may_be_row: bool) -> float:
    known = set(roles) - {""}
    if len(known) >= 2:
        return len(known)
    # Fewer known names do not distinguish a header from a title or a data row.
    if may_be_row:
        return 0
    if any(map(is_audio, next_row)) and len(roles) == len(next_row) and (known or len(roles) > 1):
        return 0.5 + len(known)
    return 1 if len(roles) > 1 and known & {"id", "audio"} else 0


def _detect_headerless_layout(lines: Sequence[str], separators: Sequence[str]) -> TableLayout:
    """Use the first separator that most lines contain."""
    for separator in separators:
        width = sorted(len(_split_line(line, separator)) for line in lines)[len(lines) // 2]
        # In `a1 Yes, please` the comma is part of the text.
        first_cells = (line.partition(separator)[0].strip(' "') for line in lines)
        is_prose = 2 * sum(" " in cell and not is_audio(cell) for cell in first_cells) >= len(lines)
        if width > 1 and (separator in "\t|" or len(separators) == 1 or not is_prose):
            break
    if separator == " ":
        if len(lines) >= _MIN_GENDER_LINES and all(map(_GENDER_AFTER_ID.match, lines)):
            return GENDER_LAYOUT
        width = 1 if all(is_audio(line.strip()) for line in lines) else 2
    if width < 2:
        return TableLayout(separators[0], ["1"], ["audio"], 0)
    roles = ["audio", "text"] if width == 2 else ["audio"] * width
    return TableLayout(separator, [str(number + 1) for number in range(width)], roles, 0)
