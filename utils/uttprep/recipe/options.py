"""The options of run.sh itself. It also takes those of every standard stage."""

import re
from collections.abc import Sequence
from typing import Annotated, Literal

from uttprep.options import File, Options, PathArgument, Syntax


def quote_set_name(name: str) -> str:
    return re.sub(r"""[\s,'"\\]""", r"\\\g<0>", name)


type SetNames = Annotated[
    str | Sequence[str] | None, Syntax('"NAME[=PATH] ..."', separator=" ", quote=quote_set_name)
]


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
    retime: Annotated[
        Literal["auto", "true", "false"] | bool,
        "move segments to where their words are spoken, in stage 3; auto: only subtitles and "
        "Whisper's output",
        Syntax("auto|true|false", str, choices=["auto", "true", "false"]),
    ] = "auto"
    align: Annotated[bool, "check each transcript against its audio, in stage 4"] = False
    segment: Annotated[bool, "cut long utterances and join short ones, in stage 4"] = False
    trim_test_sets: Annotated[
        bool, "retime, segment and trim test sets too; by default they are only converted"
    ] = False
