"""The tasks of trim_silence: a request for each utterance, streamed from vad.scp."""

import os
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path

from uttprep.datadir.directory import DataDir
from uttprep.datadir.schema import FINGERPRINTS_FILENAME, OLD_IDS_FILENAME
from uttprep.datadir.table import read_blocks, read_rows, read_table
from uttprep.errors import DataError
from uttprep.filesystem.filenames import escape_stems
from uttprep.jobs.task import Job, Result
from uttprep.stage.recordings import Recording, create_sorted_lookup
from uttprep.trimming.options import TrimOptions, TrimRequest, TrimSettings
from uttprep.vad.scp import (
    Interval,
    load_intervals,
    locate_errors,
    parse_ark_pointer,
    parse_intervals,
)


def trim_recordings(
    job: Job[TrimSettings], recordings: Iterable[Recording[TrimRequest]]
) -> Iterator[Result]:
    from uttprep.workers.trimming.trimmer import Trimmer

    return Trimmer(job).trim_recordings(recordings)


def list_vad_arks(vad_path: Path) -> list[str]:
    """The ark files that a vad.scp in Kaldi's form points to."""
    values = (value for _, value in read_rows(vad_path))
    paths = {pointer.path for pointer in map(parse_ark_pointer, values) if pointer}
    return sorted(filter(os.path.isfile, paths))


class RequestFactory:
    """`create_request` takes utterance ids in sorted order."""

    def __init__(self, source: DataDir, options: TrimOptions, names_recordings: bool) -> None:
        self._source, self._options = source, options
        self.vad_path = Path(options.vad or source.path / "vad.scp")
        self.missing_count = 0
        # --rename-utts does not change a --vad file, which keeps the old ids.
        is_renamed = options.vad and source.has_file(OLD_IDS_FILENAME)
        self._old_ids = source.read_table(OLD_IDS_FILENAME) if is_renamed else {}
        self._get_vad_value: Callable[[str], str | None] = create_sorted_lookup(source, "vad.scp")
        if options.vad:
            self._get_vad_value = read_table(self.vad_path, sort=False).get
        self._get_fingerprint = create_sorted_lookup(source, FINGERPRINTS_FILENAME)
        uses_segments = source.has_file("segments") and not names_recordings
        path = source.get_path("segments" if uses_segments else "wav.scp")
        self._stems = escape_stems(_TableKeys(path))
        if names_recordings:
            recordings = ((key, segment.recording) for key, segment in source.segments.items())
            self._stems = {key: self._stems.get(name, name) for key, name in recordings}

    def create_request(self, key: str) -> TrimRequest:
        stem, fingerprint = self._stems.get(key), self._get_fingerprint(key)
        return TrimRequest(*self._read_intervals(key), stem, fingerprint)

    def _read_intervals(self, key: str) -> tuple[list[Interval] | None, bool]:
        """The intervals, and whether they are in Kaldi's frames."""
        if self._options.mode == "none":
            return None, False
        if (value := self._get_vad_value(key)) is None and key in self._old_ids:
            value = self._get_vad_value(key := self._old_ids[key])
        if value is None:
            if self._options.missing_vad != "keep":
                raise DataError(
                    f"it has no line in {self.vad_path}. To keep it: --missing-vad keep"
                )
            self.missing_count += 1
            return None, False
        try:
            if parse_ark_pointer(value):
                return load_intervals(value, 16000), True
            return parse_intervals(value), False
        except DataError as error:
            raise DataError(*locate_errors(self.vad_path, {key: error})) from None


class _TableKeys(Iterable[str]):
    def __init__(self, path: Path) -> None:
        self._path = path

    def __iter__(self) -> Iterator[str]:
        return (key for block in read_blocks(self._path) for key in block.keys)
