"""The options of run.sh itself. It also takes those of every standard stage."""

from collections.abc import Sequence
from typing import Annotated

from uttprep.options import File, Options, PathArgument, Syntax

type SetNames = Annotated[str | Sequence[str] | None, Syntax('"NAME[=PATH] ..."', separator=" ")]


class RecipeOptions(Options):
    src: Annotated[PathArgument | None, "a corpus directory, a table or a data directory"] = None
    out: Annotated[PathArgument | None, "the output directory"] = None
    stage: Annotated[int, "the first stage to run", Syntax("N")] = 0
    stop_stage: Annotated[int | None, "the last stage to run", Syntax("N")] = None
    config: Annotated[
        File | None, "a file of options, one name=value per line; the command line overrides it"
    ] = None
    sets: Annotated[
        SetNames, "several sets, each into OUT/NAME, from SRC/NAME, SRC/NAME.tsv or SRC/PATH"
    ] = None
    test_sets: Annotated[
        SetNames, "sets that are not cut or filtered, besides those with test or eval in their name"
    ] = None
    align: Annotated[bool, "check each transcript against its audio, in stage 4"] = False
    segment: Annotated[bool, "cut long utterances and join short ones, in stage 4"] = False
    trim_test_sets: Annotated[
        bool, "segment and trim test sets too; by default they are only converted"
    ] = False
