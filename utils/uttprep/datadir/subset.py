"""The directory filter: write the files of a data directory for subsets of its utterances."""

import logging
import shutil
from codecs import BOM_UTF8
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from io import BytesIO
from itertools import batched, chain, compress
from operator import not_
from pathlib import Path

from uttprep.datadir.directory import DataDir
from uttprep.datadir.durations import DURATION_TABLES
from uttprep.datadir.index import IdIndex, IndexedTable
from uttprep.datadir.schema import Scope, get_scope_by_name, get_spec
from uttprep.datadir.size import Size, measure_subset
from uttprep.datadir.table import Block, build_conflict_error, join_lines, read_blocks, write_blocks
from uttprep.datadir.word_counts import has_word_counts, write_word_counts
from uttprep.errors import DataError, format_count

log = logging.getLogger(__name__)

type KeyedLine = tuple[bytes, bytes]

_LINES_PER_FLUSH = 1 << 16


class SubsetWriter:
    """Writes to each directory of `subsets` the lines of its ascending utterance indices."""

    def __init__(self, source: DataDir, subsets: Mapping[Path, Sequence[int]]) -> None:
        self.source, self.subsets = source, subsets
        self.excluded_keys: dict[IdIndex, Collection[bytes]] = {}
        """Keys to remove although the index does not contain them."""
        self.new_ids: dict[IdIndex, Mapping[bytes, bytes]] = {}
        """Keys to rename."""
        self._indices: dict[tuple[Path, Scope], Sequence[int]] = {}
        self._removed_keys: dict[IdIndex, set[bytes]] = {}
        self._routes: dict[IdIndex, dict[bytes, tuple[int, ...]]] = {}

    def get_indices(self, directory: Path, scope: Scope) -> Sequence[int]:
        """The indices of the ids of `scope` that belong in `directory`."""
        if (directory, scope) not in self._indices:
            groups, indices = self.source.get_groups(scope), self.subsets[directory]
            self._indices[directory, scope] = groups.find_groups(indices) if groups else indices
        return self._indices[directory, scope]

    def write_table(self, name: str, table: IndexedTable, scope: Scope) -> None:
        for directory in self.subsets:
            blocks = table.select_lines(self.get_indices(directory, scope))
            if table.ids in self.new_ids:
                lines = chain.from_iterable(map(BytesIO, blocks))
                keyed = ((line.partition(b" ")[0].rstrip(b"\n"), line) for line in lines)
                blocks = join_lines(sorted(line for _, line in self._rename_keys(keyed, scope)))
            write_blocks(directory / name, blocks)

    def stream_blocks(self, name: str, blocks: Iterable[Block], scope: Scope) -> None:
        """`stream_lines` for the blocks of a table."""
        if len(self.subsets) == 1 and not self.new_ids:
            # With one subset, a set of the removed keys is equivalent to the routes, and smaller.
            [directory], ids = self.subsets, self.source.get_ids(scope)
            if ids not in self._removed_keys:
                removed = ids.iter_other_keys(self.get_indices(directory, scope))
                self._removed_keys[ids] = {*removed, *self.excluded_keys.get(ids, ())}
            filtered = (_remove_lines(block, self._removed_keys[ids]) for block in blocks)
            write_blocks(directory / name, filtered)
            return
        lines = (zip(block.raw_keys, BytesIO(block.data), strict=True) for block in blocks)
        self.stream_lines(name, self._rename_keys(chain.from_iterable(lines), scope), scope)

    def stream_lines(self, name: str, lines: Iterable[KeyedLine], scope: Scope) -> None:
        """Keep the order of `lines`. One whose key is no id, such as a comment, goes everywhere."""
        routes, default_route = self._get_routes(scope), range(len(self.subsets))
        for directory in self.subsets:
            (directory / name).write_bytes(b"")
        for batch in batched(lines, _LINES_PER_FLUSH, strict=False):
            buffers: list[list[bytes]] = [[] for _ in self.subsets]
            for key, line in batch:
                for number in routes.get(key, default_route):
                    buffers[number].append(line)
            # Reopened for each batch, because there may be more subsets than file descriptors.
            for directory, buffer in zip(self.subsets, buffers, strict=True):
                with (directory / name).open("ab") as file:
                    file.write(b"".join(buffer))

    def write_other_files(self, names: Collection[str]) -> None:
        """Recompute word counts, filter files that are keyed by ids, and copy the rest."""
        word_counts = [name for name in names if has_word_counts(self.source, name)]
        for name in names:
            if name == "stm" and self.source.has_file("reco2file_and_channel"):
                self.stream_lines(name, _read_stm_lines(self.source), Scope.RECORDING)
            elif scope := self.source.get_scope(name):
                lines = _read_keyed_lines(self.source.get_path(name))
                self.stream_lines(name, self._rename_keys(lines, scope), scope)
            else:
                for directory in self.subsets:
                    shutil.copyfile(self.source.get_path(name), directory / name)
        for directory in self.subsets:
            if (directory / "text").exists():
                write_word_counts(directory, word_counts, [self.source])

    def _get_routes(self, scope: Scope) -> dict[bytes, tuple[int, ...]]:
        """For each key, the numbers of the subsets that contain it."""
        ids = self.source.get_ids(scope)
        if ids not in self._routes:
            keys = chain(ids.keys, self.excluded_keys.get(ids, ()))
            routes = self._routes[ids] = dict.fromkeys(keys, ())
            for number, directory in enumerate(self.subsets):
                route = (number,)
                for key in map(ids.keys.__getitem__, self.get_indices(directory, scope)):
                    routes[key] += route
        return self._routes[ids]

    def _rename_keys(self, lines: Iterable[KeyedLine], scope: Scope) -> Iterable[KeyedLine]:
        if new_ids := self.new_ids.get(self.source.get_ids(scope)):
            return ((key, line.replace(key, new_ids.get(key, key), 1)) for key, line in lines)
        return lines


