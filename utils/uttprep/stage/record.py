"""The record that a stage stores in DST: what it read and what it wrote."""

import json
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

import msgspec

from uttprep.filesystem.versioned_json import Filename, OsString, open_versioned_json
from uttprep.jobs.results import METADATA_DIRECTORY

FORMAT_VERSION = 2
RECORD_PATH = f"{METADATA_DIRECTORY}/record.json"


class Record(NamedTuple):
    """The field names are the keys of record.json."""

    command: str
    options: dict[str, Any]
    """The option values, with each file replaced by the digest of its content."""
    paths: dict[str, OsString]
    """The absolute path of each option file."""
    inputs: str
    """A digest of the options and of all data that the stage read."""
    files: dict[Filename, str]
    """The digest of each file as the stage wrote it."""
    folders: dict[Filename, int]
    """The file count of each subdirectory."""
    size_in: tuple[int, float | None]
    size_out: tuple[int, float | None]
    dropped: int
    # Version 1 ends here.
    code: str = ""
    """A digest of the code that the stage used."""
    has_errors: bool = False
    """Whether `--on-error skip` dropped utterances, which the next run must retry."""
    warnings: Sequence[str] = ()
    """Logged again whenever the stage is skipped."""


def read_record(directory: Path) -> Record | None:
    """None for a directory that no stage wrote."""
    path = directory / RECORD_PATH
    if not path.is_file():
        return None
    remedy = f"Move {directory} away, and run again."
    with open_versioned_json(path, FORMAT_VERSION, remedy) as fields:
        return msgspec.convert(list(Record(**fields)), Record)  # Only a list has its types checked.


def write_record(directory: Path, record: Record) -> None:
    fields = {"format_version": FORMAT_VERSION, **record._asdict()}
    (directory / RECORD_PATH).write_text(json.dumps(fields, indent=1) + "\n")
