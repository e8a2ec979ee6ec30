"""Kaldi tables: one `key value` line per key, in byte order.

Files are read in blocks of bytes, which keeps the work per line inside the interpreter's C loops.
Python orders `str` by code point, which equals UTF-8 byte order, so no locale is involved.
"""

import operator
import re
from bisect import bisect_left
from collections import deque
from collections.abc import Container, Iterable, Iterator, Mapping, Sequence
from functools import cached_property
from io import BytesIO
from itertools import batched, chain, islice
from pathlib import Path

from uttprep.errors import DataError, format_count, format_truncated_list
from uttprep.filesystem.text import stream_text

# A spk2utt line lists all the utterances of a speaker, which may be the whole corpus.
MAX_LINE_CHARACTERS = 200_000_000
BLOCK_BYTES = 1 << 18
LINES_PER_BLOCK = 4096
# All whitespace except space and newline, and the byte-order mark.
IRREGULAR_WHITESPACE = (
    "\t\v\f\r\x1c\x1d\x1e\x1f\x85\xa0\u1680\u2028\u2029\u202f\u205f\u3000\ufeff"
    + "".join(map(chr, range(0x2000, 0x200B)))
)
_VISIBLE_ASCII = bytes(range(33, 127))
# Neither pattern matches a key with leading whitespace, or with two spaces after it.
_KEY = re.compile(rb"\n(?<! \n)([^ \n]++)(?!  )")
_KEY_WITH_VALUE = re.compile(rb"\n(?<! \n)([^ ]++)(?!  )")


class UnsortedTableError(Exception):
    """The keys of a table are not sorted and unique."""


class Block:
    """Consecutive normalized lines of a table, as bytes and, decoded on demand, as `str`."""

    def __init__(self, data: bytes, raw_keys: list[bytes], is_verbatim: bool = False) -> None:
        self.data = data
        """The lines, each with its newline."""
        self.raw_keys = raw_keys
        self.is_verbatim = is_verbatim
        """Whether the file contains exactly `data`."""

    @cached_property
    def keys(self) -> list[str]:
        return b"\n".join([*self.raw_keys, b""]).decode().split("\n")[:-1]

    @cached_property
    def lines(self) -> list[str]:
        return self.data.decode().split("\n")[:-1]

    def values(self) -> list[str]:
        return [line.partition(" ")[2] for line in self.lines]

    def iter_rows(self) -> Iterator[tuple[str, str]]:
        return zip(self.keys, self.values(), strict=True)


def read_blocks(path: Path) -> Iterator[Block]:
    """Normalized lines in file order, duplicates included. No block is empty."""
    line_count = 0
    for data in _read_raw_blocks(path):
        if not (keys := _match_normalized_keys(data)):
            break
        line_count += len(keys)
        yield Block(data, keys, is_verbatim=True)
    else:
        return
    # From the first block that `parse_block` would change, decode the file and normalize it.
    for text in read_line_batches(path):
        remainder = text.split("\n", line_count)[-1]
        line_count = line_count and max(0, line_count - text.count("\n"))
        if (block := parse_block(remainder)).raw_keys:
            yield block


def select_aligned_lines(path: Path, keys: list[bytes], indices: Sequence[int]) -> bytearray | None:
    """The lines at ascending `indices`, without parsing the others.

    None unless they are normalized, and the file is UTF-8 with one line for each of `keys`.
    """
    selected, start = bytearray(), 0
    for data in _read_raw_blocks(path):
        lines, text = BytesIO(data).readlines(), data.decode(errors="replace")
        stop = start + len(lines)
        run = indices[bisect_left(indices, start) : bisect_left(indices, stop)]
        selected += (sample := b"".join([lines[index - start] for index in run]))
        if "\0" in text or "\ufffd" in text or (sample and not _match_normalized_keys(sample)):
            return None
        if not all(map(bytes.startswith, lines, [key + b" " for key in keys[start:stop]])):
            return None
        start = stop
    return selected if start == len(keys) else None


def _read_raw_blocks(path: Path) -> Iterator[bytes]:
    with path.open("rb") as file:
        while data := file.read(BLOCK_BYTES):
            yield data if data.endswith(b"\n") else data + file.readline(MAX_LINE_CHARACTERS)


def read_line_batches(path: Path) -> Iterator[str]:
    """The decoded file in batches that end with a newline. CR ends lines only if no LF does."""
    pending: list[str] = []
    length = 0
    cr_replacement = "\n"
    for chunk in stream_text(path, translate_newlines=False):
        head, newline, tail = chunk.rpartition("\n")
        if newline:
            text = "".join([*pending, head, newline])
            # Pasting columns from CRLF files leaves a CR inside a line, which does not end it.
            yield text.replace("\r\n", "\n").replace("\r", " ") if "\r" in text else text
            pending, length, cr_replacement = [], 0, " "
        pending.append(tail)
        length += len(tail)
        if length > MAX_LINE_CHARACTERS:
            raise DataError(f"{path} has a line of over {MAX_LINE_CHARACTERS:,} characters")
    if length:
        yield "".join([*pending, "\n"]).replace("\r", cr_replacement)


def normalize_line(line: str) -> str:
    """One space after the key, none around the line, and no BOM left by concatenating files."""
    return " ".join(line.lstrip(" " + IRREGULAR_WHITESPACE).rstrip().split(None, 1))


def parse_block(text: str) -> Block:
    """Normalize `text`, which ends with a newline, and remove its blank lines."""
    if keys := _match_normalized_keys(data := text.encode()):
        return Block(data, keys)
    data = "\n".join([*filter(None, map(normalize_line, text.split("\n"))), ""]).encode()
    return Block(data, extract_keys(data, data.count(b"\n")))


