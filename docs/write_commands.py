"""Write docs/commands.md from each command's own parser. A test checks that the page is current."""

from pathlib import Path

from uttprep.cli.main import MODULES, load_command
from uttprep.cli.parser import format_default
from uttprep.cli.recipe_parser import RecipeParser
from uttprep.options import map_option_names
from uttprep.recipe.options import RecipeOptions

PAGE = Path(__file__).with_name("commands.md")
HEAD = """# Commands

Written from each command's `--help` by `python docs/write_commands.py`.

`uttprep NAME` and `steps/NAME.py` (or `local/NAME.py`) are the same program. Options are
`--name value` or `--name=value`, with `-` and `_` alike. Exit status: 0 done, 1 bad data or a
failed job, 2 bad usage.
"""


def escape_cell(text):
    return text.replace("|", "\\|")


def format_section(name, parser, options):
    usage = parser.usage.replace("%(prog)s", parser.prog)
    rows = ["| Argument | Default | Meaning |", "|---|---|---|"]
    cells = [(f"`{field.metavar}`", "", field.help) for field in parser.operands]
    for option, field in options.items():
        cells.append((f"`{option} {field.metavar}`", format_default(field), field.help))
    rows += [f"| {' | '.join(map(escape_cell, row))} |" for row in cells]
    description = f"```text\n{usage}\n\n{parser.description.strip()}\n```"
    return "\n\n".join([f"## {name}", description, "\n".join(rows)]) + "\n"


def format_page():
    sections = {"run": format_section("run", RecipeParser(), map_option_names(RecipeOptions))}
    for name in [name for name in MODULES if name != "run"]:
        parser = load_command(name).create_parser()
        sections[name] = format_section(name, parser, parser.options)
    contents = " · ".join(f"[{name}](#{name})" for name in sections) + "\n"
    return "\n".join([HEAD, contents, *sections.values()])


if __name__ == "__main__":
    PAGE.write_text(format_page(), "utf-8")
