"""Map a CTM file to the other timeline, where a file and a channel name the original audio."""

from collections.abc import Iterator, Mapping
from operator import itemgetter
from pathlib import Path

from uttprep.annotations import ctm
from uttprep.annotations.ctm import CtmWord
from uttprep.datadir.directory import DataDir
from uttprep.errors import DataError
from uttprep.trimming.time_mapping import TimeMapper

CTM_NAMES_FILENAME = "utt2file_and_channel"
_CHANNEL_NUMBERS: Mapping[str, str] = {"A": "1", "a": "1", "B": "2", "b": "2"}

type _Row = tuple[tuple[str, str, float], str]
"""A sort key and a line."""
type CtmNames = Mapping[str, tuple[str, str]]
"""The file and channel of each utterance."""


def read_ctm_names(data: DataDir) -> CtmNames:
    """What trim_silence stored, or else what the directory's own tables give."""
    if data.has_file(CTM_NAMES_FILENAME):
        return _read_pairs(data, CTM_NAMES_FILENAME)
    return derive_ctm_names(data)


def derive_ctm_names(data: DataDir) -> CtmNames:
    """From reco2file_and_channel, or else from utt2channel, with channels counted from 1."""
    has_table = data.has_file("reco2file_and_channel")
    by_recording = _read_pairs(data, "reco2file_and_channel") if has_table else {}
    if not (by_recording or data.channels):
        return {}
    return {
        key: by_recording.get(segment.recording)
        or (segment.recording, str(data.channels.get(key, 0) + 1))
        for key, segment in data.segments.items()
    }


class CtmMapper:
    """Maps words with `mapper`, and translates between utterances and the channels in `names`."""

    def __init__(self, mapper: TimeMapper, names: CtmNames) -> None:
        self._mapper, self._names = mapper, names
        self._timelines_by_file: dict[str, set[str]] = {}
        if not mapper.to_original:
            # Each channel of a file is a separate timeline, whose name no id can equal.
            timelines = {key: _format_timeline(*names[key]) for key in mapper.maps if key in names}
            mapper.add_timelines(timelines.items())
            for key, timeline in timelines.items():
                self._timelines_by_file.setdefault(names[key][0], set()).add(timeline)

    def map_file(self, path: Path) -> str:
        """The mapped lines, in input order. If ids change they are sorted, as scorers require."""
        rows: list[_Row] = []
        ids_changed = False
        for group in _group_alternations(path):
            if (first_line := group[0][1]).startswith(ctm.COMMENT_PREFIX):
                rows.append((("", "", 0), first_line))
                continue
            for row in self._map_group(path, group):
                ids_changed = ids_changed or row[0][:2] != tuple(first_line.split()[:2])
                rows.append(row)
        if not (self._mapper.written_count or self._mapper.errors or self._mapper.omitted):
            raise DataError(f"{path} contains no words. Did the program that wrote it fail?")
        if ids_changed:
            rows.sort(key=itemgetter(0))
        return "".join(f"{line}\n" for _, line in rows)

    def _map_group(self, path: Path, group: list[tuple[int, str]]) -> Iterator[_Row]:
        """Every timeline that receives a word of `group` gets all its markers, and one sort key."""
        mapper, markers = self._mapper, {}
        mapped: dict[tuple[str, str], dict[int, CtmWord]] = {}
        for number, line in group:
            if ctm.is_marker_line(line):
                markers[number] = line.split(maxsplit=2)[2]
                continue
            try:
                results = self._map_word(word := ctm.parse_ctm_line(line))
            except DataError as error:
                mapper.errors.append(f"{path} line {number}: {error}")
                continue
            if not results:
                mapper.omitted.append(f"{path} line {number}: {word.word} is outside all segments")
            for result in results:
                mapped.setdefault((result.key, result.channel), {})[number] = result
                mapper.written_count += 1
                mapper.collapsed_count += result.start == result.end and word.start < word.end
        if len(markers) == len(group):
            key, channel = group[0][1].split()[:2]
            if mapper.to_original and key in mapper.maps:
                key, channel = self._map_word(CtmWord(key, channel, 0, 0, ""))[0][:2]
            mapped[key, channel] = {}
        for (key, channel), words in mapped.items():
            start = round(min((w.start for w in words.values()), default=0), ctm.TIME_DECIMALS)
            lines = {number: f"{key} {channel} {marker}" for number, marker in markers.items()}
            lines |= {number: ctm.format_ctm_line(word) for number, word in words.items()}
            yield from (((key, channel, start), lines[number]) for number in sorted(lines))

    def _map_word(self, word: CtmWord) -> list[CtmWord]:
        key, channel = word.key, word.channel
        if timelines := self._timelines_by_file.get(key):
            if (timeline := _format_timeline(key, channel)) in timelines:
                key, channel = timeline, "1"
            elif len(timelines) > 1 or key not in self._names:
                return []
        spans = self._mapper.map_span(key, word.start, word.end)
        if self._mapper.to_original and key in self._names:
            return [CtmWord(*self._names[key], *spans[0][1:], *word[4:])]
        return [CtmWord(target, channel, start, end, *word[4:]) for target, start, end in spans]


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


def _format_timeline(file: str, channel: str) -> str:
    return f"{file} channel {_CHANNEL_NUMBERS.get(channel, channel)}"


def _read_pairs(data: DataDir, name: str) -> dict[str, tuple[str, str]]:
    pairs = {}
    for key, value in data.read_table(name).items():
        if len(fields := value.split()) != 2:
            raise DataError(f"{data.path / name}: {key} has {value!r}, and must have FILE CHANNEL")
        pairs[key] = fields[0], fields[1]
    return pairs
