"""The option parser of run.sh. It takes each stage's options from that stage's own parser."""

import argparse
import itertools
from collections import Counter
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

from uttprep.cli.config import read_config
from uttprep.cli.main import load_command
from uttprep.cli.parser import Parser, parse_boolean
from uttprep.stage.pipeline import PipelineStage

type OptionValues = dict[str, list[str]]
"""The values of each option as typed, by its name with dashes."""

# These change a stage into a command that writes no DST.
_EXCLUDED_OPTIONS = {"--dry-run", "--restore", "--explain", "--only-long"}


class _CollectValue(argparse.Action):
    """Stores an option's value as typed, so that it can be forwarded."""

    def __call__(self, _: Any, namespace: Any, value: Any, name: str | None = None) -> None:
        text = str(value).lower() if isinstance(value, bool) else str(value)
        namespace.values.setdefault(self.option_strings[0], []).append(text)


def create_recipe_parser(run_sh: Path, stages: Sequence[PipelineStage]) -> Parser:
    """A parser with only the options of run.sh itself."""
    lines = run_sh.read_text("utf-8").splitlines()[1:]
    header = itertools.takewhile(lambda line: line.startswith("#"), lines)
    parser = Parser("run", "\n".join(line[2:] for line in header))
    parser.usage = "%(prog)s --src SRC --lang LANG --out OUT [options]"

    def add_option(name: str, description: str, **keywords: Any) -> None:
        parser.add_argument(name, action=_CollectValue, help=description, **keywords)

    add_option("--src", "a corpus directory, a table or a data directory")
    add_option("--out", "the output directory")
    add_option("--stage", "the first stage to run", type=int, default=0, metavar="N")
    last_number = stages[-1].number
    add_option("--stop-stage", "the last stage to run", type=int, default=last_number, metavar="N")
    add_option(
        "--config",
        "a file of options, one name=value per line; the command line overrides it",
        metavar="FILE",
    )
    add_option(
        "--sets",
        "prepare several sets, each into OUT/NAME, from SRC/NAME, SRC/NAME.tsv or SRC/PATH",
        metavar='"NAME[=PATH] ..."',
    )
    add_option(
        "--test-sets",
        "sets that are not cut or filtered, besides those with the word test or eval in their name",
        metavar='"NAME ..."',
    )
    for name, description in {
        "--align": "check each transcript against its audio (align_text, in stage 4)",
        "--segment": "cut long utterances and join short ones (segment_data, in stage 4)",
        "--trim-test-sets": "segment and trim test sets too; by default they are only converted",
    }.items():
        add_option(name, description, type=parse_boolean, default=False)
    return parser


def create_stage_parsers(commands: Iterable[str]) -> dict[str, Parser]:
    return {command: load_command(command).create_parser() for command in commands}


def add_forwarded_options(
    parser: Parser, stages: Sequence[PipelineStage], stage_parsers: dict[str, Parser]
) -> None:
    use_counts = Counter(name for each in stage_parsers.values() for name in each.options)
    shared_group = parser.add_argument_group("options of several stages")
    for stage in stages:
        parser.repeatable_names |= stage_parsers[stage.command].repeatable_names
        own_group = parser.add_argument_group(f"stage {stage.number}, {stage.command}")
        for name, action in stage_parsers[stage.command].options.items():
            if name not in _EXCLUDED_OPTIONS and name not in parser.options:
                forwarded = (shared_group if use_counts[name] > 1 else own_group).add_argument(
                    name,
                    action=_CollectValue,
                    type=parse_boolean if action.type is parse_boolean else str,
                    metavar=action.metavar,
                    help=action.help,
                )
                parser.arguments.append(forwarded)


def parse_recipe_options(parser: Parser, argv: Sequence[str]) -> OptionValues:
    """An option on the command line replaces all of its values in config files."""
    values: OptionValues = {}
    command_line = _collect_values(parser, argv)
    for path in command_line.pop("--config", []):
        words = read_config(path, parser.options.keys() - {"--config"}, parser.repeatable_names)
        values |= _collect_values(parser, words)
    return values | command_line


def _collect_values(parser: Parser, argv: Sequence[str]) -> OptionValues:
    values: OptionValues = {}
    parser.set_defaults(values=values)
    parser.parse_arguments(argv)
    return values
