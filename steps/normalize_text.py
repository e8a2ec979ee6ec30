#!/usr/bin/env python3
"""Normalise and tokenize a plain text file, for language modelling or for scoring.

Reads:   IN, or standard input if it is -
Writes:  OUT, or standard output if it is -; one line for each input line, in the same order
Example: uttprep normalize_text --lang eng corpus.txt corpus.norm.txt
         uttprep normalize_text --lang eng --ids true --tags remove hypotheses.txt -
"""

import sys
from argparse import Namespace
from pathlib import Path

from uttprep.cli.command import Command
from uttprep.cli.parser import Parser, parse_boolean, parse_positive_int
from uttprep.cli.stage_options import extract_options
from uttprep.text.options import TokenizerOptions, add_tokenizer_options


def add_options(parser: Parser) -> None:
    add = parser.add_argument
    add("input_path", metavar="IN", help="text file to read, or - for standard input")
    add("output_path", metavar="OUT", help="text file to write, or - for standard output")
    add_tokenizer_options(parser)
    add("--ids", type=parse_boolean, default=False, help="each line begins with an id, to be kept")
    add(
        "--faked",
        type=parse_boolean,
        default=False,
        help="with --markup eot, write what was pronounced",
    )
    add(
        "--nj",
        type=parse_positive_int,
        help="number of parallel jobs; by default, as many as there are cores and work for",
    )


def normalize_text(
    input_path: str | Path,
    output_path: str | Path,
    options: TokenizerOptions,
    *,
    ids: bool = False,
    faked: bool = False,
    nj: int | None = None,
) -> None:
    from uttprep.text.file_normalization import NormalizationSettings, normalize_file

    normalize_file(input_path, output_path, NormalizationSettings(options, ids, faked), nj)


def run_command(args: Namespace) -> None:
    options = extract_options(TokenizerOptions, args)
    normalize_text(
        args.input_path, args.output_path, options, ids=args.ids, faked=args.faked, nj=args.nj
    )


COMMAND = Command("normalize_text", __doc__, add_options, run_command)

if __name__ == "__main__":
    sys.exit(COMMAND.main())
