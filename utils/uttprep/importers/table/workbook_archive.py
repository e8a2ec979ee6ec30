"""What the workbook library does not report: sizes, number formats, and merged cells in ods."""

import os
import re
import zipfile
from collections.abc import Iterator

from uttprep.errors import DataError

type CellRange = tuple[tuple[int, int], tuple[int, int]]
"""The row and column, from 0, of the first cell and of the last."""

_MAX_BYTES = 100_000_000
# The library allocates every cell of a sheet's bounding rectangle.
_MAX_CELLS = 5_000_000
_CELL_WITH_CONTENT = re.compile(rb'c [^<>]*?\br="([A-Z]{1,3})(\d{1,9})"[^<>/]*><(?!/)')
_ODS_ELEMENT = re.compile(rb"<table:(table|table-row|(?:covered-)?table-cell)\b(?!-)([^<>]*)>")
_ODS_REPETITION = re.compile(rb'-repeated="(\d{1,9})')
_ODS_ROW_SPAN = re.compile(rb'number-rows-spanned="(\d{1,9})')
# In xlsx, a format other than General, a plain integer, a built-in date or time, and text.
_XLSX_NUMBER_FORMAT = re.compile(rb'xf [^<>]*numFmtId="(?!(?:[01]|1[4-9]|2[0-2]|4[5-79])")')
_ODS_NUMBER_FORMAT = re.compile(
    rb'value-type="(?:percentage|currency|float"[^<>]*value="([^"]*)"[^<>]*><text:p>(?!\1<))'
)


def inspect_workbook(path: str) -> tuple[bool, list[list[CellRange]]]:
    """Enforce the limits.

    Returns whether a number may be shown otherwise than it is stored, and for ods the merged
    cells of each sheet.
    """
    merges: list[list[CellRange]] = []
    if not zipfile.is_zipfile(path):
        _check_size(os.path.getsize(path))
        return True, merges
    has_formats = False
    for name, content in _read_parts(path):
        if name.endswith("/styles.bin"):
            has_formats = True
        elif name.endswith("/styles.xml"):
            has_formats |= bool(_XLSX_NUMBER_FORMAT.search(content.partition(b"cellXfs")[2]))
        elif name == "content.xml":
            merges = _scan_ods_cells(content)
            has_formats |= bool(_ODS_NUMBER_FORMAT.search(content))
        elif "/worksheets/" in name:
            _check_xlsx_extent(content)
    return has_formats, merges


def _read_parts(path: str) -> Iterator[tuple[str, bytes]]:
    try:
        with zipfile.ZipFile(path) as archive:
            parts = [p for p in archive.infolist() if p.filename.endswith((".xml", ".bin"))]
            _check_size(sum(part.file_size for part in parts))
            yield from ((part.filename, archive.read(part)) for part in parts)
    except DataError:
        raise
    except Exception as error:  # zipfile has no common type for damage and for encryption.
        raise DataError(f"cannot read the workbook ({error}). Save it as CSV") from None


def check_extent(row_count: int, column_count: int) -> None:
    if row_count * column_count > _MAX_CELLS:
        raise DataError(
            f"a sheet has values up to row {row_count:,} and column {column_count:,}, which is "
            f"over {_MAX_CELLS:,} cells. Delete stray cells, or save it as CSV"
        )


def _check_size(byte_count: int) -> None:
    if byte_count > _MAX_BYTES:
        raise DataError(
            f"the workbook has {byte_count // 10**6:,} MB of uncompressed data, and the limit is "
            f"{_MAX_BYTES // 10**6} MB. Save it as CSV"
        )


def _check_xlsx_extent(content: bytes) -> None:
    last_row, columns = 0, {b"A"}
    for match in _CELL_WITH_CONTENT.finditer(content):
        last_row = max(last_row, int(match[2]))
        columns.add(match[1])
    letters = reversed(max(columns, key=lambda name: (len(name), name)))
    check_extent(last_row, sum((code - 64) * 26**power for power, code in enumerate(letters)))


def _scan_ods_cells(content: bytes) -> list[list[CellRange]]:
    """Check the extent of each sheet, and list its cells that are merged downwards."""
    merges: list[list[CellRange]] = []
    row_count = column_count = width = 0
    for match in _ODS_ELEMENT.finditer(content):
        tag, attributes = match.groups()
        count = int(found[1]) if (found := _ODS_REPETITION.search(attributes)) else 1
        if tag == b"table":
            row_count = width = 0
            merges.append([])
        elif tag == b"table-row":
            row_count, column_count = row_count + count, 0
        else:
            column_count += count
            if b"value" in attributes:
                check_extent(row_count, width := max(width, column_count))
                if merges and (span := _ODS_ROW_SPAN.search(attributes)):
                    top, left = row_count - 1, column_count - 1
                    merges[-1].append(((top, left), (top + int(span[1]) - 1, left)))
    return merges
