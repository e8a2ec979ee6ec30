"""Parse start, end and duration cells, and determine their unit."""

import re
import unicodedata
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import suppress
from functools import cached_property, lru_cache
from itertools import islice, pairwise

from uttprep.annotations.cues import parse_clock_time
from uttprep.errors import DataError
from uttprep.importers.corpus import Span, Utterance
from uttprep.importers.probe import AudioInfo, read_audio_info, try_read_audio_info
from uttprep.importers.table.columns import NULL_CELL, Table, get_time_unit, split_name

_NUMBER = re.compile(r"\+?((?:\d+(?:\.\d*)?|\.\d+)(?:e[-+]?\d{1,2})?) ?(ms|s|sec)?", re.ASCII)
_TIMESTAMP = re.compile(r"(?:\d{1,3}:)?\d{1,4}:[0-5]\d(?:\.\d+)?", re.ASCII)
_TIME = re.compile(r"\d+(?::\d\d){0,2}(?:[.,]\d+)?", re.ASCII)
_TIME_RANGE = re.compile(rf"\W?{_TIME.pattern}s?[ ,;>–-]+{_TIME.pattern}s?\W?", re.ASCII)
_AMBIGUOUS_COMMA = re.compile(r"[1-9]\d{0,2},\d{3}")
_DECIMAL_COMMA = re.compile(r",(?:\d{1,2}|\d{4,})$|^(?:0|\d{4,}),|:\d\d,")
# The words in the name of a column of times, and the form of its cells.
_TIME_COLUMNS = {
    re.compile("start|begin|beg|onset|offset|end|stop|finish|from|to"): _TIME,
    re.compile("times?|timestamps?|timecode|span|interval|range"): _TIME_RANGE,
}
_SECONDS_PER_UNIT = {"": 1.0, "s": 1.0, "ms": 0.001, "min": 60.0}
_MAX_SECONDS = 1e7
_PROBED_ROWS = 30
# Decoders disagree on the length of a file by this much.
_LENGTH_TOLERANCE_SECONDS = 0.25
_PRECUT_TOLERANCE_SECONDS = 0.06
# 50 seconds, if they are mistaken for milliseconds.
_MIN_INFERRED_SECONDS = 0.05
_UNIT_REMEDY = (
    "Give all times one unit. Unless it is seconds, put the unit in the column names, as in "
    "start_ms and end_ms, or start_samples and end_samples"
)