def _read_keyed_lines(path: Path) -> Iterator[KeyedLine]:
    """The unmodified lines of a file of unknown format."""
    with path.open("rb") as file:
        for chunk in file:
            for line in chunk.splitlines(keepends=True):
                fields = line.removeprefix(BOM_UTF8).split(None, 1)
                yield fields[0] if fields else b"", line


def _read_stm_lines(source: DataDir) -> Iterator[KeyedLine]:
    """The lines of `stm`, keyed by the recording that has their file and channel."""
    rows = chain.from_iterable(map(Block.rows, read_blocks(source.path / "reco2file_and_channel")))
    recordings = {tuple(value.encode().split()): key.encode() for key, value in rows}
    for key, line in _read_keyed_lines(source.path / "stm"):
        yield recordings.get((key, *line.split(None, 2)[1:2]), key), line


def _remove_lines(block: Block, keys: set[bytes]) -> bytes:
    if keys.isdisjoint(block.raw_keys):
        return block.data
    return b"".join(
        compress(BytesIO(block.data), map(not_, map(keys.__contains__, block.raw_keys)))
    )


def check_groups(source: DataDir) -> None:
    """Require exactly one speaker and one recording for each utterance."""
    tables = [(source.utterance_table, source.indexed_utt2spk, Scope.SPEAKER)]
    if source.has_file("segments"):
        tables.append(("segments", source.indexed_segments, Scope.RECORDING))
    for name, table, scope in tables:
        _check_conflicts(source, name, table)
        if (groups := source.get_groups(scope)) and (index := groups.find_ungrouped()) is not None:
            raise DataError(
                f"{source.path / name} has no valid line for {table.ids.get_id(index)}. "
                "Run uttprep fix_data_dir first."
            )


def write_subsets(source: DataDir, subsets: Mapping[Path, Sequence[int]]) -> list[Size]:
    """Write a complete data directory for each of `subsets`, and return their sizes."""
    writer = SubsetWriter(source, subsets)
    for directory, indices in subsets.items():
        directory.mkdir(exist_ok=True)
        write_blocks(directory / "spk2utt", source.format_spk2utt(indices))
    writer.write_table("utt2spk", source.indexed_utt2spk, Scope.UTTERANCE)
    duration_tables = {}
    for name, scope in source.list_tables().items():
        table = read_consistent_table(source, name, scope)
        writer.write_table(name, table, scope)
        if name in DURATION_TABLES:
            duration_tables[name] = table
        del table  # Free its memory before the next table is read.
    writer.write_other_files([name for name in source.list_files() if not get_scope_by_name(name)])
    return [measure_subset(indices, duration_tables) for indices in subsets.values()]


def _check_conflicts(source: DataDir, name: str, table: IndexedTable) -> None:
    if keys := set(map(table.ids.get_id, table.conflicts)):
        if table is source.indexed_utt2spk and name != "utt2spk":
            raise DataError(f"{source.path / 'spk2utt'} assigns {min(keys)} to two speakers.")
        raise build_conflict_error(source.path / name, keys)


def read_consistent_table(source: DataDir, name: str, scope: Scope) -> IndexedTable:
    """Raises DataError for conflicting values, and warns about missing and unknown ids."""
    table = source.read_indexed_table(name, scope)
    path, remedy = source.path / name, "run uttprep validate_data_dir"
    _check_conflicts(source, name, table)
    if table.missing_indices and not get_spec(name).is_sparse:
        count = format_count(len(table.missing_indices), "id")
        example = table.ids.get_id(table.missing_indices[0])
        log.warning(f"{path} lacks {count}, such as {example}; {remedy}")
    if keys := set(table.unknown_keys):
        count = format_count(len(keys), "unknown id")
        log.warning(f"omitted {count} of {path}, such as {min(keys).decode()}; {remedy}")
    return table
