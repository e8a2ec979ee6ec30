"""Look up a few keys or values in a large table without parsing all of it."""

import mmap
from bisect import bisect_left
from collections.abc import Collection, Iterator, Set
from pathlib import Path

from uttprep.datadir.table import normalize_line, parse_block, read_line_batches

_MAX_SUBSTRING_SEARCHES = 4
# One binary search takes as long as scanning this many bytes.
_BYTES_PER_BINARY_SEARCH = 4000


def lookup_values(path: Path, keys: Collection[str]) -> dict[str, str]:
    """The value of each of `keys` that the table has. A missing file has no keys."""
    if not keys or not path.is_file():
        return {}
    rows = {}
    if path.stat().st_size > _BYTES_PER_BINARY_SEARCH * len(keys):
        with path.open("rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as data:
            rows = {key: value for key in keys if (value := _bisect_file(data, key)) is not None}
    # A failed binary search is inconclusive, because an edited table may be unsorted.
    if missing := set(keys) - rows.keys():
        rows.update(row for row in scan_rows(path, missing) if row[0] in missing)
    return rows


def lookup_keys(path: Path, values: Set[str]) -> dict[str, list[str]]:
    """The keys that have each of `values`. A missing file has no values."""
    keys: dict[str, list[str]] = {}
    for key, value in scan_rows(path, values) if values and path.is_file() else ():
        if value in values:
            keys.setdefault(value, []).append(key)
    return keys


def scan_rows(path: Path, substrings: Set[str]) -> Iterator[tuple[str, str]]:
    """The rows of every block that may contain one of `substrings`."""
    for text in read_line_batches(path):
        if len(substrings) > _MAX_SUBSTRING_SEARCHES or any(map(text.__contains__, substrings)):
            yield from parse_block(text).iter_rows()


def _bisect_file(data: mmap.mmap, key: str) -> str | None:
    def get_line(offset: int) -> bytes:
        end = data.find(b"\n", offset)
        return data[data.rfind(b"\n", 0, offset) + 1 : end if end >= 0 else len(data)]

    target = [key.encode(errors="replace")]
    offset = bisect_left(range(len(data)), target, key=lambda i: get_line(i).split(None, 1)[:1])
    try:
        line = get_line(offset).decode().rstrip()
    except UnicodeDecodeError:
        return None
    found_key, _, value = normalize_line(line).partition(" ")
    return value if found_key == key and "\r" not in line else None
