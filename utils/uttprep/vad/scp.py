"""vad.scp: the speech intervals of each utterance, in seconds from that utterance's start.

    key1 0:1.2000
    key2 3.0000:4.5000 7.0000:9.0000
    key3

A key alone means no speech. Kaldi's form, `key file.ark:offset`, is read too.
"""

import math
import re
from collections.abc import Iterable, Iterator, Mapping
from contextlib import AbstractContextManager
from functools import cached_property
from os import PathLike
from pathlib import Path
from typing import Any

from uttprep.datadir.scp import ScpEntry, parse_scp_entry
from uttprep.datadir.table import find_line_numbers, read_table
from uttprep.errors import DataError, format_count, format_truncated_list

Interval = tuple[float, float]

# Ten hours of speech contain about 15,000.
MAX_INTERVALS = 1_000_000

# `7.0000:9:0000` is an invalid interval, although it also parses as ARK:OFFSET.
_NUMERIC_FIELD = re.compile(r"(?:[-+.,;:\de]|nan|inf)++(?:\s|$)", re.A | re.I)


class VADScpReader(Mapping[str, list[Interval]]):
    """A drop-in replacement for ESPnet's class of this name.

    A line is parsed when its key is looked up; `check` reports all bad lines at once. Times are
    Python floats, never rounded through `dtype`.
    """

    def __init__(self, fname: str | PathLike[str], dtype: Any = None) -> None:
        self.fname = fname
        if dtype is not None:
            self.dtype = dtype
        self.data = read_table(Path(fname), sort=False)

    @cached_property
    def dtype(self) -> Any:
        """numpy.float32 unless another was given; numpy is imported only if this is asked for."""
        import numpy

        return numpy.float32

    def __getitem__(self, key: str) -> list[Interval]:
        try:
            return load_intervals(self.data[key], 16000)
        except DataError as error:
            raise DataError(*locate_errors(Path(self.fname), {key: error})) from None

    def check(self) -> None:
        """Raise one DataError for all bad lines, if there are any."""
        errors = {}
        for key, value in self.data.items():
            try:
                load_intervals(value, 16000)
            except DataError as error:
                errors[key] = error
        if errors:
            messages = format_truncated_list(locate_errors(Path(self.fname), errors), 20)
            raise DataError(f"{format_count(len(errors), 'bad line')}:\n{messages}")

    def __contains__(self, key: object) -> bool:
        return key in self.data

    def __len__(self) -> int:
        return len(self.data)

    def __iter__(self) -> Iterator[str]:
        return iter(self.data)


class VADScpWriter(AbstractContextManager["VADScpWriter"]):
    """Writes vad.scp: `with VADScpWriter(path) as writer: writer["key1"] = [(0, 1.2)]`."""

    def __init__(self, scpfile: str | PathLike[str], dtype: Any = None) -> None:
        self._path = Path(scpfile)
        self._path.parent.mkdir(parents=True, exist_ok=True)
        self.fscp = self._path.open("w", encoding="utf-8", newline="\n")
        self.dtype = dtype
        self.data: dict[str, str] = {}

    def __setitem__(self, key: str, intervals: Iterable[Interval]) -> None:
        try:
            if key.split() != [key]:
                raise DataError("a key must be one word, without white space")
            if key in self.data:
                raise DataError("this key was already written")
            value = format_intervals(intervals)
            parse_intervals(value)  # Rejects values that the reader would reject.
        except DataError as error:
            raise DataError(f"{self._path}: {key!r}: {error}") from None
        self.fscp.write(f"{key} {value}\n" if value else f"{key}\n")
        self.data[key] = value

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self.fscp.close()


def locate_errors(path: Path, errors: Mapping[str, DataError]) -> list[str]:
    """Prefix the error of each key with its file and line."""
    numbers = find_line_numbers(path, errors)
    return [f"{path} line {numbers[key]}: {key}: {errors[key]}" for key in errors]


def format_intervals(intervals: Iterable[Interval]) -> str:
    """Format the value of a vad.scp row."""
    return " ".join(f"{start:z.4f}:{end:z.4f}" for start, end in intervals)


def merge_intervals[Time: (int, float)](
    intervals: Iterable[tuple[Time, Time]], min_gap: float = 1e-6
) -> list[tuple[Time, Time]]:
    """Sort intervals of seconds or samples, and join those that are less than `min_gap` apart."""
    merged: list[tuple[Time, Time]] = []
    for start, end in sorted(intervals):
        if merged and start - merged[-1][1] < min_gap:
            merged[-1] = merged[-1][0], max(end, merged[-1][1])
        else:
            merged.append((start, end))
    return merged


def parse_ark_pointer(value: str) -> ScpEntry | None:
    """Return None unless a vad.scp value is in Kaldi's form."""
    if _NUMERIC_FIELD.match(value) or (entry := parse_scp_entry(value)).offset is None:
        return None
    return entry


def load_intervals(value: str, rate: int) -> list[Interval]:
    """Parse a value of either form. Kaldi's frame shift is whole samples, so it needs `rate`."""
    if not (pointer := parse_ark_pointer(value)):
        return parse_intervals(value)
    from uttprep.vad.kaldi import read_intervals

    return read_intervals(pointer, rate)


def parse_intervals(value: str) -> list[Interval]:
    """Parse the START:END pairs of a vad.scp value, preserving their order."""
    if value.endswith("|"):
        raise DataError("commands in vad.scp are not run. Write the output to an ark file")
    fields = value.split(maxsplit=MAX_INTERVALS)
    if len(fields) > MAX_INTERVALS:
        raise DataError(f"more than {MAX_INTERVALS:,} intervals. Cut the audio with `segments`")
    return [_parse_interval(field) for field in fields]


def _parse_interval(field: str) -> Interval:
    try:
        start, end = map(float, field.split(":"))
    except ValueError:
        problem = "is not START:END. Write seconds with a decimal point, as in 0:1.2 3.5:4"
    else:
        if 0 <= start <= end < math.inf:
            return start, end
        if not (math.isfinite(start) and math.isfinite(end)):
            problem = "is not a pair of finite numbers"
        elif min(start, end) < 0:
            problem = "has a negative time"
        else:
            problem = "starts after it ends"
        problem += ". Write START:END in seconds from the start of the utterance"
    raise DataError(f"interval {field[:60]!r} {problem}")
