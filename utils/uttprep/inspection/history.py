"""The history of selected utterances, collected from the tables of every stage."""

from collections.abc import Collection, Iterator, Set
from dataclasses import dataclass, field
from itertools import groupby
from operator import itemgetter
from typing import NamedTuple

from uttprep.alignment.mismatch import DOUBTFUL_CONFIDENCE
from uttprep.annotations.ctm import CtmWord, parse_ctm_line
from uttprep.datadir.directory import DataDir
from uttprep.datadir.lookup import lookup_values, scan_rows
from uttprep.datadir.schema import DROPPED_FILENAME, DUPLICATES_FILENAME, TABLES, Scope
from uttprep.errors import DataError
from uttprep.inspection.lookup import find_imported_ids
from uttprep.inspection.run import SetResults, Stage
from uttprep.quality.columns import parse_time_map
from uttprep.quality.corrections import read_applied_corrections
from uttprep.quality.flags import parse_drop_reason, sort_by_severity
from uttprep.quality.id_resolver import SOURCE_IDS_FILENAME
from uttprep.quality.letters import measure_transcripts
from uttprep.trimming.time_map import TimeMap

_TABLES = [
    name for name, spec in TABLES.items() if spec.scope is Scope.UTTERANCE and "flags" not in name
]


class AudioLocation(NamedTuple):
    """A value of wav.scp, a time range in it as in `segments`, and a channel."""

    entry: str
    start: float = 0.0
    end: float = -1.0
    channel: int | None = None

    @property
    def is_whole_recording(self) -> bool:
        return self.start == 0 and self.end == -1


@dataclass
class History:
    utt: str
    rows: dict[Stage, dict[str, str]] = field(default_factory=dict)
    """By each stage that has the utterance, then by table name."""
    dropped_in: Stage | None = None
    drop_reason: str | None = None
    flags: list[str] = field(default_factory=list)
    time_map: TimeMap | None = None
    unknown_words: list[str] = field(default_factory=list)
    word_count: int = 0
    correction: str | None = None
    """The transcript from --text-corrections."""
    aligned_words: list[CtmWord] = field(default_factory=list)
    """With times in the latest audio."""
    source_ids: list[str] = field(default_factory=list)
    """The utterances that segment_data made this one from."""
    segment_ids: list[str] = field(default_factory=list)
    """The utterances that segment_data made from this one."""
    exclusions: list[str] = field(default_factory=list)
    """The parts of this utterance that are in no segment."""
    duplicate_of: str | None = None
    """The id of the utterance with the same audio, as SET/UTT if it is in another set."""

    def get_values(self, table: str) -> dict[Stage, str]:
        return {stage: rows[table] for stage, rows in self.rows.items() if table in rows}

    def get_first(self, table: str) -> str | None:
        return next(iter(self.get_values(table).values()), None)

    def get_last(self, table: str) -> str | None:
        return next(reversed(self.get_values(table).values()), None)

    @property
    def source_audio(self) -> AudioLocation | None:
        """The audio before trimming."""
        stages = [stage for stage in self.rows if not stage.is_output_of("trim_silence")]
        return _parse_location(self.rows[stages[-1]]) if stages else None

    @property
    def trimmed_audio(self) -> AudioLocation | None:
        return _parse_location(list(self.rows.values())[-1]) if self.time_map else None

    @property
    def seconds(self) -> float | None:
        """The latest duration, if a table gives it."""
        if (audio := self.trimmed_audio or self.source_audio) and audio.end > 0:
            return audio.end - audio.start
        try:
            return float(self.get_last("utt2dur") or "")
        except ValueError:
            return None

    @property
    def speaking_rate(self) -> float | None:
        letter_count = int(measure_transcripts(f"{self.get_last('text') or ''}\n")[0][0])
        return letter_count / self.seconds if letter_count and self.seconds else None


