"""Convert the rows of a table to utterances."""

import logging
import os
import sys
import unicodedata
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from operator import attrgetter
from pathlib import Path
from typing import Any

from uttprep.errors import DataError
from uttprep.importers.corpus import Corpus, ImportPlan, SkippedUtterance, Utterance
from uttprep.importers.files import CorpusSource, get_audio_stem, is_audio, make_absolute
from uttprep.importers.formats import delimited, json_records
from uttprep.importers.options import ImportOptions
from uttprep.importers.registry import TableFormat, find_format
from uttprep.importers.table.columns import CHANNEL, NULL_CELL, Table, UnformattedCell, find_columns
from uttprep.importers.table.locate import AudioLocator
from uttprep.importers.table.times import SpanParser
from uttprep.importers.transcripts import normalize_whitespace

log = logging.getLogger(__name__)  # Its own logger, so that deduplicate_log can filter it.

UNSUPPORTED_TABLE_EXTENSIONS = (".numbers", ".arrow")
_NON_TABLES = {
    UNSUPPORTED_TABLE_EXTENSIONS: "this table format is not supported. Save it as CSV or Parquet",
    (".gz", ".tgz", ".bz2", ".xz", ".zip", ".tar"): "an archive. Unpack it first",
    (".scp", "utt2spk"): "one table of a data directory. Give the directory as SRC",
}
_HEADER_REMEDY = "If this row is a header, give its names to --audio-column and --text-column"
_LABEL_ROLES = ("speaker", "language", "gender")
_CHANNEL_NAMES = {"a": 0, "b": 1, "l": 0, "r": 1, "left": 0, "right": 1}


def plan_import(source: CorpusSource, options: ImportOptions) -> ImportPlan:
    return TableImporter(source.path, source.root, options).plan_import()


def open_table(path: str, options: ImportOptions) -> Table:
    if not os.path.isfile(path):
        raise DataError("not a regular file. Give the path of a table")
    table_format = find_format(TableFormat, path)
    for extensions, remedy in () if table_format else _NON_TABLES.items():
        if path.lower().endswith(extensions):
            raise DataError(remedy)
    if table_format and table_format not in (delimited.FORMAT, json_records.FORMAT):
        return table_format.read_table(path, options)
    is_json = table_format is json_records.FORMAT or json_records.is_json(path, options.encoding)
    table_format = json_records.FORMAT if is_json and not options.separator else delimited.FORMAT
    return table_format.read_table(path, options)


