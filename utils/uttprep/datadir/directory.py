"""Read-only access to a data directory."""

from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from functools import cached_property
from itertools import chain
from os import PathLike
from pathlib import Path
from typing import Any

import msgspec

from uttprep.audio.extensions import AUDIO_EXTENSIONS
from uttprep.datadir.index import IdIndex, IndexedTable, UtteranceGroups, has_field_count
from uttprep.datadir.schema import (
    CHANNELS_FILENAME,
    STAGE_LOG_FILENAMES,
    TOKENIZER_FILENAME,
    TOKENIZER_FORMAT_VERSION,
    WORD_COUNT_FILENAMES,
    Scope,
    get_scope_by_name,
)
from uttprep.datadir.table import (
    Block,
    build_blocks,
    join_lines,
    read_blocks,
    read_table,
    stream_rows,
)
from uttprep.datadir.utterance import UtteranceReader, UtteranceView
from uttprep.datadir.values import Segment, parse_channel, parse_segment
from uttprep.errors import DataError, format_count, format_truncated_list
from uttprep.filesystem.versioned_json import OsString, open_versioned_json

# The first of these that exists defines the utterances of a directory.
_UTTERANCE_TABLES = ("utt2spk", "segments", "wav.scp", "text", "feats.scp", "vad.scp")
_CORE_TABLES = ("utt2spk", "segments", "wav.scp", "text", CHANNELS_FILENAME)
# Tables refer to these files by path, so they are never copied.
_REFERENCED_EXTENSIONS = {".ark", *AUDIO_EXTENSIONS}
_SCOPE_SAMPLE_LINES = 1000
_SCOPE_SAMPLE_BYTES = 1 << 20


