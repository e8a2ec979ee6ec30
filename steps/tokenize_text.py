#!/usr/bin/env python3
"""Normalise and tokenize the transcripts of a data directory.

Reads:   text; utt2lang (if present)
Writes:  text, text.original, words, characters, flags.text, tokenizer.json; oov (with --vocab);
         text.faked (with --markup eot)
Example: uttprep tokenize_text --lang fra --markup eot data/train data/train_tok
         uttprep tokenize_text --lang eng --explain "Dr. Lee paid €5.50 on May 3rd."
"""

import logging
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Annotated

from msgspec.structs import asdict

from uttprep.cli.script import command
from uttprep.datadir.directory import DataDir
from uttprep.datadir.schema import TOKENS
from uttprep.errors import UsageError, format_count, format_truncated_list
from uttprep.jobs.task import Task
from uttprep.options import Destination, File, JobOptions, Source, Syntax
from uttprep.stage.output import StageOutput
from uttprep.stage.runner import run_stage
from uttprep.text.markup_detection import MarkupDetector
from uttprep.text.options import BY_UTTERANCE, TokenizerCache, TokenizerOptions
from uttprep.text.word_counts import log_removed_characters
from uttprep.workers.text_shards import (
    Shard,
    check_languages,
    merge_shards,
    read_shards,
    tokenize_shards,
    write_original_text,
    write_text_flags,
)

log = logging.getLogger("uttprep")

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
    is_multilingual = options.tokenize and options.lang == BY_UTTERANCE
    source = DataDir(src, needs=["text", BY_UTTERANCE] if is_multilingual else ["text"])

    def create_tasks(output: StageOutput, corrections: Mapping[str, str]) -> Iterator[Task[Shard]]:
        detector = MarkupDetector()
        for shard in read_shards(source, output, corrections, with_languages=is_multilingual):
            if options.tokenize and options.markup is None:
                detector.add_lines(shard.lines, shard.utterance_ids.__getitem__)
            yield Task(shard)
        detector.raise_if_detected(source.get_path("text"))

    def build_output(output: StageOutput) -> None:
        if options.tokenize and options.lang and not is_multilingual:
            check_languages(source, options.lang)
        corrections = {}
        if path := options.text_corrections:
            from uttprep.quality.corrections import load_corrections

            corrections = load_corrections(Path(path), source, output.staging_directory)
        results = output.run_jobs(
            tokenize_shards,
            tokenizers.settings,
            create_tasks(output, corrections),
            min_job_weight=_MIN_SHARDS_PER_JOB,
        )
        counts = merge_shards(output.staging_directory, tokenizers.tables)
        write_original_text(source, output, corrections)
        output.omit_derived_files(TOKENS, "derived from the input text")
        has_vocab = options.tokenize and options.vocab is not None
        counts.write_tables(output.staging_directory, with_oov=has_vocab)
        counts.log_summary(with_oov=has_vocab)
        log_removed_characters(counts.removed_characters)
        if counts.spelling_mismatches:
            log.warning(
                f"{options.vocab} has {format_count(len(counts.spelling_mismatches), 'word')} "
                "only in another letter case or Unicode form, which Kaldi would not match. Give "
                "--case, or save it in NFC with straight apostrophes:\n"
                f"{format_truncated_list(sorted(counts.spelling_mismatches))}"
            )
        write_text_flags(output, results, counts, options.delimiter if options.tokenize else " ")
        tokenizers.write_settings(output.staging_directory)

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

        print(format_explanation(TokenizerCache(values).get(), sentence, options.markup))
    else:
        raise UsageError("--explain takes one sentence in quotes, and no SRC or DST.")


if __name__ == "__main__":
    raise SystemExit(run_command.main())
