"""Everything that a stage's output depends on, apart from its code."""

import json
import os
from collections.abc import Iterable
from itertools import chain
from pathlib import Path
from typing import Any

from msgspec.structs import asdict

from uttprep.datadir.directory import DataDir
from uttprep.errors import DataError, format_option_name
from uttprep.options import JobOptions, Options
from uttprep.stage.audio_stamps import stat_table
from uttprep.stage.fingerprint import hash_file, hash_strings, stat_file
from uttprep.stage.record import Record

# Part of every stored digest: changing it would make stored records incomparable.
_DIGEST_VERSION = "0.1.0"


class StageInputs:
    def __init__(
        self,
        command: str,
        options: Options | None,
        destination: Path,
        source: DataDir | None,
        reads_audio: bool,
        watch: Iterable[str | Path],
    ) -> None:
        values = asdict(options) if options else {}
        self.execution = JobOptions.from_values(values)
        # These change how the stage runs, and not its result.
        values = {name: values[name] for name in values if name not in ("nj", "cmd", "force")}
        values["on_error"] = self.execution.on_error
        paths = {name: value for name, value in values.items() if isinstance(value, Path)}
        for name, path in paths.items():
            if not path.is_file():
                raise DataError(f"{format_option_name(name)} {path}: no such file.")
        self.option_paths = {name: os.path.abspath(path) for name, path in paths.items()}
        self.option_file_digests = {name: hash_file(path) for name, path in paths.items()}
        self.options: dict[str, Any] = json.loads(
            json.dumps(values | self.option_file_digests, default=str, sort_keys=True)
        )
        self._command = command
        files = {name: source.path / name for name in source.list_files()} if source else {}
        self.file_digests = {name: hash_file(path) for name, path in files.items()}
        self.audio_stamps: list[str] = []
        self._stamps = []
        if source and reads_audio:
            self.audio_stamps = stat_table(source, "wav.scp")
            # Tables have absolute audio paths, so a moved DST is out of date.
            self._stamps = [str(destination), *self.audio_stamps, *stat_table(source, "vad.scp")]
        self._watched_paths = list(watch)
        self.digest = self._compute_digest(self.options, self.file_digests)

    def _compute_digest(self, options: dict[str, Any], file_names: Iterable[str]) -> str:
        header = json.dumps([_DIGEST_VERSION, self._command, options])
        files = (f"{name} {self.file_digests[name]}" for name in file_names)
        watched = (f"{os.path.abspath(path)} {stat_file(path)}" for path in self._watched_paths)
        return hash_strings(chain([header], files, self._stamps, watched))

    def matches_record(self, record: Record) -> bool:
        """Whether these are the inputs of `record`, apart from options and files added since."""
        previous_names = [name for name in self.file_digests if name in record.files]
        return not self.describe_changed_options(record) and any(
            self._compute_digest(record.options, names) == record.inputs
            for names in (self.file_digests, previous_names)
        )

    def describe_changed_options(self, record: Record) -> str:
        """Such as `--fs 16000 -> unset`; empty if there are none."""
        changes = []
        for name, value in self.options.items():
            if record.options.get(name, value) != value:
                before = record.paths.get(name) or _format_value(record.options[name])
                after = self.option_paths.get(name) or _format_value(value)
                change = f"{before} -> {after}" if before != after else f"{after} (new content)"
                changes.append(f"{format_option_name(name)} {change}")
        return ", ".join(changes)


def _format_value(value: object) -> str:
    return "unset" if value is None else value if isinstance(value, str) else json.dumps(value)
