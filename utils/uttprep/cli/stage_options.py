"""The command-line options that stages share, and their conversion to typed options."""

from argparse import Namespace
from typing import Any, NamedTuple

from uttprep.cli.parser import Parser, parse_boolean, parse_positive_int


def add_stage_options(parser: Parser, *, jobs: bool = False, on_error: bool = False) -> None:
    """Add the options of `ExecutionOptions`."""
    if jobs:
        parser.add_argument(
            "--nj",
            type=parse_positive_int,
            metavar="N",
            help="number of parallel jobs; by default, as many as there are cores and work for",
        )
        parser.add_argument(
            "--cmd",
            default="local",
            help='the job runner: local, "sbatch [options]", or a Kaldi runner such as '
            '"utils/slurm.pl --mem 2G"',
        )
    if on_error:
        parser.add_argument(
            "--on-error",
            choices=["stop", "skip"],
            default="stop",
            help="on bad utterances, stop, or list them in `dropped` and continue",
        )
    parser.add_argument(
        "--force",
        type=parse_boolean,
        default=False,
        help="if a rebuild would overwrite edits in DST, back them up beside it and continue",
    )


def extract_options[Options: NamedTuple](options_type: type[Options], args: Namespace) -> Options:
    """An `options_type` from the attributes of `args` that have the names of its fields."""
    constructor: Any = options_type
    options: Options = constructor(
        **{name: getattr(args, name) for name in options_type._fields if name in args}
    )
    return options
