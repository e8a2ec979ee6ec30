"""The directory filter: write the files of a data directory for subsets of its utterances."""

import shutil
from codecs import BOM_UTF8
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from io import BytesIO
from itertools import batched, chain, repeat
from pathlib import Path

from uttprep.datadir.directory import DataDir
from uttprep.datadir.index import IdIndex, IndexedTable
from uttprep.datadir.overlap import OVERLAP_FILENAME, collect_overlap_flags
from uttprep.datadir.schema import (
    DROPPED_FILENAME,
    REQUIRED_TABLES,
    Scope,
    get_scope_by_name,
    get_spec,
)
from uttprep.datadir.size import DURATION_TABLES, Size, measure_size, measure_subset
from uttprep.datadir.table import (
    build_conflict_error,
    join_lines,
    read_rows,
    select_aligned_lines,
    write_blocks,
    write_table,
)
from uttprep.datadir.word_counts import has_word_counts, write_word_counts
from uttprep.errors import DataError, format_count
from uttprep.program import log

type KeyedLine = tuple[bytes, bytes]

_LINES_PER_FLUSH = 1 << 16
_MAX_SAMPLE_RATIO = 0.25


class SubsetWriter:
    """Writes to each directory of `subsets` the lines of its ascending utterance indices."""

    def __init__(self, source: DataDir, subsets: Mapping[Path, Sequence[int]]) -> None:
        self.source, self.subsets = source, subsets
        self.excluded_keys: dict[IdIndex, set[bytes]] = defaultdict(set)
        """Keys to remove although the index does not contain them."""
        self.new_ids: dict[IdIndex, Mapping[bytes, bytes]] = {}
        """Keys to rename."""
        self._indices: dict[tuple[Path, Scope], Sequence[int]] = {}
        self._routes: dict[IdIndex, dict[bytes, tuple[int, ...]]] = {}

    def get_indices(self, directory: Path, scope: Scope) -> Sequence[int]:
        """The indices of the ids of `scope` that belong in `directory`."""
        if (directory, scope) not in self._indices:
            self._indices[directory, scope] = self.source.find_indices(
                scope, self.subsets[directory]
            )
        return self._indices[directory, scope]

    def get_routes(self, scope: Scope) -> dict[bytes, tuple[int, ...]]:
        """The numbers of the subsets that contain each key. With one subset, only removed keys."""
        ids = self.source.get_ids(scope)
        if ids not in self._routes:
            routes = self._routes[ids] = dict.fromkeys(self.excluded_keys[ids], ())
            selections = [self.get_indices(directory, scope) for directory in self.subsets]
            if len(selections) == 1:
                routes.update(zip(ids.iter_other_keys(*selections), repeat(())))
                return routes
            routes.update(zip(ids.keys, repeat(())))
            for number, indices in enumerate(selections):
                route = (number,)
                for key in map(ids.keys.__getitem__, indices):
                    routes[key] += route
        return self._routes[ids]

    def write_table(self, name: str, table: IndexedTable, scope: Scope) -> None:
        for directory in self.subsets:
            blocks = table.select_lines(self.get_indices(directory, scope))
            if table.ids in self.new_ids:
                lines = chain.from_iterable(map(BytesIO, blocks))
                keyed = ((line.partition(b" ")[0].rstrip(b"\n"), line) for line in lines)
                blocks = join_lines(sorted(line for _, line in self.rename_keys(keyed, scope)))
            write_blocks(directory / name, blocks)

    def stream_lines(self, name: str, lines: Iterable[KeyedLine], scope: Scope) -> None:
        """Keep the order of `lines`. One whose key is no id, such as a comment, goes everywhere."""
        routes, default_route = self.get_routes(scope), range(len(self.subsets))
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
                self.stream_lines(name, self.rename_keys(lines, scope), scope)
            else:
                for directory in self.subsets:
                    shutil.copyfile(self.source.get_path(name), directory / name)
        for directory in self.subsets:
            if (directory / "text").exists():
                write_word_counts(directory, word_counts, [self.source])

    def rename_keys(self, lines: Iterable[KeyedLine], scope: Scope) -> Iterable[KeyedLine]:
        if new_ids := self.new_ids.get(self.source.get_ids(scope)):
            return ((key, line.replace(key, new_ids.get(key, key), 1)) for key, line in lines)
        return lines

    def write_files(self, root: Path) -> list[Size]:
        """Write every file but utt2spk and spk2utt, and return the size of each subset.

        An utterance that only some required table has is added to `dropped` in `root`.
        """
        source, duration_tables, written = self.source, {}, self._write_sampled_tables()
        for name, scope in source.list_tables().items():
            if name in written:
                continue
            table = source.read_indexed_table(name, scope)
            _check_table(source, name, table)
            self.write_table(name, table, scope)
            if name in REQUIRED_TABLES:
                self.excluded_keys[table.ids].update(table.unknown_keys)
            if name in DURATION_TABLES:
                duration_tables[name] = table
            del table  # Free its memory before the next table is read.
        self.write_other_files(
            [name for name in source.list_files() if not get_scope_by_name(name)]
        )
        if utts := self.excluded_keys[source.utterance_ids]:
            write_dropped(root, dict.fromkeys(utts, f"not in {source.utterance_table}"))
        if written:
            return [measure_size(DataDir(directory)) for directory in self.subsets]
        return [measure_subset(indices, duration_tables) for indices in self.subsets.values()]

    def _write_sampled_tables(self) -> list[str]:
        """A fast path for one small subset of aligned tables. Returns the names that it wrote."""
        (directory, indices), *others = self.subsets.items()
        ids, written = self.source.utterance_ids, list[str]()
        if others or len(indices) > _MAX_SAMPLE_RATIO * len(ids):
            return written
        for name, scope in self.source.list_tables().items():
            is_candidate = name != "segments" and self.source.get_ids(scope) is ids
            path = self.source.get_path(name)
            if is_candidate and (data := select_aligned_lines(path, ids.keys, indices)):
                (directory / name).write_bytes(data)
                written.append(name)
        return written


