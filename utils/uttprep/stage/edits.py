"""A user's changes to a stage's output: detect them, and preserve them when the stage reruns."""

import itertools
import os
import re
import shutil
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import NamedTuple

from uttprep.datadir.directory import DataDir
from uttprep.datadir.schema import get_scope_by_name
from uttprep.datadir.table import stream_rows, write_table
from uttprep.errors import DataError, format_count, format_truncated_list
from uttprep.filesystem.atomic import link_or_copy, write_atomically
from uttprep.jobs.results import METADATA_DIRECTORY, read_file_sizes
from uttprep.jobs.workspace import Workspace
from uttprep.program import log
from uttprep.stage.fingerprint import hash_file
from uttprep.stage.record import RECORD_PATH, Record

_SPLIT_DIRECTORY = re.compile(r"split\d+(utt|reco)?")
# Audio is too large to hash, so it counts as edited if its size differs or if its mtime is outside
# the period of the build. The mtime of this empty file marks the start, and the record's the end.
_START_MARKER_PATH = f"{METADATA_DIRECTORY}/start"
_MARKER_OFFSET_NS = 2 * 10**9
_MAX_COPY_NS_PER_FILE = 50 * 10**6


class Changes(NamedTuple):
    """Names are relative to DST."""

    edited: list[str]
    added: list[str]
    incomplete: bool


def build_manifest(directory: Path) -> tuple[dict[str, str], dict[str, int]]:
    """`Record.files` and `Record.folders` of a staging directory. Also writes the start marker."""
    entries = sorted(entry for entry in directory.iterdir() if entry.name != METADATA_DIRECTORY)
    digests = {entry.name: hash_file(entry) for entry in entries if entry.is_file()}
    file_counts, mtimes = {}, list[int]()
    for entry in filter(Path.is_dir, entries):
        previous_count = len(mtimes)
        mtimes.extend(status.st_mtime_ns for _, status in _stat_files(entry))
        file_counts[entry.name] = len(mtimes) - previous_count
    if mtimes:
        (directory / _START_MARKER_PATH).touch()
        os.utime(directory / _START_MARKER_PATH, ns=(min(mtimes) - _MARKER_OFFSET_NS,) * 2)
    return digests, file_counts


def find_changes(directory: Path, record: Record) -> Changes:
    present = {name for name in record.files if (directory / name).is_file()}
    edited = [name for name in sorted(present) if hash_file(directory / name) != record.files[name]]
    incomplete = len(present) < len(record.files)
    first_mtime, last_mtime = _get_build_period(directory, sum(record.folders.values()))
    sizes = read_file_sizes(directory) if record.folders else {}
    task_directories = {name.partition("/")[0] for name in sizes}
    prefix_length = len(str(directory)) + 1
    for subdirectory, missing_count in record.folders.items():
        for path, status in _stat_files(directory / subdirectory):
            name = path[prefix_length:]
            is_known = name in sizes or subdirectory not in task_directories
            missing_count -= is_known
            is_unchanged = is_known and sizes.get(name, status.st_size) == status.st_size
            if not (is_unchanged and first_mtime <= status.st_mtime_ns <= last_mtime):
                edited.append(name)
        incomplete |= missing_count > 0
    known = {*record.files, *record.folders, METADATA_DIRECTORY}
    return Changes(edited, sorted(set(os.listdir(directory)) - known), incomplete)


def _get_build_period(directory: Path, file_count: int) -> tuple[int, int]:
    record_mtime = (directory / RECORD_PATH).stat().st_mtime_ns
    if not (directory / _START_MARKER_PATH).exists():
        return 0, record_mtime
    marker = (directory / _START_MARKER_PATH).stat()
    if marker.st_ctime_ns - marker.st_mtime_ns < _MARKER_OFFSET_NS / 2:
        # The marker is not backdated, so `cp -r` reset every mtime, in an arbitrary order.
        copy_duration = _MARKER_OFFSET_NS + file_count * _MAX_COPY_NS_PER_FILE
        return record_mtime - copy_duration, record_mtime + copy_duration
    return marker.st_mtime_ns + _MARKER_OFFSET_NS, record_mtime


