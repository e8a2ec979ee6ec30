"""The option parser of run.sh. It takes each stage's options from that stage's own parser."""

from collections import Counter
from collections.abc import Sequence
from pathlib import Path

from uttprep.cli.config import read_config
from uttprep.cli.main import load_command
from uttprep.cli.parser import Parser
from uttprep.errors import DataError, format_option_name
from uttprep.jobs.runners import parse_cmd
from uttprep.options import format_value, map_option_names
from uttprep.recipe.options import RecipeOptions
from uttprep.recipe.plan import RunPlan
from uttprep.stage.pipeline import STANDARD_STAGES, OptionValues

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
_EXCLUDED_OPTIONS = {
    "--dry-run",
    "--restore",
    "--explain",
    "--fingerprint",
    "--only-long",
    "--only-approximate",
    "--skip-retimed",
}


class RecipeParser(Parser):
    """Collects the options of run.sh and of its stages as text, so that they can be forwarded."""

    def __init__(self) -> None:
        super().__init__("run", _DESCRIPTION)
        self.usage = "%(prog)s --src SRC --lang LANG --out OUT [options]"
        self._options_types = {name: load_command(name).options_type for name in STANDARD_STAGES}
        own_fields = map_option_names(RecipeOptions)
        sections = {"options of the recipe": own_fields}
        for command, (number, _, directory, _) in STANDARD_STAGES.items():
            title = f"stage {number}, {command}, writes OUT/{directory or 'report.html'}"
            sections[title] = map_option_names(self._options_types[command])
        counts = Counter(name for fields in sections.values() for name in fields)
        common, shared = "most used options", "options of several stages"
        titles = [common, *list(sections)[:1], shared, *list(sections)[1:]]
        groups = {title: self.add_argument_group(title) for title in titles}
        rows = {
            name: (shared if counts[name] > 1 else title, own_fields.get(name, field))
            for title, fields in sections.items()
            for name, field in fields.items()
            if name not in _EXCLUDED_OPTIONS
        }
        rows = {name: (common, rows.pop(name)[1]) for name in _COMMON_OPTIONS} | rows
        for name, (title, field) in rows.items():
            keywords = {} if field.is_boolean or name in own_fields else {"type": str}
            self.add_option(field, groups[title], action="append", **keywords)

    def parse_call(self, argv: Sequence[str]) -> Path:
        """Read the command line and its config files, and return OUT."""
        self._command_line = self._collect_values(argv)
        self._config: OptionValues = {}
        repeatable_names = [name for name, field in self.options.items() if field.is_repeatable]
        for path in self._command_line.pop("--config", []):
            words = read_config(path, self.options.keys() - {"--config"}, repeatable_names)
            self._config |= self._collect_values(words)
        if not (out := (self._config | self._command_line).get("--out", [""])[-1]):
            self.error("--out is required")
        return Path(out)

    def create_plan(self) -> RunPlan:
        """Rejects invalid options now, and not after the stages that precede theirs."""
        option_names = {name: map_option_names(each) for name, each in self._options_types.items()}
        plan = RunPlan(self._command_line, self._config, self.options, option_names)
        for stage in filter(plan.will_run, plan.stages):
            parser = Parser("run", None, option_names[stage.command].values())
            values = parser.parse_arguments(plan.list_arguments(stage.command))
            self._options_types[stage.command].from_values(values)
            for name, value in values.items():
                if isinstance(value, Path) and not value.is_file():
                    raise DataError(f"{format_option_name(name)} {value}: no such file.")
                if name == "cmd":
                    parse_cmd(value)
        plan.check_options_apply()
        return plan

    def _collect_values(self, argv: Sequence[str]) -> OptionValues:
        return {
            format_option_name(name): list(map(format_value, values))
            for name, values in self.parse_arguments(argv).items()
        }