class TableImporter:
    """Imports `table`, by default read from `path`. `root` is `path`'s parent or an ancestor."""

    def __init__(
        self, path: str, root: str, options: ImportOptions, table: Table | None = None
    ) -> None:
        self._path, self._overrides = path, options.column_overrides
        with self._prefix_errors():
            self._table = table or open_table(path, options)
            if not any(self._table.read_rows()):
                raise DataError("the table has no rows")
            self._columns = find_columns(self._table, self._overrides)
        self._sample = self._table.read_sample()
        cells = dict.fromkeys(row[self._columns["audio"]].strip(NULL_CELL) for row in self._sample)
        directory = os.path.dirname(make_absolute(path))
        self._locator = AudioLocator(directory, root, options.audio_dir, list(filter(None, cells)))

    def has_any_role(self, *roles: str) -> bool:
        """Whether it has a column of one of `roles`, and names audio that exists."""
        return bool(self._columns.keys() & roles) and any(map(self._find_audio, self._sample))

    def plan_import(self) -> ImportPlan:
        """Only the table says which audio to watch, so it is read even if DST is up to date."""
        names, columns = self._table.names, self._columns
        unused = [index for index in range(len(names)) if index not in columns.values()]
        with self._prefix_errors():
            spans = SpanParser(self._table, columns, self._sample, self._find_audio)
            if not spans.notes and not {"start", "end"} & (self._overrides.keys() - columns.keys()):
                spans.check_unused_columns(unused)
        corpus = self._read_utterances(spans)

        def finish_corpus(_: Path) -> Corpus:
            titles = [repr(name) for name in names]
            if not self._table.header_line:
                titles = [f"column {number}" for number in range(1, len(names) + 1)]
            roles = ", ".join(f"{role} from {titles[index]}" for role, index in columns.items())
            ignored = ", ".join(names[index] for index in unused if names[index])
            notes = [f"ignored columns: {ignored}"] if ignored else []
            log.info("; ".join([f"read {roles}", *notes, *spans.notes]))
            spans.remove_whole_spans(corpus.utterances, names[columns["audio"]] == "audio_filepath")
            for role in filter(columns.__contains__, _LABEL_ROLES):
                _unify_labels(corpus.utterances, role)
            return corpus

        watched = [make_absolute(self._path), *(utterance.audio for utterance in corpus.utterances)]
        return ImportPlan(watched, finish_corpus)

    @contextmanager
    def _prefix_errors(self) -> Iterator[None]:
        try:
            yield
        except DataError as error:
            prefix = "" if self._path in str(error) else f"{self._path}: "
            raise DataError(f"{prefix}{error}.") from None

    def _find_audio(self, cells: list[str]) -> str | None:
        try:
            cell = cells[self._columns["audio"]].strip(NULL_CELL)
            return self._locator.find_audio(cell) if cell else None
        except DataError:
            return None

    def _read_utterances(self, spans: SpanParser) -> Corpus:
        table, columns = self._table, self._columns
        directory, file = os.path.split(make_absolute(self._path))
        audio_index, text_index = columns["audio"], columns.get("text")
        id_index = columns.get("id") if columns.get("id") != audio_index else None
        channel_index, has_spans = columns.get("channel"), bool({"start", "duration"} & {*columns})
        label_indices = [columns.get(role) for role in _LABEL_ROLES]
        corpus = Corpus(directory, names_are_ids=id_index is not None)
        corpus.keeps_valid_ids = table.is_manifest
        for number, cells, row_error, part in table.read_rows():
            location = f"{part or file} {table.row_unit} {number}"
            if row_error:
                cause = f"{location}: {row_error}"
                corpus.errors.append(SkippedUtterance(f"line{number}", "", cause))
                continue
            speaker, language, gender = [
                "" if index is None else sys.intern(cells[index].strip(NULL_CELL))
                for index in label_indices
            ]
            name = "" if id_index is None else cells[id_index].strip(NULL_CELL)
            text = None if text_index is None else cells[text_index]
            cell, audio, channel = cells[audio_index].strip(NULL_CELL), "", None
            try:
                if not cell:
                    raise DataError(f"{table.names[audio_index]!r} is empty")
                audio = self._locator.find_audio(cell)
                if text == NULL_CELL:
                    raise DataError(f"{table.names[columns['text']]!r} is missing or null")
                if isinstance(text, UnformattedCell):
                    raise DataError(
                        f"the transcript is stored as the value {text}, which the cell may show in "
                        "another form. Enter it as text, or save the sheet as CSV"
                    )
                span = spans.parse_span(cells, audio) if has_spans else None
                if channel_index is not None:
                    channel = _parse_channel(cells[channel_index].strip(NULL_CELL))
            except DataError as error:
                # Above the header, a row without audio is a title.
                if number >= table.header_line or audio or is_audio(cell):
                    name = name or get_audio_stem(cell) or f"line{number}"
                    cause = f"{location}: {error}"
                    if not (table.header_line or audio or corpus.utterances or corpus.errors):
                        cause += f". {_HEADER_REMEDY}"
                    corpus.errors.append(SkippedUtterance(name, speaker, cause))
                continue
            name = name or get_audio_stem(audio)
            corpus.utterances.append(
                Utterance(name, audio, text, location, speaker, span, language, gender, channel)
            )
        return corpus


def _parse_channel(cell: str) -> int | None:
    if not cell:
        return None
    if not (match := CHANNEL.fullmatch(cell.lower())):
        raise DataError(f"channel {cell[:40]!r} is not a number, A, B, left or right")
    return int(match[1]) if match[1] else _CHANNEL_NAMES[match[2]]


def _unify_labels(utterances: list[Utterance], role: str) -> None:
    """Use the most frequent spelling of each value of the field `role`: `Anna` for `ANNA.`."""
    get_label = attrgetter(role)
    counts = Counter(map(get_label, utterances))
    spellings: dict[str, str] = {}
    changes: dict[str, Any] = {}
    labels = sorted(counts, key=lambda s: (-counts[s], len(s), not s.isascii(), s.isupper(), s))
    for label in labels:
        spelling = unicodedata.normalize("NFC", normalize_whitespace(label))
        key = unicodedata.normalize("NFKC", spelling).casefold().removesuffix(".")
        if spellings.setdefault(key, spelling) != label:
            changes[label] = spellings[key]
    if changes:
        for index, utterance in enumerate(utterances):
            if (label := get_label(utterance)) in changes:
                utterances[index] = utterance._replace(**{role: changes[label]})
        examples = [f"{label!r} as {new!r}" for label, new in changes.items()][:5]
        log.info(f"read the {role} {', '.join(examples)}{', ...' if len(changes) > 5 else ''}")
