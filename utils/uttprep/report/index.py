"""The searchable index of one set, as JSON columns for the page's script."""

import os
from functools import cache
from pathlib import Path
from typing import Any
from urllib.parse import quote

import msgspec
import numpy as np

from uttprep.datadir.lookup import lookup_values
from uttprep.datadir.scp import parse_scp_entry
from uttprep.errors import UsageError
from uttprep.inspection.words import is_low_confidence, iterate_words
from uttprep.quality.columns import FloatColumn
from uttprep.quality.corrections import format_placeholder, read_applied_corrections
from uttprep.quality.id_resolver import FORMER_ID_TABLES, SOURCE_IDS_FILENAME
from uttprep.report.summary import SetSummary
from uttprep.text.language import load_language


class SetIndex:
    """Each column has a value for each of `rows`, or is null if no row has one."""

    def __init__(self, summary: SetSummary, rows: list[int]) -> None:
        self._summary, self._rows, self._stage = summary, rows, summary.columns.data
        self._ids = [summary.columns.ids[row] for row in rows]
        self._positions = np.full(len(summary.columns.ids), -1)
        self._positions[rows] = np.arange(len(rows))

    def serialize_index(self, page_directory: Path, max_dropped: int) -> dict[str, Any]:
        summary, columns = self._summary, self._summary.columns
        texts = [t and t.replace(self._stage.delimiter, " ") for t in self._read_column("text")]
        reasons = summary.drops.reasons
        unknown_words = set(self._stage.read_table("oov")) if self._stage.has_file("oov") else set()
        # Utterances that never reached this stage have only an id and a reason.
        absent_ids = sorted(
            reasons.keys() - columns.index_by_id.keys() - summary.listed_ids - summary.listed.keys()
        )
        values: dict[str, list[Any]] = {
            "id": self._ids,
            "text": texts,
            "flags": [summary.flags.get(utt) for utt in self._ids],
            "reason": [reasons.get(utt) for utt in self._ids],
            "copyOf": [summary.originals.get(utt) for utt in self._ids],
            "speaker": self._read_column("utt2spk"),
            "formerId": self._read_column(*FORMER_ID_TABLES),
            "language": self._read_languages(),
            "seconds": self._round_column(columns.seconds, 2),
            "rate": self._round_column(columns.speaking_rates, 1),
            "mismatch": self._round_column(summary.mismatches, 2),
            "shift": self._round_column(summary.shifts, 2),
            "unknown": [
                sorted(unknown_words.intersection((t or "").split())) or None for t in texts
            ]
            if unknown_words
            else [],
            **self._read_audio_links(page_directory),
            **self._read_word_times(texts),
        }
        transcripts = self._read_transcripts(values)
        return {
            "name": summary.results.name,
            "columns": {n: v for n, v in values.items() if any(x is not None for x in v)},
            "listedIds": sorted(summary.listed_ids),
            "anchors": sorted(summary.listed.items()),
            "isUnfiltered": not summary.listed_ids.issubset(reasons),
            "dropped": [(utt, reasons[utt][:300]) for utt in absent_ids[:max_dropped]],
            **transcripts,
        }

    def _read_column(self, *tables: str) -> list[str | None]:
        """The value in the last of `tables` that has one."""
        column: list[str | None] = [None] * len(self._rows)
        for table in tables:
            for indices, block in self._summary.columns.iterate_blocks(table):
                positions = self._positions[indices]
                for row in np.flatnonzero(positions >= 0).tolist():
                    column[positions[row]] = block.lines[row].partition(" ")[2]
        return column

    def _round_column(self, column: FloatColumn, decimals: int) -> list[float | None]:
        values = column[self._rows].round(decimals)
        return list(np.where(np.isfinite(values), values.astype(object), np.array(None)))

    def _read_languages(self) -> list[str | None]:
        stage = self._summary.results.find_stage("tokenize_text")
        default = stage and stage.record and stage.record.options.get("lang")
        return [_get_html_language(code or default) for code in self._read_column("utt2lang")]

    def _read_audio_links(self, page_directory: Path) -> dict[str, list[Any]]:
        """URLs relative to the page. A browser cannot play a pipe, an ark or a single channel."""
        stage, entries = self._stage, self._read_column("wav.scp")
        ranges: list[tuple[float, float] | None] = []
        if stage.has_file("segments") and stage.has_file("wav.scp"):
            segments = list(map(stage.segments.get, self._ids))
            entries = [segment and stage.wav_scp.get(segment.recording) for segment in segments]
            ranges = [segment and (segment.start, segment.end) for segment in segments]
        channels = stage.channels

        @cache
        def quote_directory(directory: str) -> str:
            relative = os.path.relpath(os.path.realpath(directory), page_directory.resolve())
            return f"./{quote(os.fsencode(relative))}/"

        def create_url(utt: str, entry: str | None) -> str | None:
            if not entry or utt in channels or parse_scp_entry(entry).path != entry:
                return None
            directory, name = os.path.split(entry)
            return quote_directory(directory) + quote(name)

        return {"url": list(map(create_url, self._ids, entries)), "range": ranges}

    def _read_word_times(self, texts: list[str | None]) -> dict[str, list[Any]]:
        """Each token's start in centiseconds, and the indices of those of low confidence."""
        positions = {utt: position for position, utt in enumerate(self._ids)}
        starts: list[msgspec.Raw | None] = [None] * len(texts)  # a fifth of the memory of lists
        low_confidence: list[list[int] | None] = [None] * len(texts)
        for utt, words in iterate_words(self._stage, positions.keys()):
            position = positions[utt]
            if len(words) == len((texts[position] or "").split()):  # else `text` was edited since
                times = [round(100 * word.start) for word in words]
                starts[position] = msgspec.Raw(msgspec.json.encode(times))
                low_confidence[position] = [
                    i for i, word in enumerate(words) if is_low_confidence(word)
                ] or None
        return {"wordStarts": starts, "lowConfidence": low_confidence}

    def _read_transcripts(self, columns: dict[str, list[Any]]) -> dict[str, Any]:
        """The tokenizer's input, which is what a correction replaces. Adds two of `columns`."""
        results, listed_ids = self._summary.results, self._summary.listed_ids
        is_segmented = results.find_stage("segment_data") is not None
        sources = self._read_column(SOURCE_IDS_FILENAME) if is_segmented else self._read_column()
        source_ids = [(value or utt).split() for utt, value in zip(self._ids, sources, strict=True)]
        # The whole transcript of a segment's source would reveal the text of a dropped segment.
        listed_sources = lookup_values(self._stage.path / SOURCE_IDS_FILENAME, listed_ids)
        withheld = listed_ids.union(self._summary.listed, *map(str.split, listed_sources.values()))
        inputs = [s for s in results.stages if not s.is_output_of("tokenize_text")]
        tokenized = results.find_stage("tokenize_text")
        corrections = read_applied_corrections(tokenized.path) if tokenized else {}
        needed = {utt for ids in source_ids for utt in ids} - withheld
        transcripts = lookup_values(inputs[-1].path / "text", needed) if inputs else {}
        uncorrected = {utt: transcripts.get(utt, "") for utt in corrections.keys() & needed}
        transcripts |= {utt: corrections[utt] for utt in uncorrected}

        originals = self._read_column("text.original")
        for position, utt in enumerate(self._ids):
            if utt in transcripts and originals[position] in (None, transcripts[utt]):
                originals[position] = transcripts.pop(utt)
        columns["original"] = originals
        columns["readings"] = self._read_column("utt2readings")
        columns["sources"] = [
            ids if ids != [u] else None for u, ids in zip(self._ids, source_ids, strict=True)
        ]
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
