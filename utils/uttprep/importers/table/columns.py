"""Tables, and the role of each column, inferred from its name."""

import re
import unicodedata
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import lru_cache
from itertools import islice
from typing import NamedTuple

from uttprep.errors import DataError
from uttprep.importers.files import is_audio

# The known column names of each role. Names before a `/` take precedence over those after it.
_KNOWN_NAMES = {
    "audio": "audio_filepath audio_path audio_file audio_filename wav_filename wav_path wav_file "
    "/ path filepath / file filename / audio wav clip sound / recording url",
    "text": "text transcript transcription sentence / txt / raw_text raw_transcription "
    "original_text text_original transcript_text transcription_text sentence_text "
    "/ normalized_text text_normalized normalized_transcription "
    "/ wrd trans prompt orthography / words utterance",
    "speaker": "speaker_id spk_id client_id / speaker spk speaker_name / talker reader participant",
    "id": "utt_id utterance_id uttid / id / utt key segment_id / audio_id file_id clip_id",
    "language": "language lang source_lang / locale language_code lang_id language_id",
    "gender": "gender sex speaker_gender",
    "start": "start starttime tstart begin begintime beg xmin tmin / offset onset",
    "end": "end endtime tend stop stoptime finish xmax tmax",
    "duration": "duration dur",
    "channel": "channel chan channel_id channel_index channel_number audio_channel",
}
NO_COLUMN = "none"
CHANNEL = re.compile(r"(?:ch(?:an(?:nel)?)?[ _-]?)?(?:([0-9]{1,3})(?:\.0)?|(a|b|l|r|left|right))")
NULL_CELL = "\0"
"""The cell of a key that a row lacks, or whose value is null."""
MAX_COLUMNS = 1000
_SAMPLE_ROWS = 1000
_BRACKETED = re.compile(r"\([^()]*\)|\[[^\[\]]*\]")
_TIME_UNITS = {
    **dict.fromkeys(["s", "sec", "secs", "seconds"], "s"),
    **dict.fromkeys(["ms", "msec", "milliseconds"], "ms"),
    **dict.fromkeys(["min", "minutes"], "min"),
    **dict.fromkeys(["sample", "samples"], "samples"),
}
# Words that may accompany the name of a time column, as in t_start and segmentEndTime.
_TIME_QUALIFIERS = {"t", "ts", "time", "timestamp", "seg", "segment", "utt", "wav", "audio", "at"}
_TIME_ROLES = ("start", "end", "duration")


class UnformattedCell(str):
    """The stored value of a spreadsheet's cell, which may be shown otherwise: 0.5 as 50%."""


class Row(NamedTuple):
    number: int
    cells: list[str]
    error: str = ""
    part: str = ""
    """The sheet or the shard, for error messages."""


class Table(NamedTuple):
    names: list[str]
    """Without a header, the columns are named 1, 2, ..."""
    read_rows: Callable[[], Iterator[Row]]
    """Each call starts again at the first row, so a table need not fit in memory."""
    header_line: int = 1
    """0 if there is no header."""
    row_unit: str = "line"
    """What `Row.number` counts."""
    is_manifest: bool = False
    """Whether a toolkit wrote it, so that its ids should be kept."""

    def read_cells(self) -> Iterator[list[str]]:
        return (row.cells for row in self.read_rows() if not row.error)

    def read_sample(self) -> list[list[str]]:
        return list(islice(self.read_cells(), _SAMPLE_ROWS))


def _make_key(name: str) -> str:
    return re.sub(r"[\W_]+", "", unicodedata.normalize("NFKC", name).casefold())


_ROLES_BY_NAME = {
    _make_key(name): (role, rank)
    for role, names in _KNOWN_NAMES.items()
    for rank, synonyms in enumerate(names.split("/"))
    for name in synonyms.split()
}


def split_name(name: str) -> list[str]:
    """The lower-case words of a column name in snake case, camel case or plain text."""
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", unicodedata.normalize("NFKC", name[:100]))
    return re.findall(r"[^\W_]+", spaced.casefold())


@lru_cache(maxsize=1024)
def _look_up_name(name: str) -> tuple[str, int]:
    """The role of a column name, or "", and its rank among that role's names."""
    for spelling in name[:100], _BRACKETED.sub("", name[:100]):
        if known := _ROLES_BY_NAME.get(_make_key(spelling)):
            return known
    words = split_name(name)
    if words[1:] and words[-1] in _TIME_UNITS:
        words.pop()
    role, rank = _ROLES_BY_NAME.get("".join(w for w in words if w not in _TIME_QUALIFIERS), ("", 0))
    return (role, rank + 1) if role in _TIME_ROLES else ("", 0)


def get_time_unit(name: str) -> str:
    """The unit that a column name ends with: s, ms, min, samples, or "" if there is none."""
    return _TIME_UNITS.get("".join(split_name(name)[-1:]), "")


