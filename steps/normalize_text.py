#!/usr/bin/env python3
"""Normalise and tokenize a plain text file, for language modelling or for scoring.

Reads:   IN, or standard input if it is -
Writes:  OUT, or standard output if it is -; one line for each input line, in the same order
Example: uttprep normalize_text --lang eng corpus.txt corpus.norm.txt
         uttprep normalize_text --lang eng --ids true --tags remove hypotheses.txt -
"""

from typing import Annotated

from uttprep.cli.script import command
from uttprep.options import JobCount, PathArgument, Syntax
from uttprep.text.options import TokenizerOptions


class NormalizeOptions(TokenizerOptions):
    ids: Annotated[bool, "each line begins with an id, to be kept"] = False
    faked: Annotated[bool, "with --markup eot, write what was pronounced"] = False
    nj: JobCount = None


@command(NormalizeOptions)
def normalize_text(
    src: Annotated[PathArgument, "text file to read, or - for standard input", Syntax("IN")],
    dst: Annotated[PathArgument, "text file to write, or - for standard output", Syntax("OUT")],
    options: NormalizeOptions,
) -> None:
    from uttprep.text.file_normalization import NormalizationSettings, normalize_file

    settings = NormalizationSettings(options, options.ids, options.faked)
    normalize_file(str(src), str(dst), settings, options.nj)


if __name__ == "__main__":
    raise SystemExit(normalize_text.main())
