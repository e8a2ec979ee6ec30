"""Argument parsing with the option syntax of Kaldi."""

import argparse
from collections import deque
from collections.abc import Callable, Sequence
from typing import Any, NoReturn, override

from uttprep.errors import UsageError


def parse_boolean(text: str) -> bool:
    """Option type: `true` or `false`. An option with no value means true."""
    if text.lower() not in ("true", "false"):
        raise argparse.ArgumentTypeError(f"expected true or false, not {text!r}")
    return text.lower() == "true"


def format_default(action: argparse.Action) -> str:
    """An option's default as a user would type it; empty if it has none."""
    if not action.option_strings or action.default in (None, argparse.SUPPRESS, [], (), ""):
        return ""
    text = str(action.default).lower() if action.type is parse_boolean else str(action.default)
    return f'"{text}"' if text.isspace() else text


def format_metavar(action: argparse.Action) -> str:
    if action.metavar:
        return str(action.metavar)
    if action.choices:
        return "{" + ",".join(map(str, action.choices)) + "}"
    return "true|false" if action.type is parse_boolean else action.dest.upper()


class Parser(argparse.ArgumentParser):
    """argparse with Kaldi's syntax: `_` for `-` in names, and booleans as `true|false`."""

    def __init__(self, name: str, description: str | None) -> None:
        self.arguments: list[argparse.Action] = []
        """Positional arguments and options, in order of definition."""
        self.repeatable_names: set[str] = set()
        self.checks: list[Callable[[argparse.Namespace], None]] = []
        """Each rejects conflicting options. run.sh applies them before its first stage."""
        super().__init__(
            f"uttprep {name}",
            description=description,
            formatter_class=argparse.RawDescriptionHelpFormatter,
            allow_abbrev=False,
        )

    @override
    def add_argument(self, *names: str, **keywords: Any) -> argparse.Action:
        if keywords.get("choices"):
            keywords.setdefault("type", str.lower)
        if keywords.get("action") == "append":
            self.repeatable_names.update(names)
        action = super().add_argument(*names, **keywords)
        if action.dest == "help":
            return action
        action.metavar = format_metavar(action)
        if default := format_default(action):
            action.help = f"{action.help} (default: {default.replace('%', '%%')})"
        self.arguments.append(action)
        return action

    @property
    def options(self) -> dict[str, argparse.Action]:
        """The action of each option, by its name with dashes."""
        return {name: action for action in self.arguments for name in action.option_strings}

    @property
    def operands(self) -> list[argparse.Action]:
        return [action for action in self.arguments if not action.option_strings]

    def parse_arguments(self, argv: Sequence[str]) -> argparse.Namespace:
        words, pending, options = [], deque(argv), self.options
        while pending:
            word = pending.popleft()
            name, equals, value = word.partition("=")
            if action := options.get(name := name.replace("_", "-")):
                next_word = pending[0] if pending and not equals else ""
                if action.type is parse_boolean and next_word.lower() not in ("true", "false"):
                    equals, value = "=", value if equals else "true"
                elif next_word.startswith("-") and next_word[1:2] not in "-h":
                    equals, value = "=", pending.popleft()  # argparse would take it for an option.
                word = name + equals + value
            words.append(word)
        args = self.parse_intermixed_args(words)
        for check in self.checks:
            check(args)
        return args

    @override
    def error(self, message: str) -> NoReturn:
        raise UsageError(f"{message}\nRun `{self.prog} --help` for the options.")
