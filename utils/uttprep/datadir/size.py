"""The durations of utterances according to the tables, and the total size of a data directory."""

import math
import operator
from array import array
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from contextlib import suppress
from itertools import chain
from typing import TYPE_CHECKING, NamedTuple

from uttprep.datadir.index import IndexedTable, has_field_count
from uttprep.datadir.table import read_blocks
from uttprep.errors import DataError, format_count

if TYPE_CHECKING:
    from uttprep import DataDir

# In order of precedence: utt2dur is derived, and may be stale.
DURATION_TABLES = ("segments", "utt2dur")
_MAX_SECONDS = 1e9


class Size(NamedTuple):
    utterances: int
    seconds: float | None = None

    def __str__(self) -> str:
        count, seconds = format_count(self.utterances, "utterance"), self.seconds
        if seconds is None:
            return count
        duration = f"{seconds:.1f} s" if seconds < 360 else f"{seconds / 3600:,.2f} hours"
        return f"{count} ({duration})"


def sum_sizes(sizes: Collection[Size]) -> Size:
    known = [size.seconds for size in sizes if size.seconds is not None]
    seconds = sum(known) if len(known) == len(sizes) else None
    return Size(sum(size.utterances for size in sizes), seconds)


def measure_size(data: DataDir) -> Size:
    """Measure without opening audio, and without holding a table in memory."""
    count = sum(len(block.raw_keys) for block in read_blocks(data.path / data.utterance_table))
    names = filter(data.has_file, DURATION_TABLES)
    return _sum_durations(count, names, lambda n: (b.data for b in read_blocks(data.get_path(n))))


def measure_subset(indices: Sequence[int], tables: Mapping[str, IndexedTable]) -> Size:
    """The size of the utterances at `indices`, with a duration if one of `tables` has it."""
    names = filter(tables.__contains__, DURATION_TABLES)
    return _sum_durations(len(indices), names, lambda name: tables[name].select_lines(indices))


def read_durations(
    data: DataDir, names: Iterable[str] = (*DURATION_TABLES, "reco2dur")
) -> array[float]:
    """By index in `data.utterance_ids`, from the first of `names` that has it, or else NaN."""
    durations = array("d", [math.nan]) * len(data.utterance_ids)
    for name in filter(data.has_file, names):
        if not math.isnan(sum(durations)) or (name == "reco2dur" and data.has_file("segments")):
            break
        for start, block in data.read_indexed_table(name).iter_blocks():
            for index, seconds in enumerate(_parse_durations(name, block), start):
                if seconds < 0 or seconds > _MAX_SECONDS:
                    key, _, value = block.splitlines()[index - start].decode().partition(" ")
                    raise DataError(
                        f"{data.path / name}: {key} has the duration {value[:60]!r}. "
                        "Write a number of seconds, such as 2.5."
                    )
                if math.isnan(durations[index]):
                    durations[index] = seconds
    return durations


def read_lengths(data: DataDir, table_names: Sequence[str]) -> Sequence[float]:
    """The length of each utterance, from the first of `table_names` that is complete."""
    for name in table_names:
        if not math.isnan(sum(lengths := read_durations(data, [name]))):
            return lengths
    raise DataError(
        f"{data.path} does not have the length of every utterance, which requires a complete "
        f"{' or '.join(table_names)}. trim_silence writes utt2dur."
    )


def _sum_durations(
    count: int, names: Iterable[str], read: Callable[[str], Iterable[bytes]]
) -> Size:
    """From the first table with `count` valid lines. It is only logged, so nothing is raised."""
    for name in names:
        durations = array("d", chain.from_iterable(_parse_durations(name, b) for b in read(name)))
        if len(durations) == count and math.isfinite(sum(durations)):
            return Size(count, math.fsum(durations))
    return Size(count)


def _parse_durations(name: str, block: bytes) -> list[float]:
    """One for each line: NaN if it is blank or an open segment, and infinity if it is invalid."""
    if has_field_count(block, 4 if name == "segments" else 2):
        fields = block.split()
        with suppress(ValueError):  # A fast path for positive durations.
            if name == "segments":
                ends, starts = map(float, fields[3::4]), map(float, fields[2::4])
                durations = list(map(operator.sub, ends, starts))
            else:
                durations = list(map(float, fields[1::2]))
            if min(durations) > 0 and math.isfinite(sum(durations)):
                return durations
    return [_parse_duration(name, line.split()) for line in block.splitlines()]


def _parse_duration(name: str, fields: list[bytes]) -> float:
    try:
        if not fields or (name == "segments" and float(fields[3]) == -1):
            return math.nan
        if name == "segments":
            return float(fields[3]) - float(fields[2])
        return math.inf if math.isnan(seconds := float(b" ".join(fields[1:]))) else seconds
    except ValueError, IndexError:
        return math.inf
