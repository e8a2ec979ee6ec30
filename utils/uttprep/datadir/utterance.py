"""One utterance of a data directory, as `DataDir.iter_utterances` gives it."""

import math
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING

from uttprep.datadir.schema import get_scope_by_name
from uttprep.datadir.size import read_durations
from uttprep.errors import DataError

if TYPE_CHECKING:
    import numpy as np
    from numpy.typing import NDArray

    from uttprep import DataDir
    from uttprep.annotations.ctm import CtmWord
    from uttprep.audio.channels import Channel
    from uttprep.audio.samples import Audio


class UtteranceReader:
    """What the utterances of one directory share."""

    def __init__(self, data: DataDir) -> None:
        self.data = data

    @cached_property
    def durations(self) -> dict[bytes, float]:
        return dict(zip(self.data.utterance_ids.keys, read_durations(self.data), strict=True))

    @cached_property
    def flag_tables(self) -> list[str]:
        names = filter(get_scope_by_name, self.data.list_files())
        return [name for name in names if name.partition(".")[0] == "flags"]

    @cached_property
    def words(self) -> dict[str, list[CtmWord]]:
        from uttprep.annotations.ctm import read_ctm

        words: dict[str, list[CtmWord]] = {}
        for word in read_ctm(self.data.get_path("ctm")) if self.data.has_file("ctm") else ():
            words.setdefault(word.key, []).append(word)
        return words


@dataclass(frozen=True)
class UtteranceView:
    _reader: UtteranceReader = field(repr=False)
    id: str

    @property
    def text(self) -> str | None:
        """None if it is not transcribed."""
        data = self._reader.data
        return data.text.get(self.id) if data.has_file("text") else None

    @property
    def speaker(self) -> str:
        return self._reader.data.utt2spk[self.id]

    @property
    def duration(self) -> float:
        """In seconds; from the audio if no table gives it."""
        seconds = self._reader.durations[self.id.encode()]
        return measure_duration(self._reader.data, self.id) if math.isnan(seconds) else seconds

    @property
    def flags(self) -> list[str]:
        tables = map(self._reader.data.read_table, self._reader.flag_tables)
        return sorted({flag for table in tables for flag in table.get(self.id, "").split()})

    @property
    def words(self) -> list[CtmWord]:
        """Its lines of `ctm`, each with `word`, `start`, `end` and `confidence`."""
        return self._reader.words.get(self.id, [])

    def load_audio(self, channel: Channel = "mix") -> tuple[NDArray[np.float32], int]:
        """The samples and their rate. Its own channel, if it has one, overrides `channel`.

        The array is one-dimensional, or frames x channels for `channel="all"`.
        """
        data = self._reader.data
        with _open_utterance(data, self.id) as (audio, first, stop):
            samples = audio.select_channel(data.channels.get(self.id, channel)).read(first, stop)
            return (samples if channel == "all" else samples[:, 0]).copy(), audio.rate


def measure_duration(data: DataDir, key: str) -> float:
    """Seconds from `segments`, or else from the audio, which utt2dur need not match exactly."""
    if (segment := data.segments.get(key)) and segment.end > 0:
        return segment.end - segment.start
    with _open_utterance(data, key) as (audio, first, stop):
        return (stop - first) / audio.rate


@contextmanager
def _open_utterance(data: DataDir, key: str) -> Iterator[tuple[Audio, int, int]]:
    from uttprep.audio.reader import get_frame_range, open_audio

    if (segment := data.segments.get(key)) is None:
        raise DataError(f"{key} has no audio in {data.path}. Run uttprep fix_data_dir")
    if segment.recording not in data.wav_scp:
        raise DataError(f"recording {segment.recording} is not in {data.path / 'wav.scp'}")
    with open_audio(data.wav_scp[segment.recording]) as audio:
        yield audio, *get_frame_range(audio, segment.start, segment.end)
