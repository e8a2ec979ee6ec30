"""Keep the duration tables of a published directory true of audio that a user edited."""

import logging
from collections.abc import Iterable
from pathlib import Path

from uttprep.datadir.directory import DataDir
from uttprep.datadir.table import stream_rows, write_table
from uttprep.errors import format_count
from uttprep.filesystem.atomic import write_atomically

log = logging.getLogger(__name__)


def update_durations(directory: Path, edited_names: Iterable[str]) -> None:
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
