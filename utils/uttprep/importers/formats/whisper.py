"""The JSON and TSV of Whisper, whisper.cpp, WhisperX and whisper-timestamped."""

import math
import os
import re
from collections.abc import Iterator

import msgspec

from uttprep.annotations.cues import Cue
from uttprep.audio.extensions import AUDIO_EXTENSIONS
from uttprep.errors import DataError
from uttprep.importers.corpus import Passage
from uttprep.importers.cues import convert_cues
from uttprep.importers.formats import delimited
from uttprep.importers.options import ImportOptions
from uttprep.importers.registry import TranscriptFormat
from uttprep.importers.table.columns import get_role
from uttprep.importers.transcripts import read_corpus_text

_SEGMENT_LIST = re.compile(rb'"(?:segments|transcription)"\s*:\s*\[\s*[{\]]')
_AUDIO_VALUE = re.compile(
    rf'"(?!text|word)\w+"\s*:\s*"[^"]*(?:{"|".join(map(re.escape, AUDIO_EXTENSIONS))})"'.encode()
)
# In JSON, the whole text precedes the segments.
_JSON_HEAD_BYTES, _TABLE_HEAD_BYTES = 1 << 22, 1 << 12
# No speech is this fast, so times that would make it so are in seconds.
_MAX_CHARACTERS_PER_MILLISECOND = 0.2


class _Offsets(msgspec.Struct):
    start: float = msgspec.field(name="from")
    end: float = msgspec.field(name="to")


class _Segment(msgspec.Struct):
    text: str
    start: float | None = None
    end: float | None = None
    offsets: _Offsets | None = None
    """In milliseconds; whisper.cpp writes these instead of `start` and `end`."""
    speaker: str | int | None = None


class _Settings(msgspec.Struct):
    language: str | None = None
    translate: bool = False


class _Output(msgspec.Struct):
    segments: list[_Segment] = []
    transcription: list[_Segment] = []
    language: str | None = None
    task: str | None = None
    params: _Settings = msgspec.field(default_factory=_Settings)
    result: _Settings = msgspec.field(default_factory=_Settings)
    word_segments: msgspec.Raw = msgspec.Raw()


def is_whisper_output(path: str) -> bool:
    """Other files with these extensions are metadata, or tables that name their audio."""
    if not os.path.isfile(path):
        return False
    is_json = path.lower().endswith(".json")
    with open(path, "rb") as file:
        content = file.read(_JSON_HEAD_BYTES if is_json else _TABLE_HEAD_BYTES).replace(b"\0", b"")
    if not is_json:
        return any(map(_is_header, content.decode("ascii", "ignore").lower().splitlines()))
    if not (match := _SEGMENT_LIST.search(content)) or _AUDIO_VALUE.search(content):
        return False
    return b'"text"' in content or match[0].endswith(b"]")


def _is_header(line: str) -> bool:
    names = {name.strip('" ') for name in re.split(r"[\t,;|]", line)}
    required = {"start", "end", "text"}
    return required <= names and not any(get_role(n, {}) for n in names - required - {"speaker"})


def read_passages(path: str, options: ImportOptions) -> list[Passage]:
    from uttprep.annotations.captions import extract_speech

    read_cues = _read_json if path.lower().endswith(".json") else _read_table
    cues = []
    for cue in read_cues(path, options):
        if not (0 <= cue.start < math.inf and 0 <= cue.end < math.inf):
            raise DataError(
                f"{cue.location}: it starts at {cue.start:g} s and ends at {cue.end:g} s"
            )
        # The decoder can emit timestamps out of order; the segment then has no duration.
        cues.append(cue._replace(end=max(cue.start, cue.end), text=cue.text.strip()))
    return convert_cues(extract_speech(cues, "all", may_roll=False))


def _read_json(path: str, options: ImportOptions) -> Iterator[Cue]:
    # Python writes NaN for a missing score, which is not JSON.
    content = re.sub(
        r'(?<=": )(?:NaN|-?Infinity)\b', "null", read_corpus_text(path, options.encoding)
    )
    try:
        output = msgspec.json.decode(content, type=_Output, strict=False)
    except (msgspec.DecodeError, RecursionError) as error:
        raise DataError(f"invalid Whisper JSON: {error}") from None
    if output.params.translate or output.task == "translate":
        raise DataError("the file is a translation, not a transcript. Transcribe the audio again")
    language = output.language or output.result.language or ""
    # WhisperX, which writes `word_segments`, may name its default aligner's language instead.
    if not re.fullmatch("[a-z]{2,3}", language) or len(output.word_segments):
        language = ""
    for number, segment in enumerate(output.segments or output.transcription, 1):
        start, end, location = segment.start, segment.end, f"segment {number}"
        if segment.offsets:
            start, end = segment.offsets.start / 1000, segment.offsets.end / 1000
        if start is None or end is None:
            raise DataError(f"{location}: expected the times `start` and `end`")
        speaker = "" if segment.speaker in (None, "?") else str(segment.speaker)
        yield Cue(start, end, segment.text, speaker, location, language=language)


def _read_table(path: str, options: ImportOptions) -> Iterator[Cue]:
    table, cues = delimited.read_table(path, options), []
    for row in table.read_rows():
        if row.number < table.header_line:
            continue
        cells = dict(zip(map(str.lower, table.names), row.cells, strict=False))
        location = f"line {row.number}"
        try:
            start, end = (
                float("".join(cells[name].split()).replace(",", ".")) for name in ("start", "end")
            )
            cues.append(Cue(start, end, cells["text"], cells.get("speaker", ""), location))
        except KeyError, ValueError:
            raise DataError(f"{location}: expected START END TEXT, not {row.cells[:3]}") from None
        if row.error:
            raise DataError(f"{location}: {row.error}")
    duration = sum(abs(cue.end - cue.start) for cue in cues)
    is_in_seconds = any(cue.start % 1 or cue.end % 1 for cue in cues) or (
        sum(len(cue.text) for cue in cues) > _MAX_CHARACTERS_PER_MILLISECOND * duration
    )
    unit = 1 if is_in_seconds else 1000
    return (cue._replace(start=cue.start / unit, end=cue.end / unit) for cue in cues)


FORMAT = TranscriptFormat(
    (".words.json", ".json", ".tsv", ".csv"),
    read_passages,
    has_approximate_times=True,
    matches_content=is_whisper_output,
)