class SpanParser:
    """`find_audio` returns the audio path of a row's cells, or None. `sample` is the first rows."""

    def __init__(
        self,
        table: Table,
        columns: Mapping[str, int],
        sample: list[list[str]],
        find_audio: Callable[[list[str]], str | None],
    ) -> None:
        self._table, self._sample, self._find_audio = table, sample, find_audio
        self._columns = {r: columns[r] for r in ("start", "end", "duration") if r in columns}
        self._names = {role: table.names[index] for role, index in self._columns.items()}
        self._units = {role: get_time_unit(name) for role, name in self._names.items()}
        self._read_info = lru_cache(maxsize=_PROBED_ROWS)(read_audio_info)
        self._has_times, self._inferred_unit = "start" in columns, ""
        self.notes: list[str] = []
        """What was inferred, for the log."""
        self._is_precut = self._has_times and self._detect_precut()
        if self._has_times and not self._is_precut and self._infer_unit():
            self._is_precut = self._detect_precut()
        if self._is_precut:
            self.notes.append(f"ignored {self._names['start']!r}: the audio is already cut")

    def parse_span(self, cells: list[str], audio: str) -> Span | None:
        """Without a start column, (0, duration): see `remove_whole_spans`."""
        if not self._has_times:
            with suppress(DataError):
                if duration := self._parse_seconds("duration", cells, audio):
                    return 0.0, duration
            return None
        start, end = (self._parse_seconds(role, cells, audio) for role in ("start", "end"))
        duration = self._parse_seconds("duration", cells, audio) if end is None else None
        if start is None:
            if end is None and duration is None:
                return None
            if end is not None or cells[self._columns["start"]] != NULL_CELL:
                raise DataError(f"{self._names['start']!r} is empty")
            start = 0.0  # NeMo omits an offset of 0.
        if duration is not None:
            end = start + duration
        if end is None and "end" in self._columns and cells[self._columns["end"]] != "-1":
            raise DataError(f"{self._names['end']!r} is empty")
        if self._inferred_unit and end is not None and end - start < _MIN_INFERRED_SECONDS:
            unit = self._inferred_unit
            raise DataError(f"in {unit}, as in other rows, it is too short. {_UNIT_REMEDY}")
        return start, -1.0 if end is None else end

    def remove_whole_spans(self, utterances: list[Utterance], is_nemo: bool) -> None:
        """If spans give only the length of their files, check and remove them.

        NeMo reads only `duration` seconds of a file. Other tables do not define which part a
        shorter duration means, so a sample is checked and a mismatch is an error.
        """
        if not self._columns or (self._has_times and not self._is_precut):
            return
        step = 1 if is_nemo or self._is_precut else len(utterances) // _PROBED_ROWS + 1
        for index, utterance in enumerate(utterances):
            start, end = utterance.span or (0.0, -1.0)
            info = None if index % step or end < 0 else try_read_audio_info(utterance.audio)
            rounding = 1.0 if (end - start).is_integer() and not is_nemo else 0.0
            if not info or info.seconds - (end - start) <= _LENGTH_TOLERANCE_SECONDS + rounding:
                utterances[index] = utterance._replace(span=None)
            elif self._is_precut:
                raise DataError(
                    f"{utterance.location}: {start:g} to {end:g} s is only a part of its audio "
                    f"({info.seconds:g} s), but the audio of other rows is already cut. Import "
                    "the two kinds of row from separate tables."
                )
            elif not is_nemo:
                raise DataError(
                    f"{utterance.location}: {self._names['duration']!r} is {end:g} s, but the "
                    f"audio lasts {info.seconds:g} s. Add a start column, or give "
                    "--duration-column none to import whole files."
                )

    def check_unused_columns(self, unused: Sequence[int]) -> None:
        """Raise DataError for columns that may be times, since ignoring them pairs wrong audio."""
        if "end" in self._columns or (self._has_times and "duration" in self._columns):
            return
        names = self._table.names
        suspects = [
            index
            for index in unused
            for word, form in _TIME_COLUMNS.items()
            if any(map(word.fullmatch, split_name(names[index])))
            and _has_form(self._table.read_cells(), index, form)
        ]
        numeric = [index for index in unused if _has_form(self._sample, index, _TIME)]
        pairs = [(self._columns["start"], n) for n in numeric] if self._has_times else []
        for pair in () if suspects else pairs or pairwise(numeric):
            if self._may_be_span(*pair):
                suspects += [index for index in pair if index in unused]
        if suspects:
            raise DataError(
                f"the unused columns {', '.join(repr(names[n]) for n in suspects)} may be times. "
                "Name them with --start-column and --end-column, or give --end-column none"
            )

    def _may_be_span(self, start_index: int, end_index: int) -> bool:
        """Whether two columns of unknown meaning are ascending times within their audio."""
        rows = [
            (cells[start_index], cells[end_index], info.seconds + _LENGTH_TOLERANCE_SECONDS)
            for cells, _, info in self._probed_rows
        ]
        if not all(_TIME.fullmatch(start) and _TIME.fullmatch(end) for start, end, _ in rows):
            return False
        is_fractional = any(not (start + end).isdecimal() for start, end, _ in rows)
        return (is_fractional or (self._has_times and bool(rows))) and all(
            parse_clock_time(start) < parse_clock_time(end) < limit for start, end, limit in rows
        )

    @cached_property
    def _probed_rows(self) -> list[tuple[list[str], str, AudioInfo]]:
        """(cells, audio path, audio info) of rows spread over the table's sample."""
        rows = []
        for cells in self._sample[:: len(self._sample) // _PROBED_ROWS + 1]:
            with suppress(DataError, OSError):
                if audio := self._find_audio(cells):
                    rows.append((cells, audio, self._read_info(audio)))
        return rows

    def _infer_unit(self) -> bool:
        """Integers that run past the end of their audio are sample indices or milliseconds."""
        if "end" not in self._columns or self._units["start"] or self._units["end"]:
            return False
        start_index, end_index = self._columns["start"], self._columns["end"]
        rows = [
            (cells, audio, info, float(cells[start_index]), float(cells[end_index]))
            for cells, audio, info in self._probed_rows
            if all(re.fullmatch(r"[0-9]{1,15}(\.0)?", cells[n]) for n in (start_index, end_index))
        ]
        overruns = [row for row in rows if row[4] > row[2].seconds + 1]
        if 2 * len(overruns) <= len(self._probed_rows):
            return False
        fitting, confirmed = {"samples", "ms"}, {"samples", "ms"}
        for cells, audio, info, start, end in rows:
            duration = self._parse_seconds("duration", cells, audio) or -1.0
            for unit, scale in ("samples", 1 / info.rate), ("ms", 0.001):
                if end * scale > info.seconds + _LENGTH_TOLERANCE_SECONDS:
                    fitting.discard(unit)
                if abs((end - start) * scale - duration) > _PRECUT_TOLERANCE_SECONDS:
                    confirmed.discard(unit)
        if len(units := fitting & confirmed or fitting) != 1:
            _, audio, info, _, end = overruns[0]
            cause = f"{end:.0f} is past the end of {audio} ({info.seconds:g} s)"
            raise DataError(f"{self._names['end']!r} {cause}. {_UNIT_REMEDY}")
        self._units["start"] = self._units["end"] = self._inferred_unit = unit = units.pop()
        self.notes.append(f"{self._names['start']!r} and {self._names['end']!r} are in {unit}")
        return True

    def _detect_precut(self) -> bool:
        """Whether each file is just its segment, and the times refer to a longer original."""
        spans = []
        for cells, audio, info in self._probed_rows:
            with suppress(DataError):
                if (span := self.parse_span(cells, audio)) and span[1] > 0:
                    spans.append((*span, info.seconds))
        return any(start > _LENGTH_TOLERANCE_SECONDS for start, _, _ in spans) and all(
            abs(end - start - seconds) < _PRECUT_TOLERANCE_SECONDS for start, end, seconds in spans
        )

    @cached_property
    def _uses_decimal_comma(self) -> bool:
        cells = (row[index] for row in self._table.read_cells() for index in self._columns.values())
        return any(map(_DECIMAL_COMMA.search, cells))

    def _parse_seconds(self, role: str, cells: list[str], audio: str) -> float | None:
        raw = cells[self._columns[role]].strip(NULL_CELL) if role in self._columns else ""
        if not raw or (role, raw) == ("end", "-1"):
            return None
        name, cell = self._names[role], unicodedata.normalize("NFKC", raw).lower()
        if "," in cell and _AMBIGUOUS_COMMA.fullmatch(cell) and not self._uses_decimal_comma:
            raise DataError(
                f"{name} {raw!r} could be {cell.replace(',', '.')} or {cell.replace(',', '')}. "
                "Write it without a comma"
            )
        cell = cell.replace(",", ".")
        if match := _NUMBER.fullmatch(cell):
            unit = get_time_unit(match[2]) if match[2] else self._units[role]
            scale = _SECONDS_PER_UNIT.get(unit) or 1 / self._read_info(audio).rate
            if (seconds := float(match[1]) * scale) < _MAX_SECONDS:
                return seconds
        elif _TIMESTAMP.fullmatch(cell):
            return parse_clock_time(cell)
        raise DataError(f"{name} {raw[:40]!r} is not a time, such as 62.5 or 1:02.5")


def _has_form(rows: Iterable[list[str]], index: int, form: re.Pattern[str]) -> bool:
    """Whether a column has non-empty cells, and the first thousand of them all match `form`."""
    cells = list(islice(filter(None, (row[index].strip(NULL_CELL) for row in rows)), 1000))
    return bool(cells) and all(map(form.fullmatch, cells))
