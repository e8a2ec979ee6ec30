"""The part of align_text that rewrites `text` with the reading of each number that was spoken."""

import logging
from collections.abc import Callable, Iterable
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, Any

from uttprep.alignment.token_boundaries import split_tokens
from uttprep.datadir.directory import DataDir
from uttprep.datadir.schema import TOKENIZER_FILENAME, TOKENS, WORD_COUNT_FILENAMES
from uttprep.datadir.table import stream_rows
from uttprep.datadir.word_counts import has_word_counts, write_word_counts
from uttprep.errors import DataError, UsageError, format_count
from uttprep.jobs.task import Result
from uttprep.stage.output import StageOutput
from uttprep.text.options import TokenizerCache
from uttprep.workers.transcript_rows import TranscriptRows

if TYPE_CHECKING:
    from uttprep.alignment.model import FrameScores
    from uttprep.alignment.pronunciation import PronouncedWord
    from uttprep.alignment.readings import StoredScores
    from uttprep.alignment.transcripts import TranscriptAligner
    from uttprep.text.candidates import NumberSpan

log = logging.getLogger(__name__)

READINGS_FILENAME = "utt2readings"


def read_tokenizer_settings(source: DataDir) -> dict[str, Any] | None:
    """The options that tokenized `source`, or None if readings cannot be chosen."""
    if not (source.has_file(TOKENIZER_FILENAME) and source.has_file("text.original")):
        return None
    settings = source.read_tokenizer_options()
    for name in "vocab", "replacements", "keep_tokens", "punctuation":
        path = Path(settings.get(name, ""))
        if path.is_absolute() and not path.is_file():
            log.warning(f"readings are not chosen, as {path}, which tokenized the text, is missing")
            return None
    return settings if settings.get("tokenize", True) else None


def find_ids_with_numbers(source: DataDir) -> set[str]:
    from uttprep.text.spoken.numerals import has_numerals

    rows = stream_rows(source.get_path("text.original")) if source.has_file("text.original") else ()
    return {key for key, line in rows if has_numerals(line)}