def get_role(name: str, overrides: Mapping[str, str]) -> str:
    roles = (role for role, given in overrides.items() if _make_key(given) == _make_key(name) != "")
    return next(roles, "") or _look_up_name(name)[0]


def find_columns(table: Table, overrides: Mapping[str, str]) -> dict[str, int]:
    """The column index of each role in `table`. `overrides` has the --ROLE-column options."""
    columns = {
        role: _find_named_column(table.names, role, name)
        for role, name in overrides.items()
        if name.lower() != NO_COLUMN
    }
    # The id column may also name the audio.
    assigned = {index for role, index in columns.items() if role != "id"}
    available = [index for index in range(len(table.names)) if index not in assigned]
    if "audio" not in columns:
        columns["audio"] = _find_audio_column(table, available, columns.get("id"))
    for role in _KNOWN_NAMES:
        if role in columns or role in overrides:
            continue
        candidates = _find_known_columns(table.names, available, role)
        # Pair start with stop, and begin_time with end_time.
        if role == "end" and "start" in columns:
            candidates = [n for n in candidates if n == columns["start"] + 1] or candidates
        if candidates:
            columns[role] = _select_column(table, role, candidates)
    if "text" not in columns and "text" not in overrides:
        columns |= _find_unnamed_text_column(table, set(columns.values()))
    if "end" in columns and "start" not in columns and "start" not in overrides:
        remedy = format_remedy(table.names, "start")
        raise DataError(f"there is an end column but no start. {remedy}")
    # A column named `channel` may also list broadcasters or recording conditions.
    if "channel" in columns and "channel" not in overrides:
        labels = (cells[columns["channel"]].lower() for cells in table.read_cells())
        if not any(map(CHANNEL.fullmatch, labels)):
            del columns["channel"]
    return columns


def _find_named_column(names: Sequence[str], role: str, query: str) -> int:
    matches = [n for n, name in enumerate(names) if name == query]
    matches = matches or [n for n, name in enumerate(names) if _make_key(name) == _make_key(query)]
    if not matches and query in map(str, range(1, len(names) + 1)):
        return int(query) - 1
    if len(matches) != 1:
        count = len(matches) or "no"
        raise DataError(f"{count} columns are named {query!r}. {format_remedy(names, role)}")
    return matches[0]


def _find_known_columns(names: Sequence[str], indices: Sequence[int], role: str) -> list[int]:
    ranks = {index: _look_up_name(names[index]) for index in indices}
    best = min((rank for rank in ranks.values() if rank[0] == role), default=None)
    return [index for index, rank in ranks.items() if rank == best]


def _select_column(table: Table, role: str, candidates: Sequence[int]) -> int:
    """Several candidates of equal rank are accepted only if their cells are equal."""
    first, *others = candidates
    for other in others:
        if any(cells[first] != cells[other] for cells in table.read_cells()):
            pair = f"{table.names[first]!r} and {table.names[other]!r}"
            raise DataError(f"both {pair} could be the {role}. {format_remedy(table.names, role)}")
    return first


def _find_audio_column(table: Table, available: Sequence[int], id_column: int | None) -> int:
    """A column of audio paths with any name, else one with a known name, else the id column."""
    sample = table.read_sample()[:100]
    paths = [n for n in available if 2 * sum(is_audio(cells[n]) for cells in sample) > len(sample)]
    candidates = (
        _find_known_columns(table.names, paths, "audio")
        or paths
        or _find_known_columns(table.names, available, "audio")
        or ([] if id_column is None else [id_column])
        or _find_known_columns(table.names, available, "id")
        or ([] if table.header_line else available[:1])
    )
    if not candidates:
        raise DataError(f"no column names the audio. {format_remedy(table.names, 'audio')}")
    return _select_column(table, "audio", candidates)


def _find_unnamed_text_column(table: Table, assigned: set[int]) -> dict[str, int]:
    # export_data writes `flags` for untranscribed audio too.
    unassigned = [n for n, name in enumerate(table.names) if n not in assigned and name != "flags"]
    if not (rest := [n for n in unassigned if any(cells[n] for cells in table.read_cells())]):
        return {}
    # LJSpeech has two text columns: as printed, then normalized.
    repeats = (cells[rest[0]] == cells[rest[-1]] != "" for cells in table.read_cells())
    if not table.header_line and len(rest) <= 2 and any(repeats):
        return {"text": rest[-1]}
    raise DataError(
        f"no column has a known name for the transcript. {format_remedy(table.names, 'text')}. "
        f"If there is no transcript, give --text-column {NO_COLUMN}"
    )


def format_remedy(names: Sequence[str], role: str) -> str:
    listed = ", ".join(f"{name[:40]!r}" for name in names[:30])
    return f"Give --{role}-column the name or number of one of the columns: {listed}"
