"""The utterance count and total duration of a data directory."""

import math
from array import array
from collections.abc import Collection, Iterable, Mapping, Sequence
from itertools import chain
from typing import NamedTuple

from uttprep.datadir.directory import DataDir
from uttprep.datadir.durations import DURATION_TABLES, parse_durations
from uttprep.datadir.index import IndexedTable
from uttprep.datadir.table import read_blocks
from uttprep.errors import DataError, format_count


class Size(NamedTuple):
    utterances: int
    seconds: float | None = None

    def __str__(self) -> str:
        count = format_count(self.utterances, "utterance")
        return count if self.seconds is None else f"{count} ({format_duration(self.seconds)})"


def sum_sizes(sizes: Collection[Size]) -> Size:
    known = [size.seconds for size in sizes if size.seconds is not None]
    seconds = sum(known) if len(known) == len(sizes) else None
    return Size(sum(size.utterances for size in sizes), seconds)


def format_duration(seconds: float) -> str:
    return f"{seconds:.1f} s" if seconds < 360 else f"{seconds / 3600:,.2f} hours"


def measure_size(data: DataDir) -> Size:
    """Measure without opening audio, and without holding a table in memory."""
    count = sum(len(block.raw_keys) for block in read_blocks(data.path / data.utterance_table))
    for name in filter(data.has_file, DURATION_TABLES):
        blocks = (block.data for block in read_blocks(data.get_path(name)))
        if (seconds := _sum_durations(name, blocks, count)) is not None:
            return Size(count, seconds)
    return Size(count)


def measure_subset(indices: Sequence[int], tables: Mapping[str, IndexedTable]) -> Size:
    """The size of the utterances at `indices`, with a duration if one of `tables` has it."""
    for name in filter(tables.__contains__, DURATION_TABLES):
        blocks = tables[name].select_lines(indices)
        if (seconds := _sum_durations(name, blocks, len(indices))) is not None:
            return Size(len(indices), seconds)
    return Size(len(indices))


def read_lengths(data: DataDir, table_names: Sequence[str]) -> Sequence[float]:
    """The length of each utterance, from the first of `table_names` that is complete."""
    for name in table_names:
        if not math.isnan(sum(lengths := data.read_durations([name]))):
            return lengths
    raise DataError(
        f"{data.path} does not have the length of every utterance, which requires a complete "
        f"{' or '.join(table_names)}."
    )


def _sum_durations(name: str, blocks: Iterable[bytes], expected_count: int) -> float | None:
    """The total is only logged, so an invalid or missing line gives None and no error."""
    durations = array("d", chain.from_iterable(parse_durations(name, block) for block in blocks))
    is_complete = len(durations) == expected_count and math.isfinite(sum(durations))
    return math.fsum(durations) if is_complete else None