def _stat_files(directory: Path | str) -> Iterator[tuple[str, os.stat_result]]:
    if os.path.isdir(directory):
        with os.scandir(directory) as entries:
            for entry in entries:
                if entry.is_dir(follow_symlinks=False):
                    yield from _stat_files(entry.path)
                else:
                    yield entry.path, entry.stat(follow_symlinks=False)


def preserve_edits(
    workspace: Workspace, old: Record, new: Record, force: bool, is_upgrade: bool
) -> None:
    """Copy a user's changes from DST into the directory that is about to replace it.

    An edit is preserved while the stage writes that file as before, or if only the code changed
    (`is_upgrade`). An added table, such as feats.scp, or a split is preserved while no file
    changes. Any other added file always is.
    """
    destination, staging_directory = workspace.destination, workspace.staging_directory
    changes = find_changes(destination, old)
    preserved, conflicts = [], []
    for name in changes.edited:
        staged = staging_directory / name
        if staged.is_file() and hash_file(staged) == hash_file(destination / name):
            continue
        # New audio would not match the other edited or rebuilt tables.
        is_current = is_upgrade and not new.folders and not force
        if name in new.files and (is_current or new.files[name] == old.files.get(name)):
            preserved.append(name)
        else:
            conflicts.append(name)
    for name in changes.added:
        is_derived = get_scope_by_name(name) or _SPLIT_DIRECTORY.fullmatch(name)
        is_stale = is_derived and (new.files, new.options) != (old.files, old.options)
        (conflicts if is_stale or (staging_directory / name).exists() else preserved).append(name)

    if conflicts and not force:
        raise DataError(
            f"{destination} is out of date, but rebuilding it would overwrite files that were "
            f"edited or added there:\n{format_truncated_list(conflicts)}\n"
            "To keep them, resume from the next stage. To rebuild, add --force true, which "
            "backs them up first."
        )
    if conflicts:
        candidates = (Path(f"{destination}.edits{number}") for number in itertools.count(1))
        backup_directory = next(path for path in candidates if not path.exists())
        _copy_files(conflicts, destination, backup_directory)
        log.info(f"saved your edits to {', '.join(conflicts[:5])} in {backup_directory}")
    if preserved:
        _copy_files(preserved, destination, staging_directory)
        log.info(f"kept your changes: {', '.join(preserved[:5])}")


def _copy_files(names: list[str], source: Path, target: Path) -> None:
    for name in names:
        (target / name).parent.mkdir(parents=True, exist_ok=True)
        if (source / name).is_dir() and not (source / name).is_symlink():
            shutil.copytree(source / name, target / name, symlinks=True, copy_function=link_or_copy)
        else:
            (target / name).unlink(missing_ok=True)
            link_or_copy(source / name, target / name)


def update_durations(directory: Path, edited_names: Iterable[str]) -> None:
    """Keep the duration tables of a published directory true of audio that a user edited."""
    paths = {str(directory / name) for name in edited_names if "/" in name}
    data = DataDir(directory)
    if not (paths and data.has_file("utt2num_samples") and data.has_file("utt2dur")):
        return
    from uttprep.audio.reader import open_audio

    durations = dict(data.read_table("utt2dur"))
    sample_counts = dict(data.read_table("utt2num_samples"))
    changed = []
    for key, entry in stream_rows(data.get_path("wav.scp")):
        if entry in paths:
            with open_audio(entry) as audio:
                if sample_counts.get(key) != str(audio.frames):
                    sample_counts[key] = str(audio.frames)
                    durations[key] = str(round(audio.frames / audio.rate, 7))
                    changed.append(key)
    if changed:
        # utt2num_samples goes last, since it decides whether an interrupted update is repeated.
        for name, table in ("utt2dur", durations), ("utt2num_samples", sample_counts):
            with write_atomically(directory / name) as temporary_path:
                write_table(temporary_path, table)
        log.warning(
            f"updated the duration of {format_count(len(changed), 'utterance')} with edited audio, "
            f"such as {changed[0]}. time_map still describes the audio before the edit."
        )
