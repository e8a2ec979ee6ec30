"""Preserve a user's modifications of a stage's output when that stage runs again."""

import itertools
import logging
import re
import shutil
from pathlib import Path

from uttprep.datadir.schema import get_scope_by_name
from uttprep.errors import DataError, format_truncated_list
from uttprep.filesystem.atomic import link_or_copy
from uttprep.stage.changes import find_changes
from uttprep.stage.fingerprint import hash_file
from uttprep.stage.record import Record

log = logging.getLogger(__name__)

_SPLIT_DIRECTORY = re.compile(r"split\d+(utt|reco)?")


def preserve_edits(
    destination: Path,
    old: Record,
    staging_directory: Path,
    new: Record,
    force: bool,
    is_upgrade: bool,
) -> None:
    """Copy a user's changes from `destination` into the directory that is about to replace it.

    An edit is preserved while the stage writes that file as before, or if only the code changed
    (`is_upgrade`). An added table, such as feats.scp, or a split is preserved while no file
    changes. Any other added file always is.
    """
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