class DataDir:
    """A Kaldi data directory. Each table is read on first use, and is sorted by key.

    Stages use the mappings of `str`. Whole-directory operations use the indexed view, which
    addresses an utterance by its index in `utterance_ids`, and accepts inconsistent tables.
    """

    def __init__(self, path: str | PathLike[str], needs: Iterable[str] = ()) -> None:
        self.path = Path(path)
        self._tables: dict[str, dict[str, str]] = {}
        self._needs = list(needs)
        self._overrides: dict[str, Path | None] = {}
        self._indexed_segments: IndexedTable | None = None
        if not self.path.is_dir():
            problem = "is not a directory" if self.path.exists() else "does not exist"
            raise DataError(f"{self.path} {problem}. Give the path of a data directory.")
        for name in self._needs:
            self.get_path(name)

    def __repr__(self) -> str:
        return f"DataDir({str(self.path)!r})"

    def __fspath__(self) -> str:
        return str(self.path)

    def has_file(self, name: str) -> bool:
        return (path := self._overrides.get(name, self.path / name)) is not None and path.is_file()

    def get_path(self, name: str) -> Path:
        """The path of a required file."""
        if not self.has_file(name):
            names = ", ".join(self.list_files()[:12]) or "no files"
            raise DataError(f"{self.path / name} is missing. The directory contains {names}.")
        return self._overrides.get(name) or self.path / name

    def list_files(self) -> list[str]:
        """The names of all files except hidden files, stage logs, audio and archives."""
        return sorted(
            entry.name
            for entry in self.path.iterdir()
            if not (entry.name.startswith(".") or entry.name in STAGE_LOG_FILENAMES)
            and entry.suffix.lower() not in _REFERENCED_EXTENSIONS
            and self.has_file(entry.name)
        )

    def override_file(self, name: str, path: Path | None) -> None:
        """Read `path` in place of the file `name`; with None, treat that file as absent."""
        self._overrides[name] = path
        self._tables.pop(name, None)
        for required_name in self._needs:
            self.get_path(required_name)

    def list_tables(self) -> dict[str, Scope]:
        """The scope of each file that is a table by its name, except utt2spk and spk2utt."""
        names = (name for name in self.list_files() if name not in ("utt2spk", "spk2utt"))
        return {name: scope for name in names if (scope := get_scope_by_name(name))}

    def check_table_names(self) -> None:
        """Ignoring `text.txt` or `Segments` would give a valid but wrong result."""
        for name in self.list_files():
            expected = normalize_table_name(name)
            if expected in _CORE_TABLES and not self.has_file(expected):
                raise DataError(
                    f"{self.path} has {name}, but no {expected}. Rename it to {expected}, or move "
                    "it elsewhere if it is not that table."
                )

    def read_table(self, name: str) -> Mapping[str, str]:
        if name not in self._tables:
            self._tables[name] = read_table(self.get_path(name))
        return self._tables[name]

    @property
    def utterance_table(self) -> str:
        """The name of the table whose keys are the utterances."""
        for name in filter(self.has_file, _UTTERANCE_TABLES):
            return name
        raise DataError(f"{self.path} is not a data directory: it has no text, wav.scp or utt2spk.")

    @property
    def utterances(self) -> Collection[str]:
        return self.read_table(self.utterance_table).keys()

    @property
    def text(self) -> Mapping[str, str]:
        return self.read_table("text")

    @property
    def wav_scp(self) -> Mapping[str, str]:
        return self.read_table("wav.scp")

    @cached_property
    def utt2spk(self) -> Mapping[str, str]:
        if self.has_file("utt2spk"):
            return self.read_table("utt2spk")
        speakers = dict(chain.from_iterable(map(Block.iter_rows, self._infer_utt2spk())))
        return {utt: speakers[utt] for utt in self.utterances}

    @cached_property
    def spk2utt(self) -> Mapping[str, list[str]]:
        utterances: dict[str, list[str]] = {}
        for utt, speaker in self.utt2spk.items():
            utterances.setdefault(speaker, []).append(utt)
        return dict(sorted(utterances.items()))

    @cached_property
    def segments(self) -> Mapping[str, Segment]:
        """Without a segments file, each recording of wav.scp is one utterance."""
        if not self.has_file("segments"):
            return {utt: Segment(utt, 0.0, -1.0) for utt in self.wav_scp}
        return self._parse_table("segments", parse_segment)

    @cached_property
    def channels(self) -> Mapping[str, int]:
        """From utt2channel or the fifth field of segments. Other utterances have no key."""
        channels: dict[str, int] = {}
        for block in read_blocks(self.get_path("segments")) if self.has_file("segments") else ():
            for fields in () if has_field_count(block.data, 4) else map(str.split, block.lines):
                if len(fields) == 5 and fields[0] in self.segments:
                    channels[fields[0]] = int(fields[4])
        if self.has_file(CHANNELS_FILENAME):
            for utt, channel in self._parse_table(CHANNELS_FILENAME, parse_channel).items():
                if channels.setdefault(utt, channel) != channel:
                    raise DataError(
                        f"{utt} has channel {channel} in {self.path / CHANNELS_FILENAME}, but "
                        f"{channels[utt]} in segments. Correct one of them."
                    )
        return channels

    def read_tokenizer_options(self) -> dict[str, Any]:
        """The options of the tokenize_text that wrote `text`; empty if there was none."""
        if not self.has_file(TOKENIZER_FILENAME):
            return {}
        path, remedy = self.get_path(TOKENIZER_FILENAME), "Run tokenize_text again, or delete it."
        with open_versioned_json(path, TOKENIZER_FORMAT_VERSION, remedy) as fields:
            for name, value in fields["options"].items():
                msgspec.convert(value, bool if name in ("stick", "tokenize") else OsString)
            return dict(fields["options"])

    @cached_property
    def delimiter(self) -> str:
        """The string that separates the tokens of `text`, as white space also does."""
        options = self.read_tokenizer_options()
        return (options.get("tokenize", True) and options.get("delimiter", "").strip()) or " "

    def iter_utterances(self) -> Iterator[UtteranceView]:
        """Each utterance, in order of id. Tables and audio are read only when they are used."""
        reader = UtteranceReader(self)
        return (UtteranceView(reader, key) for key in self.utterances)

    @cached_property
    def indexed_utt2spk(self) -> IndexedTable:
        path = self.path / "utt2spk"
        blocks = list(read_blocks(path) if path.is_file() else self._infer_utt2spk())
        ids = IdIndex(list(chain.from_iterable(block.raw_keys for block in blocks)))
        return IndexedTable(ids, blocks, path.stat().st_size if path.is_file() else -1)

    @property
    def utterance_ids(self) -> IdIndex:
        return self.indexed_utt2spk.ids

    @property
    def all_indices(self) -> range:
        """The index of every utterance, of which there must be at least one."""
        if not self.utterance_ids:
            path = self.get_path(self.utterance_table)
            raise DataError(f"{path} is empty, so there are no utterances.")
        return range(len(self.utterance_ids))

    @cached_property
    def speakers(self) -> UtteranceGroups:
        return UtteranceGroups(self.indexed_utt2spk.iter_field(1, 2))

    @cached_property
    def _recordings(self) -> UtteranceGroups | None:
        if not self.has_file("segments"):
            return None
        return UtteranceGroups(self.read_indexed_table("segments").iter_field(1, 4, 5))

    def get_groups(self, scope: Scope) -> UtteranceGroups | None:
        """None for a scope whose ids are the utterance ids."""
        if scope is Scope.UTTERANCE:
            return None
        return self.speakers if scope is Scope.SPEAKER else self._recordings

    def get_ids(self, scope: Scope) -> IdIndex:
        return groups.ids if (groups := self.get_groups(scope)) else self.utterance_ids

    def find_indices(self, scope: Scope, utterance_indices: Sequence[int]) -> Sequence[int]:
        """The indices in `get_ids(scope)` of the ids that these utterances have."""
        groups = self.get_groups(scope)
        return groups.find_groups(utterance_indices) if groups else utterance_indices

    def read_indexed_table(self, name: str, scope: Scope = Scope.UTTERANCE) -> IndexedTable:
        """The `segments` table is cached, because it also defines the recordings."""
        if name == "segments" and self._indexed_segments:
            return self._indexed_segments
        path = self.get_path(name)
        table = IndexedTable(self.get_ids(scope), read_blocks(path), path.stat().st_size)
        if name == "segments":
            self._indexed_segments = table
        return table

    def format_spk2utt(self, indices: Sequence[int]) -> Iterator[bytes]:
        """The blocks of spk2utt for the utterances at `indices`."""
        utts = self.utterance_ids.keys
        if self.speakers.is_identity:
            speakers = self.speakers.ids.keys
            return join_lines(b"%b %b\n" % (speakers[index], utts[index]) for index in indices)
        return join_lines(
            b"%b %b\n" % (speaker, b" ".join(map(utts.__getitem__, members)))
            for speaker, members in self.speakers.group_indices(indices).items()
        )

    def get_scope(self, name: str) -> Scope | None:
        """The scope of a file by its name, or else the one that has half of its first keys."""
        if (scope := get_scope_by_name(name)) or name in WORD_COUNT_FILENAMES:
            return scope
        if name == "stm" and self.has_file("reco2file_and_channel"):
            return Scope.RECORDING
        with self.get_path(name).open("rb") as file:
            sample = file.read(_SCOPE_SAMPLE_BYTES)
        lines = [] if b"\0" in sample else sample.splitlines()[:_SCOPE_SAMPLE_LINES]
        keys = [
            key for key in map(get_first_field, lines) if key and not key.startswith((";;", "#"))
        ]
        hits = {scope: sum(key.encode() in self.get_ids(scope) for key in keys) for scope in Scope}
        best = max(Scope, key=hits.__getitem__)
        return best if 2 * hits[best] >= len(keys) > 0 else None

    def _parse_table[Value](self, name: str, parse: Callable[[str], Value]) -> dict[str, Value]:
        values, errors = {}, []
        for key, value in stream_rows(self.get_path(name)):
            try:
                values[key] = parse(value)
            except ValueError as error:
                errors.append(f"{key} {value}: {error}")
        if errors:
            raise DataError(
                f"{self.path / name} has {format_count(len(errors), 'invalid line')}:\n"
                f"{format_truncated_list(errors)}\n"
                "Correct them, or run uttprep fix_data_dir to drop them."
            )
        return values

    def _infer_utt2spk(self) -> Iterator[Block]:
        """Invert spk2utt, if it exists. Every other utterance is its own speaker."""
        listed: set[bytes] = set()
        for block in read_blocks(self.path / "spk2utt") if self.has_file("spk2utt") else ():
            for speaker, *utts in map(bytes.split, block.data.splitlines()):
                listed.update(utts)
                yield from build_blocks(b"%b %b\n" % (utt, speaker) for utt in utts)
        for block in read_blocks(self.path / self.utterance_table):
            if utts := [utt for utt in block.raw_keys if utt not in listed]:
                yield Block(b"".join([b"%b %b\n" % (utt, utt) for utt in utts]), utts)


def normalize_table_name(name: str) -> str:
    """Undo the capitalization and the `.txt` suffix that Windows editors add."""
    return name.lower().removesuffix(".txt")


def get_first_field(line: bytes) -> str:
    """The key of a line in a file of unknown format, which may be binary."""
    fields = line.split(None, 1)
    return fields[0].decode("utf-8-sig", "replace") if fields else ""
