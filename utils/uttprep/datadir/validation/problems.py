"""The problems of a directory, grouped by file and kind."""

from collections.abc import Collection
from dataclasses import dataclass, field

from uttprep.errors import format_count

_MAX_EXAMPLE_CHARACTERS = 300


@dataclass
class Problem:
    """All occurrences of one kind of problem in one file."""

    file: str
    description: str
    remedy: str
    count: int = 0
    examples: list[str] = field(default_factory=list)

    def __str__(self) -> str:
        count = f" ({self.count:,} times)" if self.count > 1 else ""
        lines = [f"{self.file}: {self.description}{count}"]
        lines += [f"    {_escape_example(example)}" for example in self.examples]
        if 0 < len(self.examples) < self.count:
            lines.append(f"    ... and {self.count - len(self.examples):,} more")
        return "\n".join([*lines, f"  {self.remedy}"] if self.remedy else lines)


class ProblemReport:
    """Counts every problem, and keeps the first `max_examples` of each kind."""

    def __init__(self, max_examples: int, ignored: Collection[str] = ()) -> None:
        self._max_examples, self._ignored = max_examples, ignored
        self.problems: dict[tuple[str, str, str], Problem] = {}

    def add(self, file: str, description: str, remedy: str, example: str = "") -> None:
        if description in self._ignored:
            return
        kind = file, description, remedy
        problem = self.problems.get(kind) or self.problems.setdefault(kind, Problem(*kind))
        problem.count += 1
        if example and len(problem.examples) < self._max_examples:
            problem.examples.append(example)

    def __len__(self) -> int:
        return sum(problem.count for problem in self.problems.values())

    def __str__(self) -> str:
        return "\n".join(map(str, self.problems.values()))

    def format_summary(self) -> str:
        kind_count = len(self.problems)
        kinds = f" of {kind_count} kinds" if 1 < kind_count < len(self) else ""
        return format_count(len(self), "problem") + kinds


def _escape_example(text: str) -> str:
    """Escape unprintable characters, so that they are visible and cannot control the terminal."""
    if len(text) > _MAX_EXAMPLE_CHARACTERS:
        text = f"{text[: _MAX_EXAMPLE_CHARACTERS // 2]} ... {text[-_MAX_EXAMPLE_CHARACTERS // 2 :]}"
    return "".join(char if char.isprintable() else f"<U+{ord(char):04X}>" for char in text)
