"""Excel and OpenDocument workbooks. Every sheet that lists audio is imported."""

import datetime
import os
import zipfile
import zlib
from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

from uttprep.errors import DataError
from uttprep.importers.files import is_audio
from uttprep.importers.options import ImportOptions
from uttprep.importers.registry import TableFormat
from uttprep.importers.table.columns import NULL_CELL, Table, UnformattedCell
from uttprep.importers.table.header import TableLayout, detect_layout
from uttprep.importers.table.records import TableRecord, build_table, format_duration
from uttprep.importers.table.workbook_archive import check_extent, inspect_workbook
from uttprep.importers.transcripts import normalize_whitespace


class _Sheet(NamedTuple):
    name: str
    rows: dict[int, list[str]]
    """The non-empty rows, by number."""
    layout: TableLayout

    def lists_audio(self) -> bool:
        roles = self.layout.roles if self.layout.header_line else []
        has_header = "text" in roles and ("audio" in roles or "id" in roles)
        return has_header or any(is_audio(cell) for row in self.rows.values() for cell in row)


def read_table(path: str, options: ImportOptions) -> Table:
    sheets = [
        _create_sheet(name, rows, options.column_overrides) for name, rows in _read_sheets(path)
    ]
    sheets = [sheet for sheet in sheets if sheet.lists_audio()] or sheets
    if not sheets:
        raise DataError("the workbook is empty")
    if len({bool(sheet.layout.header_line) for sheet in sheets}) > 1:
        names = ", ".join(repr(sheet.name) for sheet in sheets if not sheet.layout.header_line)
        raise DataError(f"sheets {names} have no header row, unlike the others. Add one")
    file = os.path.basename(path)
    table = build_table((r for sheet in sheets for r in _list_records(sheet, file)), "row")
    return table._replace(header_line=min(1, sheets[0].layout.header_line))


def _read_sheets(path: str) -> Iterator[tuple[str, dict[int, list[str]]]]:
    from python_calamine import CalamineError, CalamineWorkbook, SheetTypeEnum

    try:
        has_formats, ods_merges = inspect_workbook(path)
        number_type = UnformattedCell if has_formats else str
        # Given a file object, the library detects the format from the content.
        with open(path, "rb") as file, CalamineWorkbook.from_filelike(file) as workbook:
            for index, metadata in enumerate(workbook.sheets_metadata):
                if metadata.typ != SheetTypeEnum.WorkSheet:
                    continue
                sheet = workbook.get_sheet_by_name(metadata.name, load_merged_cells=not ods_merges)
                if not sheet.end:
                    continue
                check_extent(sheet.end[0] + 1, sheet.end[1] + 1)
                values: list[list[Any]] = sheet.to_python(
                    skip_empty_area=False, preserve_errors=True
                )
                # A cell that is merged downwards applies to each of its rows.
                merges = ods_merges[index] if ods_merges else sheet.merged_cell_ranges
                for (top, left), (bottom, _) in merges or ():
                    for row in values[top + 1 : bottom + 1]:
                        row[left : left + 1] = values[top][left : left + 1]
                cells = (
                    (number, [_format_cell(value, number_type) for value in row])
                    for number, row in enumerate(values, 1)
                    if row.count("") < len(row)
                )
                if rows := {number: row for number, row in cells if any(row)}:
                    yield metadata.name, rows
    except (CalamineError, zipfile.BadZipFile, zlib.error) as error:
        raise DataError(f"cannot read the workbook ({error}). Save it as CSV") from None


def _format_cell(value: object, number_type: type[str]) -> str:
    match value:
        case str():
            return normalize_whitespace(value)
        case bool():
            return str(value).upper()
        case int() | float():
            return number_type(f"{value:.15g}")  # The precision that spreadsheets display.
        case datetime.date() | datetime.time():
            return UnformattedCell(value)
        case datetime.timedelta():
            return UnformattedCell(format_duration(value))
    return NULL_CELL  # A formula error, such as #N/A.


def _create_sheet(name: str, rows: dict[int, list[str]], overrides: Mapping[str, str]) -> _Sheet:
    used = [index for index, column in enumerate(zip(*rows.values(), strict=False)) if any(column)]
    rows = {number: [row[index] for index in used] for number, row in rows.items()}
    lines = (
        (number, "\t".join(row).replace('"', "'").replace(NULL_CELL, "?"))
        for number, row in rows.items()
    )
    return _Sheet(name, rows, detect_layout(lines, "\t", overrides))


def _list_records(sheet: _Sheet, file: str) -> Iterator[TableRecord]:
    header_line = sheet.layout.header_line
    header = sheet.rows.get(header_line) or [""] * len(next(iter(sheet.rows.values())))
    names = [name or str(number) for number, name in enumerate(header, 1)]
    names = [name + " " * names[:index].count(name) for index, name in enumerate(names)]
    for number, row in sheet.rows.items():
        if number > header_line and row != header:
            cells = dict(zip(names, row, strict=True))
            yield TableRecord(number, cells, part=f"{file} sheet {sheet.name!r}")


FORMAT = TableFormat((".xlsx", ".xlsm", ".xlsb", ".xls", ".ods"), read_table)
