"""A drop list or a list of corrections that has a header, as from a spreadsheet."""

import re
from pathlib import Path
from typing import NamedTuple

from uttprep.errors import DataError
from uttprep.importers.formats.delimited import read_table
from uttprep.importers.options import ImportOptions
from uttprep.importers.table.columns import Row, get_role, split_name
from uttprep.quality.id_resolver import IdResolver

SEPARATORS = re.compile(r"""[\s,;|"']+""")
_OPTIONS = ImportOptions(id_column="utterance")
_MAX_HEADER_LINE = 100
_TEXT = "(text|transcript|transcription|sentence)?"
_NEW_TEXT_NAME = re.compile(f"{_TEXT}(?:correct(?:ed|ions?)?|fix|fixed|new|revised|edited){_TEXT}")
_OTHER_COLUMN_WORDS = {"original", "old", "raw", "note", "notes", "comment", "comments", "reason"}
_BOOLEAN_CELLS = {"", "x", "y", "n", "yes", "no", "true", "false", "0", "1"}


class ReviewTable(NamedTuple):
    names: list[str]
    id_index: int
    rows: list[Row]


def read_review_table(path: Path, lines: list[str], resolver: IdResolver) -> ReviewTable | None:
    """None unless a header with an id column precedes every line that starts with an id."""
    titles = {}
    for number, line in enumerate(lines[:_MAX_HEADER_LINE], 1):
        if resolver.is_known(first := SEPARATORS.split(line.strip(' \t"'), 1)[0]):
            break
        if not first.startswith("#") and SEPARATORS.sub("", line):
            titles[number] = line
    for number, line in titles.items():
        if _is_id_column(line):
            rows = [Row(n, [each]) for n, each in enumerate(lines[number:], number + 1)]
            return ReviewTable([line], 0, rows)
    if not titles or (table := read_table(str(path), _OPTIONS)).header_line not in titles:
        return None
    rows = [row for row in table.read_rows() if row.number > table.header_line]
    for row in rows:
        row.cells.extend([""] * (len(table.names) - len(row.cells)))
    indices = [index for index, name in enumerate(table.names) if _is_id_column(name)]
    if not indices or (indices[0] and not rows):
        return None
    id_index = max(indices, key=lambda i: sum(resolver.is_known(row.cells[i]) for row in rows))
    return ReviewTable(table.names, id_index, rows)


def find_text_column(path: Path, table: ReviewTable) -> int:
    """The column of the new transcripts. A spreadsheet often has the old ones too."""
    new_indices, text_indices, unknown_indices = [], [], []
    for index, name in enumerate(table.names):
        words, role = split_name(name), get_role(name, {})
        values = {row.cells[index].lower() for row in table.rows}
        if index == table.id_index or _OTHER_COLUMN_WORDS.intersection(words):
            continue
        match = _NEW_TEXT_NAME.fullmatch("".join(words))
        # `corrected` alone may be a column of check marks.
        if match and (any(match.groups()) or values - _BOOLEAN_CELLS or len(table.names) == 2):
            new_indices.append(index)
        elif role == "text":
            text_indices.append(index)
        elif not role and any(re.search(r"[^\W\d_]", value) for value in values):
            unknown_indices.append(index)
    if len(new_indices) == 1:
        return new_indices[0]
    if len(text_indices) == 1 and not new_indices + unknown_indices:
        return text_indices[0]
    raise DataError(
        f"{path}: cannot tell which of the columns {', '.join(table.names)[:200]} has the new "
        "transcripts. Name that one `corrected_text`."
    )


def _is_id_column(name: str) -> bool:
    return get_role(name, _OPTIONS.column_overrides) == "id"
