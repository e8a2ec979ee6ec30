#!/usr/bin/env python3
"""Normalise and tokenize the transcripts of a data directory.

Reads:   text; utt2lang (if present)
Writes:  text, text.original, words; oov (with --vocab); text.faked, flags.text (with --markup eot)
Example: uttprep tokenize_text --lang fra --markup eot data/train data/train_tok
         uttprep tokenize_text --lang eng --explain "Dr. Lee paid €5.50 on May 3rd."
"""

import logging
import sys
from argparse import Namespace
from collections.abc import Iterator, Mapping
from pathlib import Path

from uttprep.cli.command import Command
from uttprep.cli.parser import Parser, parse_boolean
from uttprep.cli.stage_options import add_stage_options, extract_options
from uttprep.datadir.directory import DataDir
from uttprep.errors import UsageError, format_count, format_truncated_list
from uttprep.jobs.task import Task
from uttprep.stage.output import DEFAULT_EXECUTION, ExecutionOptions, StageOutput
from uttprep.stage.runner import run_stage
from uttprep.text.markup_detection import MarkupDetector
from uttprep.text.options import (
    BY_UTTERANCE,
    TokenizerCache,
    TokenizerOptions,
    add_tokenizer_options,
)
from uttprep.workers.text_shards import (
    Shard,
    check_languages,
    merge_shards,
    read_shards,
    tokenize_shards,
    write_original_text,
)

log = logging.getLogger("uttprep")

_MIN_SHARDS_PER_JOB = 3  # amortizes the start-up of a job


def add_options(parser: Parser) -> None:
    parser.add_argument("src", nargs="?", help="data directory to read")
    parser.add_argument("dst", nargs="?", help="data directory to write")
    add_tokenizer_options(parser)
    parser.add_argument(
        "--tokenize",
        type=parse_boolean,
        default=True,
        help="false keeps transcripts as written, and needs no --lang",
    )
    parser.add_argument(
        "--text-corrections",
        type=Path,
        metavar="FILE",
        help="replace these transcripts first: `UTT TEXT` lines, as the report saves them",
    )
    parser.add_argument(
        "--explain", metavar="SENTENCE", help="show each pass on a sentence; takes no SRC or DST"
    )
    add_stage_options(parser, jobs=True, on_error=True)


def tokenize_text(
    src: str | Path,
    dst: str | Path,
    options: TokenizerOptions,
    execution: ExecutionOptions = DEFAULT_EXECUTION,
) -> None:
    tokenizers = TokenizerCache(options._asdict())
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

            corrections = load_corrections(path, source, output.staging_directory)
        results = output.run_jobs(
            tokenize_shards,
            tokenizers.settings,
            create_tasks(output, corrections),
            min_job_weight=_MIN_SHARDS_PER_JOB,
        )
        counts = merge_shards(output.staging_directory, tokenizers.tables)
        write_original_text(source, output, corrections)
        output.omit_files(["text.faked", "oov", "flags"], "derived from the input text")
        has_vocab = options.tokenize and options.vocab is not None
        counts.write_tables(output.staging_directory, with_oov=has_vocab)
        counts.log_summary(with_oov=has_vocab)
        if options.tokenize:
            counts.log_characters()
        if counts.spelling_mismatches:
            log.warning(
                f"{options.vocab} has {format_count(len(counts.spelling_mismatches), 'word')} "
                "only in another letter case or Unicode form, which Kaldi would not match. Give "
                "--case, or save it in NFC with straight apostrophes:\n"
                f"{format_truncated_list(sorted(counts.spelling_mismatches))}"
            )
        flag_tables = ["flags.text"] if "text.faked" in tokenizers.tables else []
        if count := output.write_results(results, flag_tables).get("flags.text"):
            log.warning(
                f"markup is left open in {format_count(count, 'utterance')}: see flags.text"
            )

    run_stage("tokenize_text", options, dst, build_output, source, execution=execution)


def run_command(args: Namespace) -> None:
    if args.explain is not None and args.src is None:
        from uttprep.text.explanation import format_explanation

        print(format_explanation(TokenizerCache(vars(args)).get(), args.explain, args.markup))
    elif args.explain is not None:
        raise UsageError("--explain takes one sentence in quotes, and no SRC or DST.")
    elif args.dst is None:
        raise UsageError('give SRC and DST, or --explain "a sentence".')
    else:
        options = extract_options(TokenizerOptions, args)
        tokenize_text(args.src, args.dst, options, extract_options(ExecutionOptions, args))


COMMAND = Command("tokenize_text", __doc__, add_options, run_command)

if __name__ == "__main__":
    sys.exit(COMMAND.main())