class ReadingChooser:
    def __init__(
        self,
        settings: dict[str, Any] | None,
        delimiter: str,
        aligner: TranscriptAligner,
        read_words: Callable[[TranscriptRows], list[PronouncedWord]],
    ) -> None:
        from uttprep.text.candidates import CandidateFinder

        self._tokenizers = settings and TokenizerCache(settings)
        self._get_finder = cache(CandidateFinder)
        self._delimiter, self._aligner, self._read_words = delimiter, aligner, read_words

    def _find_spans(self, rows: TranscriptRows) -> list[list[NumberSpan]]:
        """The numbers of `text`, then those of text.faked; empty if there is nothing to choose."""
        # An edit of `text` replaces the line's text.original, and removes its flags.
        is_edited = rows.original == rows.text and not rows.flags
        if is_edited or not (self._tokenizers and rows.original):
            return []
        try:
            finder = self._get_finder(self._tokenizers.get(rows.language))
            spans = [
                finder.find_spans(
                    rows.original, split_tokens(text, self._delimiter), faked=is_faked
                )
                for is_faked, text in ((False, rows.text), (True, rows.faked))
                if text is not None
            ]
        except DataError, UsageError:  # The tokenizer rejects the line, so it was edited.
            return []
        written = {tuple((span.written, len(span.candidates)) for span in each) for each in spans}
        return spans if spans[0] and len(written) == 1 else []

    def choose_readings(
        self, blocks: Iterable[FrameScores], rows: TranscriptRows, seconds: float
    ) -> tuple[Iterable[FrameScores], TranscriptRows, dict[str, str]]:
        """Return `blocks` to read again, the transcript as spoken, and its new result rows."""
        from uttprep.alignment.readings import StoredScores

        if not (self._tokenizers and (spans := self._find_spans(rows))):
            return blocks, rows, {}
        scores = StoredScores(blocks)
        choices = self._search_spans(rows.faked or rows.text, spans[-1], scores, seconds)
        if all(choice is None for choice in choices):
            return scores.drain_blocks(), rows, {}
        text, *faked = (
            _apply_choices(split_tokens(line or "", self._delimiter), each, choices)
            for line, each in zip((rows.text, rows.faked), spans, strict=False)
        )
        rows = rows._replace(text=self._delimiter.join(text))
        tokenizer = self._tokenizers.get(rows.language)
        results = {
            "text": rows.text,
            "oov": " ".join(tokenizer.find_oov_tokens(text)),
            READINGS_FILENAME: " | ".join(
                f"{' '.join(span.written.split())} = {' '.join(span.candidates[choice])}"
                for span, choice in zip(spans[0], choices, strict=True)
                if choice is not None
            ),
        }
        if not any(map(tokenizer.is_unverbalized, text)):
            results["verbalized"] = ""
        if faked:
            results["text.faked"] = self._delimiter.join(faked[0])
        return scores.drain_blocks(), rows._replace(faked=results.get("text.faked")), results

    def _search_spans(
        self, text: str, spans: list[NumberSpan], scores: StoredScores, seconds: float
    ) -> list[int | None]:
        from uttprep.alignment.mismatch import MAX_STRICT_SECONDS
        from uttprep.alignment.readings import Alternatives, choose_readings

        def spell_tokens(tokens: list[str]) -> list[tuple[int, ...]]:
            words = self._read_words(TranscriptRows(self._delimiter.join(tokens), None, None))
            return [self._aligner.spell_word(word.symbols) for word in words]

        tokens, words, numbers, position = split_tokens(text, self._delimiter), [], [], 0
        for span in spans:
            words += spell_tokens(tokens[position : span.start])
            start, position = len(words), span.end
            words += spell_tokens(tokens[span.start : span.end])
            readings = list(map(spell_tokens, span.candidates))
            numbers.append(Alternatives(start, len(words), span.is_unverbalized, readings))
        words += spell_tokens(tokens[position:])
        is_partial = seconds > MAX_STRICT_SECONDS
        return choose_readings(self._aligner.model, scores, words, numbers, is_partial)


def _apply_choices(
    tokens: list[str], spans: list[NumberSpan], choices: list[int | None]
) -> list[str]:
    output, position = [], 0
    for span, choice in zip(spans, choices, strict=True):
        if choice is not None:
            output += tokens[position : span.start] + span.candidates[choice]
            position = span.end
    return output + tokens[position:]


def write_readings(source: DataDir, output: StageOutput, results: Iterable[Result]) -> None:
    """Write utt2readings, and the tables that the chosen readings change."""
    names = READINGS_FILENAME, "text", "text.faked", "oov", "verbalized"
    changed: dict[str, dict[str, str]] = {name: {} for name in names}
    for result in results:
        for name, rows in changed.items():
            rows |= result.rows.get(name, {})
    if not changed["text"]:
        return

    def read_rows(name: str) -> dict[str, str]:
        rows = stream_rows(source.get_path(name)) if source.has_file(name) else ()
        return {key: value for key, value in rows if key not in output.dropped}

    for name in names[:3]:
        if changed[name]:
            output.write_table(name, read_rows(name) | changed[name])
    flags = read_rows("flags.text")
    for key in flags.keys() & changed["verbalized"].keys():
        flags[key] = " ".join(flag for flag in flags[key].split() if flag != "unverbalized")
    output.write_table("flags.text", {key: value for key, value in flags.items() if value})
    counted = [name for name in WORD_COUNT_FILENAMES if has_word_counts(source, name)]
    new_oov = " ".join(changed["oov"].values()).encode().split()
    write_word_counts(output.staging_directory, counted, [source], new_oov=new_oov)
    output.omit_derived_files(TOKENS, "the readings of numbers changed")
    log.info(
        f"the audio chose a reading in {format_count(len(changed['text']), 'utterance')}: "
        f"see {READINGS_FILENAME}"
    )
