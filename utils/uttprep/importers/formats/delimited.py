"""CSV, TSV and other delimited text."""

import csv
import re
from collections.abc import Iterator
from itertools import islice, tee

from uttprep.errors import DataError, format_count
from uttprep.importers.files import contains_audio_path, is_audio
from uttprep.importers.options import ImportOptions
from uttprep.importers.registry import TableFormat
from uttprep.importers.table.columns import MAX_COLUMNS, Row, Table
from uttprep.importers.table.header import GENDER_LAYOUT, TableLayout, detect_layout
from uttprep.importers.transcripts import MAX_LINE_CHARACTERS, stream_lines

_MAX_LINES_PER_ROW = 1000
_EXCEL_SEPARATOR_LINE = re.compile(r'"?sep=([^"])"?\s*', re.IGNORECASE)
_UNESCAPED_QUOTE = re.compile(r'"(?<=[^\t|"]")[^\t|"]')
_OPTIONAL_ROLES = {"", "gender", "language"}


def read_table(path: str, options: ImportOptions) -> Table:
    csv.field_size_limit(max(csv.field_size_limit(), MAX_LINE_CHARACTERS))
    hint = _EXCEL_SEPARATOR_LINE.fullmatch(next(stream_lines(path, options.encoding)))

    def read_lines() -> Iterator[tuple[int, str]]:
        return islice(enumerate(stream_lines(path, options.encoding), 1), bool(hint), None)

    lines = (item for item in read_lines() if _has_content(item[1]))
    separator = options.separator or (hint[1] if hint else None)
    layout = detect_layout(lines, separator, options.column_overrides)
    if len(layout.names) > MAX_COLUMNS:
        raise DataError(f"the table has over {MAX_COLUMNS:,} columns")
    # Common Voice and LJSpeech do not escape quotes, so those around a whole cell are text.
    keeps_quotes = layout.separator in "\t|" and (
        "client_id" in layout.names or any(_UNESCAPED_QUOTE.search(s) for _, s in read_lines())
    )
    names, header_line = layout.names, layout.header_line
    return Table(names, lambda: _parse_rows(read_lines(), layout, keeps_quotes), header_line)


def _has_content(line: str) -> bool:
    return bool(line.strip(' \t|;,"\x1a\xa0'))


def _parse_rows(
    source: Iterator[tuple[int, str]], layout: TableLayout, keeps_quotes: bool
) -> Iterator[Row]:
    separator, names, _, header_line = layout
    width, has_rows, (lines,) = len(names), False, tee(source, 1)
    for number, line in lines:
        if number == header_line:
            keeps_quotes &= not line.rstrip().endswith('"')
        is_comment = separator == " " and line.startswith("# ")
        if number == header_line or is_comment or not _has_content(line):
            continue
        if separator == " ":
            cells = line.split(None, width - 1)
        elif '"' in line:
            cells = _parse_quoted_row(line, lines, layout, keeps_quotes, number > header_line)
        else:
            cells = line.split(separator)
        if len(cells) != width:
            is_comment = line[0] == "#" and (len(cells) == 1 or layout.roles[0] != "text")
            is_title = number < header_line if header_line else not has_rows and len(cells) == 1
            if (is_title or is_comment) and not contains_audio_path(line):
                continue
            cells = _fit_row(cells, layout)
        has_rows = True
        cells = list(map(str.strip, cells))
        if header_line and cells[1:] == names[1:] and cells[0].lstrip("\ufeff# ") == names[0]:
            continue  # Concatenated tables repeat their header.
        error = "" if len(cells) == width else _describe_width(cells, layout)
        if layout is GENDER_LAYOUT and cells[1] not in ("M", "F"):
            error = "expected M or F after the audio, as in the first rows"
        yield Row(number, cells, error)


def _parse_quoted_row(
    line: str,
    lines: Iterator[tuple[int, str]],
    layout: TableLayout,
    keeps_quotes: bool,
    may_continue: bool,
) -> list[str]:
    """Parse the row that starts with `line`, consuming its continuation from the tee `lines`.

    A quoted cell may span lines, but not a line that is a row itself: a sentence of Common Voice
    may open a quote and never close it.
    """
    separator, raw_cells = layout.separator, line.split(layout.separator)

    def peek_lines() -> Iterator[str]:
        yield f"{line.rstrip(' ')}\n"
        for _, next_line in islice(tee(lines, 1)[0], _MAX_LINES_PER_ROW - 1 if may_continue else 0):
            cells = next_line.split(separator)
            are_full = separator in "\t|" and len(raw_cells) >= len(layout.names) <= len(cells)
            if are_full or (_has_audio_cell(cells) and _has_audio_cell(raw_cells)):
                return
            yield f"{next_line.rstrip(' ')}\n"

    reader = csv.reader(peek_lines(), delimiter=separator, strict=True, skipinitialspace=True)
    try:
        cells = next(reader)
    except csv.Error:
        return raw_cells if keeps_quotes else list(map(_strip_quotes, raw_cells))
    for _ in range(reader.line_num - 1):
        next(lines)
    if keeps_quotes and len(cells) == len(raw_cells):
        pairs = zip(raw_cells, cells, strict=True)
        return [raw if raw == f'"{c}"' and c and not is_audio(c) else c for raw, c in pairs]
    return cells


def _has_audio_cell(cells: list[str]) -> bool:
    return any(is_audio(cell.strip(' "')) for cell in cells)


def _strip_quotes(cell: str) -> str:
    bare = cell.strip()
    return bare[1:-1] if len(bare) > 1 and bare[0] == bare[-1] == '"' not in bare[1:-1] else cell


def _fit_row(cells: list[str], layout: TableLayout) -> list[str]:
    """Remove or add trailing empty cells, and rejoin an unquoted last cell: `Yes, please`."""
    separator, roles, width = layout.separator, layout.roles, len(layout.names)
    if len(cells) > width and "text" in roles[:-1]:
        text, next_cell = cells[roles.index("text") :][:2]
        if next_cell[:1] == " " != text[:1] and next_cell.strip():
            return cells  # A separator inside the text has shifted the later cells.
    while len(cells) > width and not cells[-1].strip():
        cells.pop()
    if len(cells) < width:
        can_pad = separator == " " or _OPTIONAL_ROLES.issuperset(roles[len(cells) :])
        return cells + [""] * (width - len(cells)) if can_pad else cells
    if roles[-1] == "text" and separator in ",;" and all(c.startswith(" ") for c in cells[width:]):
        return [*cells[: width - 1], separator.join(cells[width - 1 :])]
    return cells


def _describe_width(cells: list[str], layout: TableLayout) -> str:
    cause = f"the row has {format_count(len(cells), 'cell')}, expected {len(layout.names)}"
    if len(cells) > len(layout.names):
        return f"{cause}. Put a cell that contains {layout.separator!r} in double quotes"
    return f"{cause}. Complete the row, or delete it if it is a note"


FORMAT = TableFormat((".tsv", ".csv", ".psv", ".tab", ".tsv.gz", ".csv.gz"), read_table)
