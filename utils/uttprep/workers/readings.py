"""The part of align_text that rewrites `text` with the reading of each number that was spoken."""

from collections.abc import Callable, Iterable
from functools import cache, partial
from pathlib import Path
from typing import Any

from uttprep.alignment.graph import Spelling
from uttprep.alignment.readings import Choice, choose_readings
from uttprep.alignment.scores import StoredScores
from uttprep.alignment.token_boundaries import split_tokens
from uttprep.alignment.transcripts import Transcript
from uttprep.datadir.directory import DataDir
from uttprep.datadir.schema import TOKENIZER_FILENAME, TOKENS, WORD_COUNT_FILENAMES
from uttprep.datadir.table import stream_rows
from uttprep.datadir.word_counts import has_word_counts, write_word_counts
from uttprep.errors import DataError, UsageError, format_count
from uttprep.jobs.task import Result
from uttprep.program import log
from uttprep.stage.output import StageOutput
from uttprep.text.candidates import CandidateFinder, NumberSpan
from uttprep.text.tokenizer_cache import TokenizerCache
from uttprep.workers.alignment_stage import TranscriptRows

READINGS_FILENAME = "utt2readings"


def read_tokenizer_settings(source: DataDir) -> dict[str, Any] | None:
    """The options that tokenized `source`, or None if readings cannot be chosen."""
    if not (source.has_file(TOKENIZER_FILENAME) and source.has_file("text.original")):
        return None
    settings = source.read_tokenizer_options()
    for name in "vocab", "replacements", "keep_tokens", "punctuation":
        path = settings.get(name)
        if path not in (None, "remove", "keep") and not Path(path).is_file():
            log.warning(f"readings are not chosen, as {path}, which tokenized the text, is missing")
            return None
    return settings if settings.get("tokenize", True) else None


class ReadingChooser:
    def __init__(
        self,
        settings: dict[str, Any] | None,
        delimiter: str,
        read_transcript: Callable[[TranscriptRows], Transcript],
    ) -> None:
        self._tokenizers = TokenizerCache(settings) if settings else None
        self._get_finder = cache(CandidateFinder)
        self._delimiter, self._read_transcript = delimiter, read_transcript

    def find_spans(self, rows: TranscriptRows) -> list[list[NumberSpan]]:
        """The numbers of `text`, then those of text.faked; empty if there is nothing to choose."""
        # An edit of `text` replaces the line's text.original, and removes its flags.
        is_edited = rows.original == rows.text and not rows.flags
        if is_edited or not (self._tokenizers and rows.original):
            return []
        try:
            finder = self._get_finder(self._tokenizers.get_tokenizer(rows.language))
            spans = [
                finder.find_spans(rows.original, tokens, faked=bool(index))
                for index, tokens in enumerate(self._split_lines(rows))
            ]
        except DataError, UsageError:  # The tokenizer rejects the line, so it was edited.
            return []
        written = {tuple((span.written, len(span.candidates)) for span in each) for each in spans}
        return spans if spans[0] and len(written) == 1 else []

    def choose_readings(
        self, scores: StoredScores, rows: TranscriptRows, spans: list[list[NumberSpan]]
    ) -> tuple[dict[str, str], list[int]]:
        """The rows that change, by table, and the unconfirmed tokens of the new text, by index."""
        assert self._tokenizers
        lines = self._split_lines(rows)
        choices = choose_readings(scores, lines[-1], spans[-1], self._spell_tokens)
        if not any(choices):
            return {}, []
        spoken, unconfirmed = zip(*map(partial(_apply_choices, choices), lines, spans), strict=True)
        changed = dict(zip(("text", "text.faked"), map(self._delimiter.join, spoken), strict=False))
        changed[READINGS_FILENAME] = " | ".join(
            f"{' '.join(span.written.split())} = {' '.join(span.candidates[choice.candidate])}"
            for span, choice in zip(spans[0], choices, strict=True)
            if choice
        )
        tokenizer = self._tokenizers.get_tokenizer(rows.language)
        changed["oov"] = " ".join(tokenizer.find_oov_tokens(spoken[0]))
        unread = " ".join(s.written for s, c in zip(spans[0], choices, strict=True) if not c)
        has_roman_numeral = tokenizer.list_roman_numerals(unread)
        if not (has_roman_numeral or any(map(tokenizer.is_unverbalized, spoken[0]))):
            changed["verbalized"] = ""
        return changed, unconfirmed[0]

    def _split_lines(self, rows: TranscriptRows) -> list[list[str]]:
        """The tokens of `text`, and of text.faked if there is one."""
        return [split_tokens(line, self._delimiter) for line in rows[:2] if line is not None]

    def _spell_tokens(self, tokens: list[str]) -> list[Spelling]:
        return self._read_transcript(TranscriptRows(self._delimiter.join(tokens))).spellings


def _apply_choices(
    choices: list[Choice | None], tokens: list[str], spans: list[NumberSpan]
) -> tuple[list[str], list[int]]:
    """The new tokens, and the index of the last one of each unconfirmed reading."""
    spoken, unconfirmed, position = [], [], 0
    for span, choice in zip(spans, choices, strict=True):
        if choice:
            spoken += tokens[position : span.start] + span.candidates[choice.candidate]
            position = span.end
            if not choice.is_confirmed:
                unconfirmed.append(len(spoken) - 1)
    return spoken + tokens[position:], unconfirmed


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
