"""Build a table from records whose keys may differ: JSON objects, or rows of several sheets."""

import datetime
from collections.abc import Callable, Iterable, Mapping
from typing import Any, NamedTuple

from uttprep.errors import DataError
from uttprep.importers.table.columns import MAX_COLUMNS, NULL_CELL, Row, Table

_MAX_CACHED_ROWS = 200_000


class TableRecord(NamedTuple):
    number: int
    cells: Mapping[str, str]
    error: str = ""
    part: str = ""


def build_table(
    records: Iterable[TableRecord],
    row_unit: str,
    reread: Callable[[], Iterable[TableRecord]] | None = None,
) -> Table:
    """If `reread` can produce the records again, a large table is not held in memory."""
    columns: dict[str, None] = {}
    rows: list[Row] = []

    def convert_record(record: TableRecord) -> Row:
        number, cells, error, part = record
        return Row(number, [cells.get(key, NULL_CELL) for key in columns], error, part)

    for record in records:
        if not record.cells.keys() <= columns.keys():
            columns |= dict.fromkeys(record.cells)
            if len(columns) > MAX_COLUMNS:
                raise DataError(f"the records have over {MAX_COLUMNS:,} different keys")
        if not reread or len(rows) < _MAX_CACHED_ROWS:
            rows.append(convert_record(record))
    if rows and not columns:
        raise DataError(f"{row_unit} {rows[0].number}: {rows[0].error or 'the record is empty'}")
    if reread and len(rows) == _MAX_CACHED_ROWS:
        return Table(list(columns), lambda: map(convert_record, reread()), row_unit=row_unit)
    for row in rows:
        row.cells.extend([NULL_CELL] * (len(columns) - len(row.cells)))
    return Table(list(columns), rows.__iter__, row_unit=row_unit)


def format_duration(duration: datetime.timedelta) -> str:
    """As a timestamp, to which the unit in a column's name does not apply."""
    minutes, seconds = divmod(duration.total_seconds(), 60)
    return f"{minutes // 60:.0f}:{minutes % 60:02.0f}:{seconds:09.6f}"


def flatten_record(record: Mapping[str, Any]) -> dict[str, str]:
    """A nested object, such as Hugging Face's `audio`, gives columns such as `audio.path`."""
    cells = {}
    for key, value in record.items():
        if isinstance(value, str):
            cells[key] = value.strip()
        elif isinstance(value, dict):
            cells |= {f"{key}.{k}": v.strip() for k, v in value.items() if isinstance(v, str)}
        elif isinstance(value, list) and value and all(isinstance(v, str) for v in value):
            cells[key] = " ".join(value)
        else:
            cells[key] = NULL_CELL
    return cells
