"""Write docs/commands.md from each command's own parser. A test checks that the page is current."""

from pathlib import Path

from uttprep.cli.main import MODULES, load_command
from uttprep.cli.parser import format_default
from uttprep.cli.recipe_parser import create_run_parser

PAGE = Path(__file__).with_name("commands.md")
HEAD = """# Commands

Written from each command's `--help` by `python docs/write_commands.py`.

`uttprep NAME` and `steps/NAME.py` (or `local/NAME.py`) are the same program. Options are
`--name value` or `--name=value`, with `-` and `_` alike. Exit status: 0 done, 1 bad data or a
failed job, 2 bad usage.
"""


def escape_cell(text):
    return text.replace("|", "\\|").replace("%%", "%")


def format_section(name, parser):
    usage = parser.usage.replace("%(prog)s", parser.prog)
    rows = ["| Argument | Default | Meaning |", "|---|---|---|"]
    for action in parser.arguments:
        syntax = " ".join([*action.option_strings, action.metavar])
        fields = f"`{syntax}`", format_default(action), action.help.partition(" (default: ")[0]
        rows.append(f"| {' | '.join(map(escape_cell, fields))} |")
    description = f"```text\n{usage}\n\n{parser.description.strip()}\n```"
    return "\n\n".join([f"## {name}", description, "\n".join(rows)]) + "\n"


def format_page():
    parsers = {"run": create_run_parser()}
    parsers |= {name: load_command(name).create_parser() for name in MODULES if name != "run"}
    contents = " · ".join(f"[{name}](#{name})" for name in parsers) + "\n"
    return "\n".join([HEAD, contents, *(format_section(*pair) for pair in parsers.items())])


if __name__ == "__main__":
    PAGE.write_text(format_page(), "utf-8")
