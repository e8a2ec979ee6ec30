#!/usr/bin/env python3
"""Normalise and tokenize a plain text file, for language modelling or for scoring.

Reads:   IN, or standard input if it is -
Writes:  OUT, or standard output if it is -; one line for each input line, in the same order
Example: uttprep normalize_text --lang eng corpus.txt corpus.norm.txt
         uttprep normalize_text --lang eng --ids true --tags remove hypotheses.txt -
"""

from typing import Annotated

from uttprep.cli.script import command
from uttprep.options import PathArgument, Syntax
from uttprep.text.options import NormalizeOptions


@command(NormalizeOptions)
def normalize_text(
    src: Annotated[PathArgument, "text file to read, or - for standard input", Syntax("IN")],
    dst: Annotated[PathArgument, "text file to write, or - for standard output", Syntax("OUT")],
    options: NormalizeOptions,
) -> None:
    from uttprep.text.file_normalization import normalize_file

    normalize_file(str(src), str(dst), options)


if __name__ == "__main__":
    raise SystemExit(normalize_text.main())
