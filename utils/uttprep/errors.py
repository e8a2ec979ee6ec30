"""Errors that a user can act on, and message formatting. Commands print them with no traceback."""

from collections.abc import Collection, Iterable
from itertools import islice


class DataError(ValueError):
    """Invalid input or a failed job: exit status 1."""


class UsageError(ValueError):
    """An invalid option or argument: exit status 2."""


def format_os_error(error: OSError) -> str:
    cause = error.strerror or str(error)
    return f"{error.filename}: {cause}" if error.filename else cause


def format_truncated_list(items: Collection[str], max_items: int = 5) -> str:
    """One indented line for each of the first `max_items`, and a count of the remainder."""
    lines = [f"  {item}" for item in islice(items, max_items)]
    if len(items) > max_items:
        lines.append(f"  ... and {len(items) - max_items:,} more")
    return "\n".join(lines)


def format_count(count: int, noun: str) -> str:
    """`1 utterance`, `1,200 utterances`."""
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def format_suggestion(word: str, choices: Iterable[str], default: str) -> str:
    from difflib import get_close_matches

    matches = get_close_matches(word, choices, 1)
    return f"Did you mean {matches[0]}?" if matches else default


def format_option_name(field_name: str) -> str:
    """`audio_format` becomes `--audio-format`."""
    return f"--{field_name.replace('_', '-')}"
