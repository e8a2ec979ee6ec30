"""The problems of a directory, grouped by file and kind."""

from collections import Counter
from collections.abc import Collection

from uttprep.errors import format_count

DEFAULT_MAX_EXAMPLES = 5
_MAX_EXAMPLE_CHARACTERS = 300

type ProblemKind = tuple[str, str, str]
"""The file name, the description and the remedy."""


class ProblemReport:
    """Counts every problem, and keeps the first `max_examples` of each kind."""

    def __init__(self, max_examples: int, ignored: Collection[str] = ()) -> None:
        self._max_examples, self._ignored = max_examples, ignored
        self._counts: Counter[ProblemKind] = Counter()
        self._examples: dict[ProblemKind, list[str]] = {}

    def add(self, file: str, description: str, remedy: str, example: str = "") -> None:
        if description in self._ignored:
            return
        kind = file, description, remedy
        self._counts[kind] += 1
        examples = self._examples.setdefault(kind, [])
        if example and len(examples) < self._max_examples:
            examples.append(example)

    def __len__(self) -> int:
        return self._counts.total()

    def __str__(self) -> str:
        lines = []
        for kind, examples in self._examples.items():
            (file, description, remedy), count = kind, self._counts[kind]
            lines.append(f"{file}: {description}{f' ({count:,} times)' if count > 1 else ''}")
            lines += [f"    {_escape_example(example)}" for example in examples]
            if 0 < len(examples) < count:
                lines.append(f"    ... and {count - len(examples):,} more")
            if remedy:
                lines.append(f"  {remedy}")
        return "\n".join(lines)

    def format_summary(self) -> str:
        kinds = len(self._counts)
        suffix = f" of {kinds} kinds" if 1 < kinds < len(self) else ""
        return format_count(len(self), "problem") + suffix


def _escape_example(text: str) -> str:
    """Escape unprintable characters, so that they are visible and cannot control the terminal."""
    if len(text) > _MAX_EXAMPLE_CHARACTERS:
        text = f"{text[: _MAX_EXAMPLE_CHARACTERS // 2]} ... {text[-_MAX_EXAMPLE_CHARACTERS // 2 :]}"
    return "".join(char if char.isprintable() else f"<U+{ord(char):04X}>" for char in text)
