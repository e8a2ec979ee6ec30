#!/usr/bin/env python3
"""Check a data directory against Kaldi's rules, and list every problem.

Reads:   every table of DIR; with --check-audio, its audio too
Writes:  nothing. The exit status is 0 for a valid directory, and 1 otherwise
Example: uttprep validate_data_dir --check-audio true data/train
"""

from typing import Annotated

from uttprep.cli.script import command
from uttprep.datadir.directory import DataDir
from uttprep.datadir.validation.problems import Problem, ProblemReport
from uttprep.datadir.validation.validator import ValidationOptions, Validator
from uttprep.errors import DataError, format_count
from uttprep.options import PathArgument, Syntax
from uttprep.program import log

type Directory = Annotated[PathArgument, "data directory to check", Syntax("DIR")]


def find_errors(data: DataDir, options: ValidationOptions) -> ProblemReport:
    validator = Validator(data, options)
    validator.check_directory()
    if options.check_audio:
        from uttprep.quality.audio_validation import check_audio

        check_audio(data, options.nj, validator.errors)
    if validator.warnings:
        log.warning(f"warning: Kaldi accepts these:\n{validator.warnings}")
    return validator.errors


@command(ValidationOptions)
def validate_data_dir(src: Directory, options: ValidationOptions) -> list[Problem]:
    return list(find_errors(DataDir(src), options).problems.values())


@command(ValidationOptions)
def run_command(src: Directory, options: ValidationOptions) -> None:
    if errors := find_errors(data := DataDir(src), options):
        raise DataError(f"{src} has {errors.format_summary()}:\n{errors}")
    utterances = format_count(len(data.utterance_ids), "utterance")
    log.info(f"{src} is valid: {utterances} of {format_count(len(data.speakers.ids), 'speaker')}")


if __name__ == "__main__":
    raise SystemExit(run_command.main())
