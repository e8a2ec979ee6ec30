"""The files of SRC whose content depends on the audio's timeline: mapped, kept or omitted."""

from collections.abc import Iterator
from itertools import groupby
from operator import attrgetter

from uttprep.annotations.ctm import format_ctm_line, read_ctm
from uttprep.annotations.phrases import PHRASES_FILENAME, Phrase, format_phrases, parse_phrases
from uttprep.datadir import schema
from uttprep.datadir.directory import DataDir
from uttprep.datadir.schema import CHANNELS_FILENAME, Scope, get_spec
from uttprep.datadir.table import read_table, stream_rows, write_lines
from uttprep.errors import DataError
from uttprep.stage.output import StageOutput
from uttprep.trimming.ctm_mapping import CTM_NAMES_FILENAME, derive_ctm_names
from uttprep.trimming.options import TrimSettings
from uttprep.trimming.time_map import TimeMap


def keeps_scoring_timeline(source: DataDir) -> bool:
    """Whether converting whole recordings keeps sclite's files valid, and the audio mono."""
    has_scoring_files = source.has_file("stm") or source.has_file("reco2file_and_channel")
    if not (has_scoring_files and source.has_file("segments")):
        return False
    pairs = {(each.recording, source.channels.get(key)) for key, each in source.segments.items()}
    return len(pairs) == len(dict(pairs))


def update_derived_files(source: DataDir, output: StageOutput, settings: TrimSettings) -> None:
    is_trimmed, writes_audio = settings.mode != "none", settings.mode != "segments"
    splits_recordings = source.has_file("segments") and not settings.writes_segments
    moves_recordings = splits_recordings or (is_trimmed and writes_audio)
    ctm_names = derive_ctm_names(source)
    tables = {CTM_NAMES_FILENAME: {key: " ".join(pair) for key, pair in ctm_names.items()}}
    if not (writes_audio or source.has_file(CHANNELS_FILENAME)):
        tables[CHANNELS_FILENAME] = {key: str(index) for key, index in source.channels.items()}
    for name, rows in tables.items():
        if rows:
            output.write_table(name, {key: rows[key] for key in rows if key not in output.dropped})
    if source.has_file("ctm") and (is_trimmed or moves_recordings):
        _map_alignment(source, output)
    if source.has_file(PHRASES_FILENAME) and is_trimmed:
        output.write_table(PHRASES_FILENAME, _map_phrases(source, output))
    if splits_recordings:
        names = (name for name in source.list_files() if not get_spec(name).derives_from)
        by_recording = (name for name in names if source.get_scope(name) is Scope.RECORDING)
        output.omit_files(by_recording, "each utterance is now a separate recording")
    changed = schema.SAMPLES | (schema.TIMES if is_trimmed else schema.NONE)
    changed |= schema.FORMAT if writes_audio else schema.NONE
    changed |= schema.RECORDING if moves_recordings else schema.NONE
    output.omit_derived_files(changed, "stale for the new audio")


def _map_phrases(source: DataDir, output: StageOutput) -> Iterator[tuple[str, str]]:
    rows = source.read_table(PHRASES_FILENAME)
    for key, value in stream_rows(output.staging_directory / "time_map"):
        if key in rows:
            map_span, phrases = TimeMap.parse(value).to_trimmed, parse_phrases(rows[key])
            yield key, format_phrases(Phrase(*map_span(*each[:2]), each.offset) for each in phrases)


def _map_alignment(source: DataDir, output: StageOutput) -> None:
    """Write `ctm` on the trimmed timeline, unless it is not a CTM of these utterances."""
    time_maps = read_table(output.staging_directory / "time_map")

    def generate_lines() -> Iterator[str]:
        for key, words in groupby(read_ctm(source.get_path("ctm")), attrgetter("key")):
            if key not in output.dropped:
                time_map = TimeMap.parse(time_maps.get(key, ""))
                for word in words:
                    start, end = time_map.to_trimmed(word.start, word.end)
                    yield format_ctm_line(word._replace(start=start, end=end))

    try:
        write_lines(output.staging_directory / "ctm", generate_lines())
    except DataError:
        (output.staging_directory / "ctm").unlink()
