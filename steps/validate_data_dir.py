#!/usr/bin/env python3
"""Check a data directory against Kaldi's rules, and list every problem.

Reads:   every table of DIR; with --check-audio, its audio too
Writes:  nothing. The exit status is 0 for a valid directory, and 1 otherwise
Example: uttprep validate_data_dir --check-audio true data/train
"""

import sys
from argparse import Namespace
from pathlib import Path

from uttprep.cli.command import Command, log
from uttprep.cli.parser import Parser, parse_boolean, parse_positive_int
from uttprep.cli.stage_options import extract_options
from uttprep.datadir.directory import DataDir
from uttprep.datadir.validation.problems import DEFAULT_MAX_EXAMPLES
from uttprep.datadir.validation.validator import ValidationOptions, Validator
from uttprep.errors import DataError, format_count, format_option_name

_FLAG_HELP = {
    "no_feats": "feats.scp may be absent",
    "no_text": "text may be absent, and its problems are only warnings",
    "no_wav": "wav.scp may be absent",
    "no_spk_sort": "ids need not sort in the order of their speakers",
    "non_print": "text may contain unprintable characters",
    "check_audio": "also decode each recording, run each pipe, and check the times in segments",
}


def add_options(parser: Parser) -> None:
    parser.add_argument("dir", help="data directory to check")
    for name, help_text in _FLAG_HELP.items():
        parser.add_argument(
            format_option_name(name), type=parse_boolean, default=name == "no_feats", help=help_text
        )
    parser.add_argument(
        "--nj", type=parse_positive_int, default=1, help="recordings to check concurrently"
    )
    parser.add_argument(
        "--show",
        type=parse_positive_int,
        default=DEFAULT_MAX_EXAMPLES,
        metavar="N",
        help="examples of each kind of problem",
    )


def validate_data_dir(path: str | Path, options: ValidationOptions) -> None:
    """Raises DataError with all problems, if there are any."""
    data = DataDir(path)
    validator = Validator(data, options)
    validator.check_directory()
    if options.check_audio:
        from uttprep.quality.audio_validation import check_audio

        check_audio(data, options.nj, validator.errors)
    if validator.warnings:
        log.warning(f"warning: Kaldi accepts these:\n{validator.warnings}")
    if validator.errors:
        raise DataError(f"{path} has {validator.errors.format_summary()}:\n{validator.errors}")
    utterances = format_count(len(data.utterance_ids), "utterance")
    log.info(f"{path} is valid: {utterances} of {format_count(len(data.speakers.ids), 'speaker')}")


def run_command(args: Namespace) -> None:
    validate_data_dir(args.dir, extract_options(ValidationOptions, args))


COMMAND = Command("validate_data_dir", __doc__, add_options, run_command)

if __name__ == "__main__":
    sys.exit(COMMAND.main())
