"""Tables joined to a sorted list of ids, so that a row is addressed by an integer index."""

import operator
import re
from array import array
from bisect import bisect_left, bisect_right
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import cached_property
from io import BytesIO
from itertools import chain, compress, groupby, repeat

from uttprep.datadir.table import LINES_PER_BLOCK, Block, build_blocks, extract_keys, is_ascending

_get_first = operator.itemgetter(0)
_MISSING_LINE = b"\n"
_NON_SEPARATORS = bytes(range(256)).translate(None, b" \t\n\r\v\f")


class IdIndex:
    """The utterance, speaker or recording ids of a directory, sorted and unique."""

    def __init__(self, keys: list[bytes]) -> None:
        self.was_sorted = is_ascending(keys)
        self.keys = keys
        if not self.was_sorted:
            # Reallocated, so that their order in memory is the order of access.
            self.keys = b" ".join(map(_get_first, groupby(sorted(keys)))).split(b" ")

    def __len__(self) -> int:
        return len(self.keys)

    def __contains__(self, key: bytes) -> bool:
        index = bisect_left(self.keys, key)
        return self.keys[index : index + 1] == [key]

    @cached_property
    def indices(self) -> dict[bytes, int]:
        return dict(zip(self.keys, range(len(self.keys)), strict=True))

    def get_id(self, index: int) -> str:
        return self.keys[index].decode()

    def iter_other_keys(self, indices: Iterable[int]) -> Iterator[bytes]:
        """The keys that are not at `indices`."""
        mask = bytearray(b"\1") * len(self.keys)
        for index in indices:
            mask[index] = 0
        return compress(self.keys, mask)


class IndexedTable:
    """One line per id, stored in blocks. Its memory use is about the size of its file."""

    def __init__(self, ids: IdIndex, blocks: Iterable[Block], file_size: int = -1) -> None:
        self.ids = ids
        self.missing_indices: list[int] = []
        self.unknown_keys: list[bytes] = []
        self.duplicate_keys: set[bytes] = set()
        self.conflicts: dict[int, list[bytes]] = {}
        """The first two distinct lines of each id that has several values."""
        self.is_verbatim = True
        """Whether the file consists of exactly these lines."""
        self._blocks: list[bytes] = []
        self._starts = [0]
        blocks = iter(blocks)
        for block in blocks:
            start = self._starts[-1]
            if block.raw_keys != ids.keys[start : start + len(block.raw_keys)]:
                self._join_unaligned(chain([block], blocks))
                return
            self.is_verbatim &= block.is_verbatim
            self._blocks.append(block.data)
            self._starts.append(start + len(block.raw_keys))
        self.is_verbatim &= sum(map(len, self._blocks)) == file_size
        if self._starts[-1] < len(ids):
            self._join_unaligned([])

    def _join_unaligned(self, blocks: Iterable[Block]) -> None:
        """Partition the lines into buckets of `LINES_PER_BLOCK` consecutive ids, and join each.

        A bucket fits in the CPU cache, which one sort or one dict of all the lines does not.
        """
        self.is_verbatim = False
        bounds = self.ids.keys[LINES_PER_BLOCK::LINES_PER_BLOCK]
        buckets = [bytearray() for _ in range(len(bounds) + 1)]
        for block in chain(build_blocks(self.iter_lines()), blocks):
            numbers = map(bisect_right, repeat(bounds), block.raw_keys)
            for number, line in zip(numbers, BytesIO(block.data), strict=True):
                buckets[number] += line
        self._blocks, self._starts = [], [0]
        buckets.reverse()
        while buckets:
            self._join_bucket(bytes(buckets.pop()), self._starts[-1])

    def _join_bucket(self, bucket: bytes, start: int) -> None:
        expected_keys = self.ids.keys[start : start + LINES_PER_BLOCK]
        lines = BytesIO(bucket).readlines()
        keys = extract_keys(bucket, len(lines))
        first_lines = dict(zip(reversed(keys), reversed(lines), strict=True))
        joined = list(map(first_lines.get, expected_keys, repeat(_MISSING_LINE)))
        missing = [index for index, line in enumerate(joined, start) if line is _MISSING_LINE]
        self.missing_indices += missing
        if len(joined) - len(missing) < len(lines):
            indices = {key: index for index, key in enumerate(expected_keys, start)}
            self.duplicate_keys.update(key for key, count in Counter(keys).items() if count > 1)
            for key, line in zip(keys, lines, strict=True):
                if key not in indices:
                    self.unknown_keys.append(key)
                elif line != first_lines[key]:
                    self.conflicts.setdefault(indices[key], [first_lines[key], line])
        self._blocks.append(b"".join(joined))
        self._starts.append(start + len(joined))

    def iter_blocks(self) -> Iterator[tuple[int, bytes]]:
        """(index of the first line, block) pairs. A missing line is blank."""
        return zip(self._starts, self._blocks, strict=False)

    def iter_lines(self) -> Iterator[bytes]:
        return chain.from_iterable(map(BytesIO, self._blocks))

    def iter_field(self, field_index: int, *field_counts: int) -> Iterator[bytes]:
        """One field of each line, where the key is 0; b"" unless it has one of `field_counts`."""

        def extract_fields(block: bytes) -> list[bytes]:
            for count in field_counts:
                if has_field_count(block, count):
                    return block.split()[field_index::count]
            rows = map(bytes.split, BytesIO(block))
            return [row[field_index] if len(row) in field_counts else b"" for row in rows]

        return chain.from_iterable(map(extract_fields, self._blocks))

    def select_lines(self, indices: Sequence[int]) -> Iterator[bytes]:
        """The lines at ascending `indices`, in blocks."""
        for number, run in _split_indices(indices, self._starts):
            start, stop = self._starts[number : number + 2]
            if len(run) == stop - start and not self.missing_indices:
                yield self._blocks[number]
                continue
            lines = BytesIO(self._blocks[number]).readlines()
            lines = [lines[index - start] for index in run]
            yield b"".join(filter(_MISSING_LINE.__ne__, lines) if self.missing_indices else lines)

    def replace_values(self, values: Mapping[int, str]) -> None:
        for number, run in _split_indices(sorted(values), self._starts):
            lines = BytesIO(self._blocks[number]).readlines()
            for index in run:
                line = f"{self.ids.get_id(index)} {values[index]}".rstrip(" ")
                lines[index - self._starts[number]] = line.encode() + b"\n"
            self._blocks[number] = b"".join(lines)
            self.is_verbatim = False
        self.missing_indices = [index for index in self.missing_indices if index not in values]

    def normalize_separators(self) -> None:
        """Separate all fields by one space."""
        for number, block in enumerate(self._blocks):
            if b"\t" in block or b"  " in block:
                self._blocks[number] = re.sub(rb"[ \t]+", b" ", block)
                self.is_verbatim = False


