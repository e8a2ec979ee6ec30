"""Keep derived tables true after a user edits `text` or `segments` in a stage's output.

`.uttprep/tables/` has a copy of the tables that are compared row by row, as the stage wrote them.
"""

import filecmp
import shutil
from collections.abc import Collection, Iterable, Mapping
from contextlib import suppress
from pathlib import Path

from uttprep.datadir.directory import DataDir, get_first_field
from uttprep.datadir.schema import get_spec
from uttprep.datadir.table import read_rows, write_blocks, write_table
from uttprep.datadir.word_counts import has_word_counts, write_word_counts
from uttprep.errors import DataError, format_truncated_list
from uttprep.filesystem.atomic import link_or_copy
from uttprep.jobs.results import METADATA_DIRECTORY
from uttprep.program import log
from uttprep.stage.fingerprint import hash_file
from uttprep.stage.record import read_record

COPIES_DIRECTORY = f"{METADATA_DIRECTORY}/tables"

type KeysByTable = dict[str, set[str] | None]
"""None stands for rows that are unknown, as in the output of a release that stored no copies."""


def list_defining_tables(names: Iterable[str], derived_names: Iterable[str]) -> list[str]:
    """Those of `names` from which one of `derived_names` derives."""
    aspects = {get_spec(name).derives_from for name in derived_names}
    return [name for name in names if any(get_spec(name).defines & each for each in aspects)]


def store_table_copies(directory: Path, names: Collection[str], source: DataDir | None) -> None:
    defining_names = list_defining_tables(names, names)
    for name in names:
        # A user may edit a derived transcript or vad.scp too, and then only in some rows.
        is_editable = get_spec(name).on_segment == "transcript" or name == "vad.scp"
        if name in defining_names or (is_editable and list_defining_tables(names, [name])):
            (copy := directory / COPIES_DIRECTORY / name).parent.mkdir(exist_ok=True)
            if source and _is_same_content(source.path / COPIES_DIRECTORY / name, directory / name):
                link_or_copy(source.path / COPIES_DIRECTORY / name, copy)
            else:
                shutil.copyfile(directory / name, copy)


def find_edits(data: DataDir, names: Collection[str]) -> KeysByTable:
    """The keys whose value changed since a stage wrote `data`. Unchanged tables have no entry."""
    edits: KeysByTable = {}
    if not (names and (record := read_record(data.path))):
        return edits
    for name in filter(data.has_file, names):
        path, copy = data.path / name, data.path / COPIES_DIRECTORY / name
        if not copy.exists():
            if hash_file(path) != record.files.get(name):
                edits[name] = None
        elif not _is_same_content(copy, path) and (rows := _read_changed_rows(copy, path)):
            edits[name] = set(rows)
    return edits


def adopt_edits(
    source: DataDir, destination: Path, names: Iterable[str], directory: Path
) -> KeysByTable:
    """Make `source` give the rows that a user changed in DST's copies of its tables `names`."""
    edits: KeysByTable = {}
    for name in names:
        if rows := _read_changed_rows(source.path / name, destination / name):
            write_table(directory / name, {**source.read_table(name), **rows})
            source.override_file(name, directory / name)
            edits[name] = set(rows)
    return edits


def refresh_stale_tables(
    source: DataDir, adopted: KeysByTable, directory: Path, uses_intervals: bool
) -> None:
    """Make `source` give, from `directory`, tables that agree with the edits. SRC is unchanged."""
    record, names = read_record(source.path), source.list_files()
    written_names = list(record.files) if record else []
    edits = find_edits(source, list_defining_tables(written_names, written_names))
    for name in names:
        causes = [
            (cause, keys)
            for cause, keys in (*edits.items(), *adopted.items())
            if get_spec(cause).defines & get_spec(name).derives_from
        ]
        # The user's own rows of a derived table are current.
        if not causes or (own_keys := find_edits(source, [name]).get(name, set())) is None:
            continue
        is_known = all(keys is not None for _, keys in causes)
        stale_keys = {key for _, keys in causes for key in keys or ()} - own_keys
        if is_known and not stale_keys:
            continue
        cause = f"{causes[0][0]} was edited after {source.path / name} was computed"
        if name == "vad.scp" and uses_intervals:
            raise DataError(
                f"{cause}:\n{format_truncated_list(sorted(stale_keys) or ['unknown rows'])}\n"
                "Run compute_vad again on the edited table (in the recipe: --stage 3)."
            )
        if _write_refreshed_table(source, name, stale_keys if is_known else set(), directory):
            source.override_file(name, directory / name)
            log.info(f"updated {name}: {cause}")
        else:
            log.warning(f"omitted {name}: {cause}")
            source.override_file(name, None)


def _write_refreshed_table(source: DataDir, name: str, keys: set[str], directory: Path) -> bool:
    spec = get_spec(name)
    if has_word_counts(source, name):
        write_word_counts(directory, [name], [source], source.get_path("text"))
    elif keys and spec.on_segment == "transcript":
        rows = {key: source.text[key] for key in keys}
        write_table(directory / name, {**source.read_table(name), **rows})
    elif keys and spec.is_sparse:
        with source.get_path(name).open("rb") as file:
            lines = (line for line in file if get_first_field(line) not in keys)
            write_blocks(directory / name, lines)
    return (directory / name).exists()


def _is_same_content(copy: Path, path: Path) -> bool:
    return copy.exists() and filecmp.cmp(copy, path, shallow=False)


def _read_changed_rows(old_path: Path, new_path: Path) -> Mapping[str, str]:
    """Rows that were only added, removed, reordered or respaced make no other row stale."""
    old = {}
    with suppress(DataError):  # The edit may have corrected the encoding.
        old = dict(read_rows(old_path))
    return {
        key: value
        for key, value in read_rows(new_path)
        if (old_value := old.get(key, value)) != value and old_value.split() != value.split()
    }