def read_histories(results: SetResults, ids: Collection[str]) -> dict[str, History]:
    """The histories of those `ids` that some stage has or has dropped."""
    histories = {utt: History(utt) for utt in ids}
    imported_ids = find_imported_ids(results, ids)
    if segmented := results.find_stage("segment_data"):
        _read_segmentation(segmented, histories)
    for stage in results.stages:
        is_segmented = stage.is_output_of("segment_data")
        aliases = imported_ids if stage.command == "prepare_corpus" else {}
        active = {
            aliases.get(utt, utt): history
            for utt, history in histories.items()
            if not history.dropped_in
            and not (history.segment_ids if is_segmented else history.source_ids)
        }
        for utt, value in lookup_values(stage.path / DUPLICATES_FILENAME, active).items():
            active[utt].duplicate_of = "/".join(reversed(value.split(" ", 1)))
        for utt, value in lookup_values(stage.path / DROPPED_FILENAME, active).items():
            history = active.pop(utt)
            history.drop_reason, flags = parse_drop_reason(value)
            history.dropped_in, history.flags = stage, flags or history.flags
        _read_stage(stage, active)
        if stage.command == "tokenize_text":
            corrections = read_applied_corrections(stage.path)
            for utt, history in histories.items():
                history.correction = corrections.get(utt)

    unfiltered = results.get_unfiltered_stage()  # The filter removes words from `oov`.
    for utt, aligned_words in iterate_words(unfiltered, histories.keys()):
        histories[utt].aligned_words = aligned_words
    if unfiltered.has_file("oov"):
        words = {
            utt: (history.get_last("text") or "").replace(unfiltered.delimiter, " ").split()
            for utt, history in histories.items()
        }
        oov = lookup_values(unfiltered.path / "oov", set().union(*words.values()))
        for utt, history in histories.items():
            if any(stage.is_output_of("tokenize_text") for stage in history.rows):
                history.unknown_words = [word for word in words[utt] if word in oov]
                history.word_count = len(words[utt])
    return {utt: each for utt, each in histories.items() if each.rows or each.dropped_in}


def iterate_words(data: DataDir, ids: Set[str]) -> Iterator[tuple[str, list[CtmWord]]]:
    """The words of each of `ids` in the directory's `ctm`, with times in its own audio."""
    for utt, rows in groupby(_scan_table(data, "ctm", ids), itemgetter(0)):
        try:
            if utt in ids:
                yield utt, [parse_ctm_line(" ".join(row)) for row in rows]
        except DataError as error:
            raise DataError(f"{data.path / 'ctm'}: {error}") from None


def is_low_confidence(word: CtmWord) -> bool:
    return (confidence := word.confidence) is not None and confidence < DOUBTFUL_CONFIDENCE


def _scan_table(data: DataDir, name: str, ids: Set[str]) -> Iterator[tuple[str, str]]:
    """The rows that mention one of `ids`, among others."""
    return scan_rows(data.path / name, ids) if ids and data.has_file(name) else iter(())


def _read_segmentation(stage: Stage, histories: dict[str, History]) -> None:
    for utt, value in _scan_table(stage, SOURCE_IDS_FILENAME, histories.keys()):
        if value != utt and utt in histories:
            histories[utt].source_ids = value.split()
        for source_id in histories.keys() & set(value.split()) - {utt}:
            histories[source_id].segment_ids.append(utt)
    for utt, exclusion in _scan_table(stage, "excluded", histories.keys()):
        if utt in histories:
            histories[utt].exclusions.append(exclusion)


def _read_stage(stage: Stage, histories: dict[str, History]) -> None:
    ids = lookup_values(stage.get_path(stage.utterance_table), histories).keys()
    tables = {name: lookup_values(stage.path / name, ids) for name in _TABLES}
    recordings = {utt: (tables["segments"].get(utt) or utt).split()[0] for utt in ids}
    entries = lookup_values(stage.path / "wav.scp", set(recordings.values()))
    tables["wav.scp"] = {utt: entries[key] for utt, key in recordings.items() if key in entries}
    flag_tables = [lookup_values(stage.path / name, ids) for name in stage.list_flag_tables()]
    for utt in ids:
        history = histories[utt]
        history.rows[stage] = {name: table[utt] for name, table in tables.items() if utt in table}
        history.flags = sort_by_severity(" ".join(t.get(utt, "") for t in flag_tables).split())
        if utt in tables["time_map"] and stage.is_output_of("trim_silence"):
            history.time_map = parse_time_map(stage, utt, tables["time_map"][utt])


def _parse_location(rows: dict[str, str]) -> AudioLocation | None:
    try:
        _, start, end, *channels = rows.get("segments", "- 0 -1").split()
        channel = rows.get("utt2channel") or next(iter(channels), None)
        return AudioLocation(
            rows["wav.scp"], float(start), float(end), int(channel) if channel else None
        )
    except KeyError, ValueError:
        return None  # No audio, or a malformed segment that a later stage dropped.
