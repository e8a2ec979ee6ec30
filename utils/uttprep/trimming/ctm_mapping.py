"""Map a CTM file to the other timeline."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from operator import itemgetter
from pathlib import Path

from uttprep.annotations import ctm
from uttprep.annotations.ctm import CtmWord
from uttprep.errors import DataError
from uttprep.trimming.ctm_names import CtmNames
from uttprep.trimming.time_mapping import (
    OriginalTimeMapper,
    TimeMapper,
    TimeMappingStatistics,
    TimeSpan,
    TrimmedTimeMapper,
)

_CHANNEL_NUMBERS: Mapping[str, str] = {"A": "1", "a": "1", "B": "2", "b": "2"}

type _Row = tuple[tuple[str, str, float], str]


class CtmMapper:
    """Maps words with `mapper`, and translates between utterances and the channels in `names`."""

    def __init__(self, mapper: TimeMapper, names: CtmNames) -> None:
        self._mapper, self._names = mapper, names
        self._channels: dict[str, set[str]] = {}
        if isinstance(mapper, TrimmedTimeMapper):
            # Each channel of a file is a separate timeline, whose key no id can equal.
            maps = {}
            for key in names.keys() & mapper.maps.keys():
                file, channel = names[key]
                timeline = _format_timeline(file, channel)
                maps[key] = replace(mapper.maps[key], recording=timeline)
                self._channels.setdefault(file, set()).add(timeline)
            self._channel_mapper = TrimmedTimeMapper(maps, True, mapper.has_durations)

    def map_name(self, key: str, channel: str) -> tuple[str, str]:
        """The id and channel for a line that has no times."""
        if isinstance(self._mapper, OriginalTimeMapper) and key in self._mapper.input_keys:
            return self.map_word(CtmWord(key, channel, 0, 0, ""))[0][:2]
        return key, channel

    def map_word(self, word: CtmWord) -> list[CtmWord]:
        mapper, key, channel = self._mapper, word.key, word.channel
        if timelines := self._channels.get(key):
            if (timeline := _format_timeline(key, channel)) in timelines:
                mapper, key, channel = self._channel_mapper, timeline, "1"
            elif len(timelines) > 1 or key not in self._names:
                return []
        spans = mapper.map_span(TimeSpan(key, word.start, word.end))
        if isinstance(mapper, OriginalTimeMapper) and key in self._names:
            file, channel = self._names[key]
            spans = [span._replace(key=file) for span in spans]
        return [CtmWord(key, channel, start, end, *word[4:]) for key, start, end in spans]


def map_ctm(path: Path, mapper: CtmMapper, statistics: TimeMappingStatistics) -> list[str]:
    """The mapped lines, in input order. If ids change they are sorted, as scorers require."""
    rows: list[_Row] = []
    ids_changed = False
    for group in _group_alternations(path):
        if group[0][1].startswith(ctm.COMMENT_PREFIX):
            rows.append((("", "", 0), group[0][1]))
            continue
        group_rows = _map_group(path, group, mapper, statistics)
        input_name = tuple(group[0][1].split()[:2])
        ids_changed = ids_changed or any(key[:2] != input_name for key, _ in group_rows)
        rows += group_rows
    if not (statistics.written_count or statistics.errors or statistics.omitted):
        raise DataError(f"{path} contains no words. Did the program that wrote it fail?")
    if ids_changed:
        rows.sort(key=itemgetter(0))
    return [line for _, line in rows]


def _group_alternations(path: Path) -> Iterator[list[tuple[int, str]]]:
    """Each line alone, except that the lines from <ALT_BEGIN> to <ALT_END> stay together."""
    group: list[tuple[int, str]] = []
    for number, line in ctm.read_ctm_lines(path):
        is_comment = line.startswith(ctm.COMMENT_PREFIX)
        if group and not is_comment and line.split()[:2] != group[0][1].split()[:2]:
            yield group
            group = []
        if is_comment or not (group or ctm.is_marker_line(line)):
            yield [(number, line)]
            continue
        group.append((number, line))
        if "<ALT_END>" in line.upper():
            yield group
            group = []
    if group:
        yield group


def _map_group(
    path: Path, group: list[tuple[int, str]], mapper: CtmMapper, statistics: TimeMappingStatistics
) -> list[_Row]:
    """Every timeline that receives a word of `group` gets all its markers, with one sort key."""
    mapped: dict[tuple[str, str], dict[int, CtmWord]] = {}
    markers = {}
    for number, line in group:
        if ctm.is_marker_line(line):
            markers[number] = line.split(maxsplit=2)[2]
            continue
        try:
            word = ctm.parse_ctm_line(line)
            results = mapper.map_word(word)
        except DataError as error:
            statistics.errors.append(f"{path} line {number}: {error}")
            continue
        if not results:
            statistics.omitted.append(f"{path} line {number}: {word.word} is outside all segments")
        for result in results:
            mapped.setdefault((result.key, result.channel), {})[number] = result
            statistics.written_count += 1
            statistics.collapsed_count += result.start == result.end and word.start < word.end
    if len(markers) == len(group):
        key, channel = mapper.map_name(*group[0][1].split()[:2])
        return [((key, channel, 0), f"{key} {channel} {marker}") for marker in markers.values()]
    rows = []
    for (key, channel), words in mapped.items():
        sort_key = key, channel, round(min(w.start for w in words.values()), ctm.TIME_DECIMALS)
        lines = {number: f"{key} {channel} {marker}" for number, marker in markers.items()}
        lines |= {number: ctm.format_ctm_line(word) for number, word in words.items()}
        rows += [(sort_key, lines[number]) for number in sorted(lines)]
    return rows


def _format_timeline(file: str, channel: str) -> str:
    return f"{file} channel {_CHANNEL_NUMBERS.get(channel, channel)}"