class UtteranceGroups:
    """Utterances grouped by speaker or by recording. The group id b"" stands for none."""

    def __init__(self, group_ids: Iterable[bytes]) -> None:
        # Run-length encoded, because consecutive utterances usually share a group.
        self._run_ids: list[bytes] = []
        self._starts, total = array("q", [0]), 0
        for group_id, run in groupby(group_ids):
            self._run_ids.append(group_id)
            self._starts.append(total := total + operator.countOf(run, group_id))
        self.ids = IdIndex(list(filter(None, self._run_ids)))
        self.is_identity = self.ids.was_sorted and len(self.ids) == total
        """Whether each utterance has its own group, at the same index."""

    def find_ungrouped(self) -> int | None:
        """The index of the first utterance without a group."""
        return self._starts[self._run_ids.index(b"")] if b"" in self._run_ids else None

    def iter_runs(self, indices: Sequence[int]) -> Iterator[tuple[bytes, Sequence[int]]]:
        """Ascending utterance `indices`, split into runs that share a group id."""
        return ((self._run_ids[n], run) for n, run in _split_indices(indices, self._starts))

    def group_indices(self, indices: Sequence[int]) -> dict[bytes, Sequence[int]]:
        """Ascending utterance `indices` by group id, sorted by group id."""
        if self.is_identity:
            return dict(zip(map(self._run_ids.__getitem__, indices), zip(indices), strict=True))
        groups: dict[bytes, Sequence[int]] = {}
        for key, runs in groupby(sorted(self.iter_runs(indices), key=_get_first), _get_first):
            first, *others = map(operator.itemgetter(1), runs)
            groups[key] = list(chain(first, *others)) if others else first
        groups.pop(b"", None)
        return groups

    def find_groups(self, indices: Sequence[int]) -> Sequence[int]:
        """The indices in `ids` of the groups that contain the utterances at `indices`."""
        if self.is_identity:
            return indices
        if len(indices) == self._starts[-1]:
            return range(len(self.ids))
        return sorted({self.ids.indices[key] for key, _ in self.iter_runs(indices) if key})


def _split_indices(
    indices: Sequence[int], starts: Sequence[int]
) -> Iterator[tuple[int, Sequence[int]]]:
    """Pairs of a number n and the ascending `indices` in `range(starts[n], starts[n + 1])`."""
    begin = 0
    while begin < len(indices):
        number = bisect_right(starts, indices[begin])
        end = bisect_left(indices, starts[number], begin)
        yield number - 1, indices[begin:end]
        begin = end


def extract_separators(block: bytes) -> bytes:
    return block.translate(None, _NON_SEPARATORS)


def has_field_count(block: bytes, count: int) -> bool:
    """Whether each normalized line of `block` has `count` fields, separated by one space."""
    separators = extract_separators(block)
    is_regular = separators == (b" " * (count - 1) + b"\n") * (len(separators) // count)
    return is_regular and (count == 2 or b"  " not in block)
