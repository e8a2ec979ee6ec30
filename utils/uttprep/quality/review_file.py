"""A drop list or a list of corrections as lines, or as the table that a spreadsheet saves."""

import re
from pathlib import Path

from uttprep.errors import DataError, format_count, format_truncated_list
from uttprep.filesystem.text import read_text
from uttprep.importers.formats.delimited import read_table
from uttprep.importers.options import ImportOptions
from uttprep.importers.table.columns import Row, get_role, split_name
from uttprep.quality.id_resolver import IdResolver

SEPARATORS = re.compile(r"""[\s,;|"']+""")
MAX_ID_WORDS = 4  # The name of a set, or a former id, may contain spaces.
_OPTIONS = ImportOptions(id_column="utterance")
_MAX_HEADER_LINE = 100
_TEXT = "(text|transcript|transcription|sentence)?"
_NEW_TEXT_NAME = re.compile(f"{_TEXT}(?:correct(?:ed|ions?)?|fix|fixed|new|revised|edited){_TEXT}")
_OTHER_COLUMN_WORDS = {"original", "old", "raw", "note", "notes", "comment", "comments", "reason"}
_BOOLEAN_CELLS = {"", "x", "y", "n", "yes", "no", "true", "false", "0", "1"}


class ReviewFile:
    def __init__(self, path: Path, resolver: IdResolver) -> None:
        self.path, self.resolver = path, resolver
        self.lines = read_text(path).replace("\ufeff", "").split("\n")
        self.names, self.id_index, self.rows = self._read_table() or ([], 0, [])
        """`names` is empty unless a header with an id column precedes every line with an id."""

    def find_text_column(self) -> int:
        """The column of the new transcripts. A spreadsheet often has the old ones too."""
        new_indices, text_indices, unknown_indices = [], [], []
        for index, name in enumerate(self.names):
            words, role = split_name(name), get_role(name, {})
            values = {row.cells[index].lower() for row in self.rows}
            if index == self.id_index or _OTHER_COLUMN_WORDS.intersection(words):
                continue
            match = _NEW_TEXT_NAME.fullmatch("".join(words))
            # `corrected` alone may be a column of check marks.
            if match and (any(match.groups()) or values - _BOOLEAN_CELLS or len(self.names) == 2):
                new_indices.append(index)
            elif role == "text":
                text_indices.append(index)
            elif not role and any(re.search(r"[^\W\d_]", value) for value in values):
                unknown_indices.append(index)
        if len(indices := new_indices or ([] if unknown_indices else text_indices)) == 1:
            return indices[0]
        raise DataError(
            f"{self.path}: cannot tell which of the columns {', '.join(self.names)[:200]} has the "
            "new transcripts. Name that one `corrected_text`."
        )

    def raise_if_unmatched(self, line_numbers: list[int]) -> None:
        """`line_numbers` are of the lines that start with no known id."""
        if causes := [f"line {number}: {self.lines[number - 1][:100]}" for number in line_numbers]:
            others = " or of another set" if self.resolver.other_sets else ""
            raise DataError(
                f"{self.path} has {format_count(len(causes), 'line')} whose id is no utterance of "
                f"{self.resolver.data.path}{others}:\n{format_truncated_list(causes)}\n"
                "Write the current id, delete the line, or start it with #."
            )

    def _read_table(self) -> tuple[list[str], int, list[Row]] | None:
        is_known, title_numbers = self.resolver.is_known, []
        for number, line in enumerate(self.lines[:_MAX_HEADER_LINE], 1):
            if is_known(first := SEPARATORS.split(line.strip(' \t"'), 1)[0]):
                break
            if not first.startswith("#") and SEPARATORS.sub("", line):
                if _is_id_column(line):
                    return [line], 0, [Row(n, [s]) for n, s in enumerate(self.lines, 1)][number:]
                title_numbers.append(number)
        table = read_table(str(self.path), _OPTIONS) if title_numbers else None
        if not table or table.header_line not in title_numbers:
            return None
        rows = [row for row in table.read_rows() if row.number > table.header_line]
        for row in rows:
            row.cells.extend([""] * (len(table.names) - len(row.cells)))
        indices = [index for index, name in enumerate(table.names) if _is_id_column(name)]
        if not indices or (indices[0] and not rows):
            return None
        id_index = max(indices, key=lambda index: sum(is_known(row.cells[index]) for row in rows))
        return table.names, id_index, rows


def _is_id_column(name: str) -> bool:
    return get_role(name, _OPTIONS.column_overrides) == "id"