def write_subsets(source: DataDir, root: Path, subsets: Mapping[str, Sequence[int]]) -> list[Size]:
    """Write a complete data directory `root / name` for each subset, and return their sizes."""
    writer = SubsetWriter(source, {root / name: indices for name, indices in subsets.items()})
    for directory, indices in writer.subsets.items():
        directory.mkdir(exist_ok=True)
        write_blocks(directory / "spk2utt", source.format_spk2utt(indices))
    writer.write_table("utt2spk", source.indexed_utt2spk, Scope.UTTERANCE)
    sizes = writer.write_files(root)
    if rows := collect_overlap_flags(source):
        for directory, indices in writer.subsets.items():
            keys = filter(rows.__contains__, map(source.utterance_ids.get_id, indices))
            write_table(directory / OVERLAP_FILENAME, {key: rows[key] for key in keys})
    return sizes


def write_dropped(directory: Path, reasons: Mapping[bytes, str], base: Path | None = None) -> None:
    """Add lines to the `dropped` of the directory `base`, or else of `directory`, if it has one."""
    lines = {b"%b %b" % (utt, reason.encode()) for utt, reason in reasons.items()}
    if (previous := (base or directory) / DROPPED_FILENAME).is_file():
        lines.update(filter(None, previous.read_bytes().splitlines()))
    by_id = sorted(lines, key=lambda line: line.partition(b" "))
    write_blocks(directory / DROPPED_FILENAME, (line + b"\n" for line in by_id))


def check_groups(source: DataDir) -> None:
    """Require exactly one speaker and one recording for each utterance."""
    for name, scope in (source.utterance_table, Scope.SPEAKER), ("segments", Scope.RECORDING):
        if (groups := source.get_groups(scope)) and (index := groups.find_ungrouped()) is not None:
            raise DataError(
                f"{source.path / name} has no valid line for {source.utterance_ids.get_id(index)}. "
                "Run uttprep fix_data_dir first."
            )
    if utts := set(map(source.utterance_ids.get_id, source.indexed_utt2spk.conflicts)):
        if source.has_file("utt2spk"):
            raise build_conflict_error(source.path / "utt2spk", utts)
        raise DataError(f"{source.path / 'spk2utt'} assigns {min(utts)} to two speakers.")


def _check_table(source: DataDir, name: str, table: IndexedTable) -> None:
    """Raise DataError for conflicting values, and warn about missing and unknown ids."""
    path, remedy = source.path / name, "run uttprep validate_data_dir"
    if table.conflicts:
        raise build_conflict_error(path, set(map(table.ids.get_id, table.conflicts)))
    if table.missing_indices and not get_spec(name).is_sparse:
        count = format_count(len(table.missing_indices), "id")
        example = table.ids.get_id(table.missing_indices[0])
        log.warning(f"{path} lacks {count}, such as {example}; {remedy}")
    if keys := set(table.unknown_keys):
        count = format_count(len(keys), "unknown id")
        log.warning(f"omitted {count} of {path}, such as {min(keys).decode()}; {remedy}")


def _read_keyed_lines(path: Path) -> Iterator[KeyedLine]:
    """The unmodified lines of a file of unknown format."""
    with path.open("rb") as file:
        for chunk in file:
            for line in chunk.splitlines(keepends=True):
                fields = line.removeprefix(BOM_UTF8).split(None, 1)
                yield fields[0] if fields else b"", line


def _read_stm_lines(source: DataDir) -> Iterator[KeyedLine]:
    """The lines of `stm`, keyed by the recording that has their file and channel."""
    rows = read_rows(source.path / "reco2file_and_channel")
    recordings = {tuple(value.encode().split()): key.encode() for key, value in rows}
    for key, line in _read_keyed_lines(source.path / "stm"):
        yield recordings.get((key, *line.split(None, 2)[1:2]), key), line
