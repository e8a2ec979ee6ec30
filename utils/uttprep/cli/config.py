"""Config files: one option per line. They are parsed as text and never run as shell code."""

import os
import re
import shlex
from collections.abc import Collection

from uttprep.errors import UsageError, format_suggestion
from uttprep.filesystem.text import read_text

_SETTING = re.compile(r"(?:export\s+)?-{0,2}([A-Za-z][\w-]*)(?:\s*([=:])\s*|\s+|$)(.*)")
_TYPOGRAPHIC_QUOTES = str.maketrans("“”‘’", '""""')


def read_config(
    path: str, known_names: Collection[str], repeatable_names: Collection[str] = ()
) -> list[str]:
    """The file as `--name=value` words. Lines are `name=value`, `--name value` or `name: value`."""
    if not os.path.exists(path):
        raise UsageError(f"--config {path}: no such file.")
    words: list[str] = []
    first_settings: dict[str, tuple[int, str]] = {}
    for line_number, line in enumerate(map(str.strip, read_text(path).split("\n")), 1):
        if not line or line.startswith("#"):
            continue
        location = f"{path} line {line_number}"
        if not (setting := _SETTING.fullmatch(line)):
            raise UsageError(f"{location}: expected name=value or a # comment, not {line[:80]!r}")
        name = "--" + setting[1].lower().replace("_", "-")
        if name not in known_names:
            names = (option[2:] for option in known_names)
            hint = format_suggestion(name[2:], names, "Begin a comment with #.")
            raise UsageError(f"{location}: unknown option {setting[1]!r}. {hint}")
        value = _parse_value(setting[3], location)
        if not value and setting[2]:
            continue  # As in a shell recipe, `name=` keeps the default.
        word = f"{name}={value}" if value else name
        first_line_number, first_word = first_settings.setdefault(name, (line_number, word))
        if first_word != word and name not in repeatable_names:
            raise UsageError(
                f"{location}: {name[2:]} has another value on line {first_line_number}."
            )
        words.append(word)
    return list(dict.fromkeys(words))


def _parse_value(text: str, location: str) -> str:
    """As in a shell, `~` and `$NAME` are expanded except in single quotes."""
    if text.startswith(tuple("'\"“‘")):
        lexer = shlex.shlex(
            text.translate(_TYPOGRAPHIC_QUOTES) if text[0] in "“‘" else text, posix=True
        )
        lexer.whitespace_split, lexer.escape = True, ""  # Backslashes belong to patterns.
        lexer.whitespace += ";"
        try:
            [value] = lexer
        except ValueError:
            raise UsageError(f"{location}: unbalanced quotes in {text[:80]!r}") from None
    else:
        value = re.split(r"(?:^|\s)#", text, maxsplit=1)[0].rstrip("; \t")
    return value if text.startswith("'") else os.path.expandvars(os.path.expanduser(value))
