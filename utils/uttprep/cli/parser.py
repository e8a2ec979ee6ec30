"""Argument parsing with the option syntax of Kaldi."""

import argparse
from collections import deque
from collections.abc import Iterable, Sequence
from functools import partial
from typing import Any, NoReturn, override

from msgspec import NODEFAULT

from uttprep.errors import UsageError, format_option_name
from uttprep.options import Field

_OPERAND_USAGE = {None: "{0}", "?": "[{0}]", "+": "{0} [{0} ...]"}


class Parser(argparse.ArgumentParser):
    """argparse with Kaldi's syntax: `_` for `-` in names, and booleans as `true|false`."""

    def __init__(
        self,
        name: str,
        description: str | None,
        options: Iterable[Field] = (),
        operands: Sequence[Field] = (),
    ) -> None:
        super().__init__(
            f"uttprep {name}",
            description=description,
            formatter_class=argparse.RawDescriptionHelpFormatter,
            argument_default=argparse.SUPPRESS,
            allow_abbrev=False,
        )
        self.operands = operands
        self.options: dict[str, Field] = {}
        """By name with dashes."""
        self.usage = "%(prog)s [options]"
        for field in operands:
            nargs = "+" if field.is_repeatable else "?" if field.default is None else None
            self.add_argument(field.name, nargs=nargs, **_describe_argument(field))
            self.usage += " " + _OPERAND_USAGE[nargs].format(field.metavar)
        for field in options:
            self.add_option(field)

    def add_option(self, field: Field, group: Any = None, **overrides: Any) -> None:
        """`overrides` are keywords of `add_argument`."""
        self.options[name := format_option_name(field.name)] = field
        keywords = _describe_argument(field)
        keywords["required"] = field.default is NODEFAULT
        keywords["action"] = "append" if field.is_repeatable else "store"
        if default := format_default(field):
            keywords["help"] += f" (default: {default.replace('%', '%%')})"
        (group or self).add_argument(name, **keywords | overrides)

    def parse_arguments(self, argv: Sequence[str]) -> dict[str, Any]:
        """The value of each field that is given. A boolean option with no value is true."""
        words, pending = [], deque(argv)
        while pending:
            word = pending.popleft()
            name, equals, value = word.partition("=")
            if field := self.options.get(name := name.replace("_", "-")):
                next_word = pending[0] if pending and not equals else ""
                if field.is_boolean and next_word.lower() not in ("true", "false"):
                    equals, value = "=", value if equals else "true"
                elif next_word.startswith("-") and next_word[1:2] not in "-h":
                    equals, value = "=", pending.popleft()  # argparse would take it for an option.
                word = name + equals + value
            words.append(word)
        return vars(self.parse_intermixed_args(words))

    @override
    def error(self, message: str) -> NoReturn:
        raise UsageError(f"{message}\nRun `{self.prog} --help` for the options.")


def format_default(field: Field) -> str:
    """An option's default as a user would type it; empty if it has none."""
    text = field.default_text
    return f'"{text}"' if text.isspace() else text


def _describe_argument(field: Field) -> dict[str, Any]:
    return {"type": partial(_parse_argument, field), "metavar": field.metavar, "help": field.help}


def _parse_argument(field: Field, text: str) -> object:
    try:
        return field.parse_text(text.lower() if field.syntax.choices else text)
    except ValueError as error:
        raise argparse.ArgumentTypeError(str(error)) from None
