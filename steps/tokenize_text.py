#!/usr/bin/env python3
"""Normalise and tokenize the transcripts of a data directory.

Reads:   text; utt2lang (if present)
Writes:  text, text.original, words, characters, flags.text, tokenizer.json; oov (with --vocab);
         text.faked (with --markup eot)
Example: uttprep tokenize_text --lang fra --markup eot data/train data/train_tok
         uttprep tokenize_text --lang eng --explain "Dr. Lee paid €5.50 on May 3rd."
"""

import os
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Annotated

from msgspec.structs import asdict

from uttprep.cli.script import command
from uttprep.datadir.directory import DataDir
from uttprep.datadir.schema import TOKENS, WORDS
from uttprep.datadir.table import stream_rows
from uttprep.errors import UsageError
from uttprep.jobs.task import Task
from uttprep.options import Destination, File, JobOptions, Source, Syntax
from uttprep.stage.output import StageOutput
from uttprep.stage.runner import run_stage
from uttprep.text.markup_detection import MarkupDetector
from uttprep.text.options import BY_UTTERANCE, TokenizerOptions
from uttprep.text.tokenizer_cache import TokenizerCache
from uttprep.text.word_counts import write_word_tables
from uttprep.workers.text_shards import (
    Shard,
    check_languages,
    merge_shards,
    read_shards,
    tokenize_shards,
    write_text_flags,
)

ORIGINAL_TEXT = "text.original"
_MIN_SHARDS_PER_JOB = 3  # amortizes the start-up of a job


class TokenizeOptions(TokenizerOptions, JobOptions):
    tokenize: Annotated[bool, "false keeps transcripts as written, and needs no --lang"] = True
    text_corrections: Annotated[
        File | None, "replace these transcripts first: `UTT TEXT` lines, as the report saves them"
    ] = None


class ExplainOptions(TokenizeOptions):
    explain: Annotated[
        str | None, "show each pass on a sentence; takes no SRC or DST", Syntax("SENTENCE")
    ] = None


@command(TokenizeOptions)
def tokenize_text(src: Source, dst: Destination, options: TokenizeOptions) -> DataDir:
    tokenizers = TokenizerCache(asdict(options))
    lang = (options.tokenize and options.lang) or "und"
    source = DataDir(src, needs=["text", BY_UTTERANCE] if lang == BY_UTTERANCE else ["text"])
    has_original = source.has_file(ORIGINAL_TEXT)

    def create_tasks(directory: Path, corrections: Mapping[str, str]) -> Iterator[Task[Shard]]:
        detector = MarkupDetector()
        copy_path = os.devnull if has_original else directory / ORIGINAL_TEXT
        for shard in read_shards(source, corrections, lang, copy_path):
            if options.tokenize and options.markup is None:
                for transcripts in shard.transcripts.values():
                    detector.add_lines(transcripts, transcripts.values())
            yield Task(shard)
        detector.raise_if_detected(source.get_path("text"))

    def build_output(output: StageOutput) -> None:
        if lang not in ("und", BY_UTTERANCE) and source.has_file(BY_UTTERANCE):
            check_languages(source, lang)
        directory, corrections = output.staging_directory, {}
        if path := options.text_corrections:
            from uttprep.quality.corrections import load_corrections

            corrections = load_corrections(Path(path), source, directory)
        tasks = create_tasks(directory, corrections)
        results = output.run_jobs(
            tokenize_shards, tokenizers.settings, tasks, min_job_weight=_MIN_SHARDS_PER_JOB
        )
        counts = merge_shards(directory, tokenizers.tables)
        if corrections:
            output.omit_derived_files(WORDS, "stale after --text-corrections")
        if corrections or (output.dropped and not has_original):
            rows = stream_rows(source.get_path(ORIGINAL_TEXT if has_original else "text"))
            rows = ((k, corrections.get(k, line)) for k, line in rows if k not in output.dropped)
            output.write_table(ORIGINAL_TEXT, rows)
        output.omit_derived_files(TOKENS, "derived from the input text")
        write_word_tables(directory, counts, options.vocab if options.tokenize else None)
        write_text_flags(output, results, counts, options.delimiter if options.tokenize else " ")
        tokenizers.write_settings(directory)

    return run_stage("tokenize_text", options, dst, build_output, source)


@command(ExplainOptions)
def run_command(src: Source | None, dst: Destination | None, options: ExplainOptions) -> None:
    values = asdict(options)
    if (sentence := values.pop("explain")) is None:
        if src is None or dst is None:
            raise UsageError('give SRC and DST, or --explain "a sentence".')
        tokenize_text(src, dst, **values)
    elif src is None:
        from uttprep.text.explanation import format_explanation

        print(format_explanation(TokenizerCache(values).get_tokenizer(), sentence, options.markup))
    else:
        raise UsageError("--explain takes one sentence in quotes, and no SRC or DST.")


if __name__ == "__main__":
    raise SystemExit(run_command.main())