def build_blocks(lines: Iterable[bytes]) -> Iterator[Block]:
    """Blocks of normalized `lines`, each of which ends with a newline."""
    for data in join_lines(lines):
        yield Block(data, extract_keys(data, data.count(b"\n")))


def join_lines(lines: Iterable[bytes]) -> Iterator[bytes]:
    return map(b"".join, batched(lines, LINES_PER_BLOCK, strict=False))


def remove_visible_ascii(data: bytes) -> bytes:
    return data.translate(None, _VISIBLE_ASCII)


def extract_keys(data: bytes, line_count: int) -> list[bytes]:
    """The key of each line; fewer than `line_count` if a line has irregular spacing."""
    data = b"\n" + data
    # The faster pattern continues into the next line after a key without a value.
    keys = _KEY_WITH_VALUE.findall(data)
    return keys if len(keys) == line_count and b"\n" not in b"".join(keys) else _KEY.findall(data)


def _match_normalized_keys(data: bytes) -> list[bytes] | None:
    """The keys of `data`, or None unless it is UTF-8 that `normalize_line` leaves unchanged."""
    if not data.endswith(b"\n") or data.endswith(b" \n"):
        return None
    # Most tables have two ASCII fields per line, for which `split` is fastest.
    if remove_visible_ascii(data[:1024]).startswith(b" \n \n"):
        separators = remove_visible_ascii(data)
        if separators == b" \n" * (len(separators) // 2):
            fields = data.split()
            return fields[::2] if len(fields) == len(separators) else None
    try:
        if any(map(data.decode().__contains__, "\0" + IRREGULAR_WHITESPACE)):
            return None
    except UnicodeDecodeError:
        return None
    line_count = len(data) - len(data.replace(b"\n", b""))  # Several times as fast as `count`.
    keys = extract_keys(data, line_count)
    return keys if len(keys) == line_count else None


def is_ascending[Key: (str, bytes)](keys: list[Key]) -> bool:
    """Whether `keys` are sorted and unique."""
    return all(map(operator.lt, keys, islice(keys, 1, None)))


def read_table(path: Path, *, sort: bool = True) -> dict[str, str]:
    """A whole table. Duplicate lines are merged; a key with two values raises DataError."""
    keys: list[str] = []
    values: list[str] = []
    for block in read_blocks(path):
        keys += block.keys
        values += block.values()
    table = dict(zip(keys, values, strict=True))
    if len(table) < len(keys):
        conflicts = {key for key, value in zip(keys, values, strict=True) if table[key] != value}
        if conflicts:
            raise build_conflict_error(path, conflicts)
    return table if not sort or is_ascending(keys) else {key: table[key] for key in sorted(table)}


def stream_table(path: Path) -> Iterator[Block]:
    """The lines of `read_table`, in blocks. Only an unsorted file is held in memory."""
    try:
        deque(read_sorted_blocks(path), maxlen=0)
    except UnsortedTableError:
        return build_blocks(f"{line}\n".encode() for line in format_rows(read_table(path).items()))
    return read_blocks(path)


def read_sorted_blocks(path: Path) -> Iterator[Block]:
    """`stream_table` in one pass, for a consumer that can restart after UnsortedTableError."""
    last_key = b""
    for block in read_blocks(path):
        if not is_ascending([last_key, *block.raw_keys]):
            raise UnsortedTableError
        last_key = block.raw_keys[-1]
        yield block


def read_rows(path: Path) -> Iterator[tuple[str, str]]:
    """`read_blocks` as (key, value) pairs."""
    return chain.from_iterable(map(Block.iter_rows, read_blocks(path)))


def stream_rows(path: Path) -> Iterator[tuple[str, str]]:
    """`stream_table` as (key, value) pairs."""
    return chain.from_iterable(map(Block.iter_rows, stream_table(path)))


def format_rows(rows: Iterable[tuple[str, str]]) -> Iterator[str]:
    return (f"{key} {value}" if value else key for key, value in rows)


def write_blocks(path: Path, blocks: Iterable[bytes]) -> None:
    with path.open("wb") as file:
        file.writelines(blocks)


def write_lines(path: Path, lines: Iterable[str]) -> None:
    batches = batched(lines, LINES_PER_BLOCK, strict=False)
    write_blocks(path, ("\n".join([*batch, ""]).encode() for batch in batches))


def write_table(path: Path, table: Mapping[str, str]) -> None:
    write_lines(path, format_rows((key, table[key]) for key in sorted(table)))


def find_line_numbers(path: Path, keys: Container[str]) -> dict[str, int]:
    """The first line of each of `keys`, for error messages. This reads the file again."""
    return {key: number for key, number, _ in reversed(list(_find_lines(path, keys)))}


def build_conflict_error(path: Path, keys: set[str]) -> DataError:
    lines = [f"line {number}: {line[:200]}" for _, number, line in sorted(_find_lines(path, keys))]
    return DataError(
        f"{path} has conflicting values for {format_count(len(keys), 'id')}:\n"
        f"{format_truncated_list(lines, 10)}\n"
        "Delete the wrong lines, or run uttprep fix_data_dir to drop these ids."
    )


def _find_lines(path: Path, keys: Container[str]) -> Iterator[tuple[str, int, str]]:
    lines = chain.from_iterable(text[:-1].split("\n") for text in read_line_batches(path))
    for number, line in enumerate(map(normalize_line, lines), 1):
        if (key := line.partition(" ")[0]) in keys:
            yield key, number, line
