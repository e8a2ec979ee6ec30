"""The searchable index of one set, as JSON columns for the page's script."""

import os
from collections.abc import Iterator, Sequence
from functools import cache
from itertools import batched, chain
from pathlib import Path
from typing import Any
from urllib.parse import quote

import msgspec
import numpy as np

from uttprep.datadir.lookup import lookup_values
from uttprep.datadir.scp import parse_scp_entry
from uttprep.errors import UsageError
from uttprep.inspection.history import is_low_confidence, iterate_words
from uttprep.quality.corrections import format_placeholder, read_applied_corrections
from uttprep.quality.id_resolver import FORMER_ID_TABLES, SOURCE_IDS_FILENAME
from uttprep.report.summary import SetSummary
from uttprep.text.language import load_language

# Few rows, so that the versions of a transcript are within zlib's 32 KB window of each other.
_BLOCK_ROW_COUNT = 50


class SetIndex:
    """A column has a value for each id in sorted order, which compresses best."""

    def __init__(self, summary: SetSummary, ranks: dict[str, int]) -> None:
        self._summary, self._stage, self._ids = summary, summary.columns.data, sorted(ranks)
        self._rows = np.array([summary.columns.index_by_id[utt] for utt in self._ids], np.intp)
        self._positions = np.full(len(summary.columns.ids), -1)
        self._positions[self._rows] = np.arange(len(ranks))
        self._columns: dict[str, list[bytes]] = {}
        self._add_column("id", self._ids)
        for name, table in ("rank", ranks), ("flags", summary.flags), ("reason", summary.reasons):
            self._add_column(name, [table.get(utt) for utt in self._ids])

    def serialize_index(self, page_directory: Path, max_dropped: int) -> dict[str, Any]:
        summary, columns, reasons = self._summary, self._summary.columns, self._summary.reasons
        self._add_column("copyOf", [summary.originals.get(utt) for utt in self._ids])
        self._add_column("speaker", self._read_column("utt2spk"))
        self._add_column("formerId", self._read_column(*FORMER_ID_TABLES))
        self._add_column("readings", self._read_column("utt2readings"))
        stage = summary.results.find_stage("tokenize_text")
        default_language = stage and stage.record and stage.record.options.get("lang")
        codes = self._read_column("utt2lang")
        self._add_column("language", [_get_html_language(c or default_language) for c in codes])
        for name, numbers, decimals in [
            ("seconds", columns.seconds, 2),
            ("rate", columns.speaking_rates, 1),
            ("mismatch", summary.mismatches, 2),
            ("shift", summary.shifts, 2),
        ]:
            if np.isfinite(numbers).any():  # msgspec encodes the other values as null.
                self._add_column(name, numbers[self._rows].round(decimals).tolist())
        self._add_audio_links(page_directory)
        self._add_words()
        # Utterances that never reached this stage have only an id and a reason.
        absent_ids = set(reasons).difference(
            columns.index_by_id, summary.listed_ids, summary.listed
        )
        return self._read_transcripts() | {
            "name": summary.results.name,
            "columns": {name: list(map(len, blocks)) for name, blocks in self._columns.items()},
            "listedIds": sorted(summary.listed_ids),
            "anchors": sorted(summary.listed.items()),
            "isUnfiltered": not summary.listed_ids.issubset(reasons),
            "dropped": [(utt, reasons[utt][:300]) for utt in sorted(absent_ids)[:max_dropped]],
        }

    def iterate_blocks(self) -> Iterator[bytes]:
        """Each column's first block, then each one's second, ... Call `serialize_index` first."""
        return chain.from_iterable(zip(*self._columns.values(), strict=True))

    def _add_column(self, name: str, values: Sequence[object]) -> None:
        """It is encoded at once, to save memory, and omitted if no row has a value."""
        if values.count(None) < len(values):
            blocks = batched(values, _BLOCK_ROW_COUNT, strict=False)
            self._columns[name] = list(map(msgspec.json.encode, blocks))

    def _read_column(self, *tables: str) -> list[str | None]:
        """The value in the last of `tables` that has one."""
        column: list[str | None] = [None] * len(self._rows)
        for table in tables:
            for indices, block in self._summary.columns.iterate_blocks(table):
                positions = self._positions[indices]
                for row in np.flatnonzero(positions >= 0).tolist():
                    column[positions[row]] = block.lines[row].partition(" ")[2]
        return column

    def _add_audio_links(self, page_directory: Path) -> None:
        """URLs relative to the page. A browser cannot play a pipe, an ark or a single channel."""
        stage, entries = self._stage, self._read_column("wav.scp")
        if stage.has_file("segments") and stage.has_file("wav.scp"):
            segments = list(map(stage.segments.get, self._ids))
            entries = [segment and stage.wav_scp.get(segment.recording) for segment in segments]
            self._add_column("range", [each and (each.start, each.end) for each in segments])

        @cache
        def quote_directory(directory: str) -> str:
            relative = os.path.relpath(os.path.realpath(directory), page_directory.resolve())
            return f"./{quote(os.fsencode(relative))}/"

        def create_url(utt: str, entry: str | None) -> str | None:
            if not entry or utt in stage.channels or parse_scp_entry(entry).path != entry:
                return None
            directory, name = os.path.split(entry)
            return quote_directory(directory) + quote(name)

        self._add_column("url", list(map(create_url, self._ids, entries)))

    def _add_words(self) -> None:
        """The tokens, the unknown ones, each start in centiseconds, and those of low confidence."""
        stage = self._stage
        texts = [text and text.replace(stage.delimiter, " ") for text in self._read_column("text")]
        self._add_column("text", texts)
        if oov := set(stage.read_table("oov") if stage.has_file("oov") else ()):
            unknown = [sorted(oov.intersection((text or "").split())) or None for text in texts]
            self._add_column("unknown", unknown)
        positions = {utt: position for position, utt in enumerate(self._ids)}
        starts: list[msgspec.Raw | None] = [None] * len(texts)  # a fifth of the memory of lists
        low_confidence: list[list[int] | None] = [None] * len(texts)
        for utt, words in iterate_words(stage, positions.keys()):
            position = positions[utt]
            if len(words) == len((texts[position] or "").split()):  # else `text` was edited since
                times = [round(100 * word.start) for word in words]
                starts[position] = msgspec.Raw(msgspec.json.encode(times))
                indices = [index for index, word in enumerate(words) if is_low_confidence(word)]
                low_confidence[position] = indices or None
        self._add_column("wordStarts", starts)
        self._add_column("lowConfidence", low_confidence)

    def _read_transcripts(self) -> dict[str, Any]:
        """The tokenizer's input, which is what a correction replaces. Adds three columns."""
        results, listed_ids = self._summary.results, self._summary.listed_ids
        is_segmented = results.find_stage("segment_data") is not None
        sources = self._read_column(SOURCE_IDS_FILENAME) if is_segmented else self._read_column()
        pairs = list(zip(self._ids, sources, strict=True))
        self._add_column("sources", [v.split() if v and v != utt else None for utt, v in pairs])
        # The whole transcript of a segment's source would reveal the text of a dropped segment.
        listed_sources = lookup_values(self._stage.path / SOURCE_IDS_FILENAME, listed_ids)
        withheld = listed_ids.union(self._summary.listed, *map(str.split, listed_sources.values()))
        inputs = [s for s in results.stages if not s.is_output_of("tokenize_text")]
        tokenized = results.find_stage("tokenize_text")
        corrections = read_applied_corrections(tokenized.path) if tokenized else {}
        needed = {each for utt, value in pairs for each in (value or utt).split()} - withheld
        transcripts = lookup_values(inputs[-1].path / "text", needed) if inputs else {}
        uncorrected = {utt: transcripts.get(utt, "") for utt in corrections.keys() & needed}
        transcripts |= {utt: corrections[utt] for utt in uncorrected}

        own_texts = [None if v and v != utt else transcripts.pop(utt, None) for utt, v in pairs]
        versions = list(zip(self._read_column("text.original"), own_texts, strict=True))
        self._add_column("original", [own if text is None else text for text, own in versions])
        self._add_column("transcript", [None if t in (None, own) else own for t, own in versions])
        return {
            "transcripts": sorted(transcripts.items()),
            "uncorrected": sorted(uncorrected.items()),
            "corrections": [
                (utt, format_placeholder(text) if utt in withheld else text)
                for utt, text in corrections.items()
            ],
        }


@cache
def _get_html_language(code: str | None) -> str | None:
    """A browser needs it to choose the regional glyphs of Han characters."""
    try:
        language = load_language(code or "und")
    except UsageError:
        return None
    return (language.locale or language.code).replace("_", "-")
