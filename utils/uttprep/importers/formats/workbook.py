"""Excel and OpenDocument workbooks. Every sheet that lists audio is imported."""

import datetime
import os
from collections.abc import Iterator, Mapping
from typing import Any

from uttprep.errors import DataError
from uttprep.importers.files import is_audio
from uttprep.importers.options import ImportOptions
from uttprep.importers.registry import TableFormat
from uttprep.importers.table.columns import NULL_CELL, Table, UnformattedCell
from uttprep.importers.table.header import detect_layout
from uttprep.importers.table.records import TableRecord, build_table, format_duration
from uttprep.importers.table.workbook_archive import check_extent, inspect_workbook
from uttprep.importers.transcripts import normalize_whitespace


class _Sheet:
    """`rows` are the non-empty rows, by number."""

    def __init__(self, name: str, rows: dict[int, list[str]], overrides: Mapping[str, str]) -> None:
        used = [n for n, column in enumerate(zip(*rows.values(), strict=False)) if any(column)]
        self.name = name
        self.rows = {number: [row[index] for index in used] for number, row in rows.items()}
        lines = (
            (number, "\t".join(row).replace('"', "'").replace(NULL_CELL, "?"))
            for number, row in self.rows.items()
        )
        _, _, self.roles, self.header_line = detect_layout(lines, "\t", overrides)
        self.header = self.rows.get(self.header_line) or [""] * len(used)

    def lists_audio(self) -> bool:
        if self.header_line and "text" in self.roles and {"audio", "id"} & set(self.roles):
            return True
        return any(is_audio(cell) for row in self.rows.values() for cell in row)

    def list_records(self, file: str) -> Iterator[TableRecord]:
        names = [name or str(number) for number, name in enumerate(self.header, 1)]
        names = [name + " " * names[:index].count(name) for index, name in enumerate(names)]
        part = f"{file} sheet {self.name!r}"
        for number, row in self.rows.items():
            if number > self.header_line and row != self.header:
                yield TableRecord(number, dict(zip(names, row, strict=True)), part=part)


def read_table(path: str, options: ImportOptions) -> Table:
    sheets = [_Sheet(name, rows, options.column_overrides) for name, rows in _read_sheets(path)]
    if not (sheets := [sheet for sheet in sheets if sheet.lists_audio()] or sheets):
        raise DataError("the workbook is empty")
    headerless = [repr(sheet.name) for sheet in sheets if not sheet.header_line]
    if 0 < len(headerless) < len(sheets):
        raise DataError(f"sheets {', '.join(headerless)} have no header, unlike others. Add one")
    records = (record for sheet in sheets for record in sheet.list_records(os.path.basename(path)))
    return build_table(records, "row")._replace(header_line=0 if headerless else 1)


def _read_sheets(path: str) -> Iterator[tuple[str, dict[int, list[str]]]]:
    from python_calamine import CalamineError, CalamineWorkbook, SheetTypeEnum

    has_formats, ods_merges = inspect_workbook(path)
    number_type = UnformattedCell if has_formats else str
    try:
        # Given a file object, the library detects the format from the content.
        with open(path, "rb") as file, CalamineWorkbook.from_filelike(file) as workbook:
            for index, metadata in enumerate(workbook.sheets_metadata):
                if metadata.typ != SheetTypeEnum.WorkSheet:
                    continue
                sheet = workbook.get_sheet_by_name(metadata.name, load_merged_cells=not ods_merges)
                if not sheet.end:
                    continue
                check_extent(sheet.end[0] + 1, sheet.end[1] + 1)
                values: Any = sheet.to_python(skip_empty_area=False, preserve_errors=True)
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
    except CalamineError as error:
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


FORMAT = TableFormat((".xlsx", ".xlsm", ".xlsb", ".xls", ".ods"), read_table)
