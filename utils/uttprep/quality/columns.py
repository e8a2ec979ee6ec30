"""Per-utterance tables as arrays in one row order, which keeps a million utterances compact."""

import math
import re
from collections import defaultdict
from collections.abc import Iterator
from functools import cached_property
from io import BytesIO
from itertools import chain, compress

import numpy as np
from numpy.typing import NDArray

from uttprep.datadir.directory import DataDir
from uttprep.datadir.size import read_durations
from uttprep.datadir.table import Block, read_blocks
from uttprep.errors import DataError
from uttprep.quality.letters import measure_transcripts
from uttprep.quality.unknown_words import Indices, UnknownWordCounter
from uttprep.trimming.time_map import VERSION, TimeMap

type FloatColumn = NDArray[np.float64]
"""One value per utterance; NaN where it is unknown."""

_TIME_MAP_FIELDS = re.compile(
    rb"\n[^ ]++ %b [^ ]++ ([1-9]\d*+) \d++ \d++ ([1-9]\d*+) " % VERSION.encode()
)
_KEY = re.compile(rb"\n[^ \n]++")


class UtteranceColumns:
    """The durations, source audio properties and letter counts of the utterances of `data`."""

    def __init__(self, data: DataDir, *, count_unknown_words: bool = True) -> None:
        self.data = data
        self._keys = data.utterance_ids.keys
        self.ids = b"\n".join([*self._keys, b""]).decode().split("\n")[:-1]
        self.extra_ids: dict[str, list[str]] = defaultdict(list)
        """By table read so far, its keys that are not utterances of the directory."""
        self.seconds = np.array(read_durations(data))
        self.source_seconds, self.source_rates = self._read_time_map()
        self.letter_counts = self.create_column()
        self.scripts = np.full(len(self.ids), None, object)
        self.is_empty_text = np.full(len(self.ids), data.has_file("text"))
        self.word_counts, self.unknown_counts = np.zeros((2, len(self.ids)))
        """Zero unless `count_unknown_words` is set and the directory has `oov`."""
        self._read_text(count_unknown_words and data.has_file("oov"))

    @cached_property
    def index_by_id(self) -> dict[str, int]:
        return {utt: index for index, utt in enumerate(self.ids)}

    @property
    def speaking_rates(self) -> FloatColumn:
        """Letters per second."""
        return self.compute_rates(self.letter_counts)

    def compute_rates(self, counts: FloatColumn) -> FloatColumn:
        return counts / np.where(self.seconds > 0, self.seconds, np.nan)

    def create_column(self) -> FloatColumn:
        return np.full(len(self.ids), np.nan)

    def select_ids(self, rows: NDArray[np.bool] | Indices) -> list[str]:
        return [self.ids[index] for index in np.arange(len(self.ids))[rows].tolist()]

    def iterate_blocks(self, name: str) -> Iterator[tuple[Indices, Block]]:
        """The lines of a table with their row indices. A missing table has none."""
        start = 0
        for block in read_blocks(self.data.get_path(name)) if self.data.has_file(name) else ():
            stop = start + len(block.raw_keys)
            if block.raw_keys == self._keys[start:stop]:  # The usual case needs no lookup.
                yield np.arange(start, stop), block
            else:
                indices = np.array([self.index_by_id.get(utt, -1) for utt in block.keys])
                self.extra_ids[name] += compress(block.keys, indices < 0)
                if (is_known := indices >= 0).any():
                    data = b"".join(compress(BytesIO(block.data), is_known))
                    yield indices[is_known], Block(data, list(compress(block.raw_keys, is_known)))
            start = stop

    def read_numbers(self, name: str) -> FloatColumn:
        """NaN for a missing row, and infinity for a value that is not a number."""
        column = self.create_column()
        for indices, block in self.iterate_blocks(name):
            column[indices] = list(map(_parse_number, block.values()))
        return column

    def group_by_language(self) -> dict[str, Indices]:
        """The utterances with a transcript, by their value in utt2lang, or under ""."""
        numbers = {"": 0}
        languages = np.zeros(len(self.ids), int)
        for indices, block in self.iterate_blocks("utt2lang"):
            languages[indices] = [numbers.setdefault(name, len(numbers)) for name in block.values()]
        languages[np.isnan(self.letter_counts)] = -1
        groups = {name: np.flatnonzero(languages == number) for name, number in numbers.items()}
        return {name: indices for name, indices in groups.items() if len(indices)}

    def _read_text(self, count_unknown_words: bool) -> None:
        oov_blocks = read_blocks(self.data.get_path("oov")) if count_unknown_words else ()
        counter = UnknownWordCounter(word for block in oov_blocks for word in block.raw_keys)
        for indices, block in self.iterate_blocks("text"):
            text = _KEY.sub(b"\n", b"\n" + block.data)[1:]
            if self.data.delimiter != " ":
                text = text.replace(self.data.delimiter.encode(), b" ")
            counts, scripts = measure_transcripts(text.decode())
            self.letter_counts[indices] = counts
            self.scripts[indices] = np.fromiter(scripts, object)
            self.is_empty_text[indices] = False
            for row in np.flatnonzero(counts == 0).tolist():
                transcript = block.lines[row].partition(" ")[2]
                self.is_empty_text[indices[row]] = not any(map(str.isalnum, transcript))
            if count_unknown_words:
                self.word_counts[indices], self.unknown_counts[indices] = counter.count_words(text)

    def _read_time_map(self) -> tuple[FloatColumn, FloatColumn]:
        """The duration before trimming and the sample rate. The intervals are not parsed."""
        rates, frames = self.create_column(), self.create_column()
        for indices, block in self.iterate_blocks("time_map"):
            fields = _TIME_MAP_FIELDS.findall(b"\n" + block.data)
            if len(fields) != len(indices):
                maps = (parse_time_map(self.data, utt, value) for utt, value in block.iter_rows())
                fields = [(time_map.rate, time_map.frames) for time_map in maps]
            numbers = np.fromiter(map(float, chain.from_iterable(fields)), float)
            rates[indices], frames[indices] = numbers.reshape(-1, 2).T
        return frames / rates, rates


def _parse_number(value: str) -> float:
    try:
        return math.inf if math.isnan(number := float(value)) else number
    except ValueError:
        return math.inf


def parse_time_map(data: DataDir, utt: str, value: str) -> TimeMap:
    try:
        return TimeMap.parse(value)
    except DataError as error:
        raise DataError(f"{data.path / 'time_map'}: {utt}: {error}") from None
