"""The option parser of run.sh. It takes each stage's options from that stage's own parser."""

import argparse
from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from uttprep.cli.config import read_config
from uttprep.cli.main import load_command
from uttprep.cli.parser import Parser, parse_boolean
from uttprep.cli.script import add_option
from uttprep.errors import DataError, format_option_name
from uttprep.jobs.runners import parse_cmd
from uttprep.options import list_fields
from uttprep.recipe.options import RecipeOptions
from uttprep.recipe.plan import RunPlan
from uttprep.recipe.saved_options import OptionValues
from uttprep.stage.pipeline import STANDARD_STAGES

_DESCRIPTION = """Run the whole recipe: a corpus in, OUT/final and a report out.

A stage whose inputs and options have not changed is skipped. Logs are in OUT/log.
A call without --src reuses the options saved in OUT, and those that you add. Every call reuses
--drop-list and --text-corrections, until you give them the value none.

Example: uttprep run --src corpus --lang eng --out out"""
# The help lists these first.
_COMMON_OPTIONS = (
    *("--src", "--lang", "--out", "--sets", "--fs", "--audio-format", "--align", "--segment"),
    *("--drop-flags", "--drop-list", "--text-corrections", "--nj"),
)
# These change a stage into a command that writes no DST, or run.sh sets them.
_EXCLUDED_OPTIONS = {"--dry-run", "--restore", "--explain", "--only-long"}


class _CollectValue(argparse.Action):
    """Stores an option's value as typed, so that it can be forwarded."""

    def __call__(self, _: Any, namespace: Any, value: Any, name: str | None = None) -> None:
        text = str(value).lower() if isinstance(value, bool) else str(value)
        namespace.values.setdefault(self.option_strings[0], []).append(text)


def create_run_parser() -> Parser:
    """A parser with only the options of run.sh itself."""
    parser = Parser("run", _DESCRIPTION)
    parser.usage = "%(prog)s --src SRC --lang LANG --out OUT [options]"
    for field in list_fields(RecipeOptions):
        add_option(parser, field)
    return parser


class RecipeParser(Parser):
    """Collects the options of run.sh and of its stages as text."""

    def __init__(self) -> None:
        own_parser = create_run_parser()
        super().__init__("run", own_parser.description)
        self.usage = own_parser.usage
        self._stage_parsers = {name: load_command(name).create_parser() for name in STANDARD_STAGES}
        sections = {"options of the recipe": own_parser}
        for command, (number, _, directory, _) in STANDARD_STAGES.items():
            title = f"stage {number}, {command}, writes OUT/{directory or 'report.html'}"
            sections[title] = self._stage_parsers[command]
        counts = Counter(name for parser in sections.values() for name in parser.options)
        common, shared = "most used options", "options of several stages"
        titles = [common, *list(sections)[:1], shared, *list(sections)[1:]]
        groups = {title: self.add_argument_group(title) for title in titles}
        rows = {
            name: (shared if counts[name] > 1 else title, own_parser.options.get(name, action))
            for title, parser in sections.items()
            for name, action in parser.options.items()
            if name not in _EXCLUDED_OPTIONS
        }
        rows = {name: (common, rows.pop(name)[1]) for name in _COMMON_OPTIONS} | rows
        self.repeatable_names.update(*(parser.repeatable_names for parser in sections.values()))
        for name, (title, action) in rows.items():
            is_parsed = action.type is parse_boolean or name in own_parser.options
            collector = groups[title].add_argument(
                name,
                action=_CollectValue,
                type=(action.type if is_parsed else None) or str,
                default=action.default,
                metavar=action.metavar,
                help=action.help,
            )
            self.arguments.append(collector)

    def parse_call(self, argv: Sequence[str]) -> Path:
        """Read the command line and its config files, and return OUT."""
        self._command_line = self._collect_values(argv)
        self._config: OptionValues = {}
        for path in self._command_line.pop("--config", []):
            words = read_config(path, self.options.keys() - {"--config"}, self.repeatable_names)
            self._config |= self._collect_values(words)
        if not (out := (self._config | self._command_line).get("--out", [""])[-1]):
            self.error("--out is required")
        return Path(out)

    def create_plan(self) -> RunPlan:
        """Rejects invalid options now, and not after the stages that precede theirs."""
        option_names = {name: parser.options for name, parser in self._stage_parsers.items()}
        plan = RunPlan(self._command_line, self._config, self.options, option_names)
        for stage in filter(plan.will_run, plan.stages):
            parser = self._stage_parsers[stage.command]
            parser.prog = self.prog
            argv = [*plan.list_arguments(stage.command), *["-"] * len(parser.operands)]
            for name, value in vars(parser.parse_arguments(argv)).items():
                if isinstance(value, Path) and not value.is_file():
                    raise DataError(f"{format_option_name(name)} {value}: no such file.")
                if name == "cmd":
                    parse_cmd(value)
        plan.check_options_apply()
        return plan

    def _collect_values(self, argv: Sequence[str]) -> OptionValues:
        values: OptionValues = {}
        self.set_defaults(values=values)
        self.parse_arguments(argv)
        return values
