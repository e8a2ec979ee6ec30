"""The sets of a run: the source and output directory of each, and what each stage does to it."""

import os
import re
import shlex
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import NamedTuple

from uttprep.datadir.schema import FINGERPRINTS_FILENAME
from uttprep.errors import UsageError
from uttprep.importers.files import CorpusSource, find_split
from uttprep.quality.run_layout import PrecedingSet, RunLayout
from uttprep.stage.pipeline import read_pipeline

_TEST_SET_NAME = re.compile(r"(?:dev)?(?:test(?:s|ing)?|eval(?:uation)?)(?:sets?|data)?")
_DEV_SET_NAME = re.compile(r"(?:dev(?:elopment)?|val(?:id(?:ation)?)?)(?:sets?|data)?")
_WORD = re.compile(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])")


class SetPlan(NamedTuple):
    source: str
    directory: str
    is_test: bool


def plan_sets(source: str, output_directory: str, sets: str, test_sets: str) -> Iterator[SetPlan]:
    """`sets` and `test_sets` are the values of those options."""
    test_paths, paths = _parse_set_list(test_sets), _parse_set_list(sets)
    paths |= {name: path or paths.get(name, "") for name, path in test_paths.items()}
    if not paths:
        yield SetPlan(escape_operand(source), output_directory, False)
    for name, path in paths.items():
        if "/" in name or name.startswith(".") or name in ("", "log"):
            raise UsageError(f"--sets: {name!r} is not a valid directory name. Write NAME=PATH.")
        found = os.path.join(source, path) if path else find_split(source, name)
        is_test = name in test_paths or is_test_set_name(name)
        yield SetPlan(escape_operand(found), f"{output_directory}/{name}", is_test)


def is_test_set_name(name: str) -> bool:
    """True of `test_clean`, `eval2000` and `TestOther`, but not of `latest` or `medieval`."""
    return any(_TEST_SET_NAME.fullmatch(word.lower()) for word in _WORD.findall(name))


def list_preceding_sets(directory: Path) -> list[PrecedingSet]:
    """For a stage directory of a run. The order is test, dev, other and training sets."""
    if not (others := RunLayout(directory).list_other_sets()):
        return []
    options = read_pipeline(others[0].parent.parent).options
    names, test_names = (
        _parse_set_list(options.get(name, [""])[-1]) for name in ("--sets", "--test-sets")
    )

    def get_rank(name: str) -> tuple[int, str]:
        if name in test_names or is_test_set_name(name):
            return 0, name
        if any(_DEV_SET_NAME.fullmatch(word.lower()) for word in _WORD.findall(name)):
            return 1, name
        return 3 if "train" in name.lower() else 2, name

    own_rank = get_rank(Path(os.path.abspath(directory)).parent.name)
    tables = {get_rank(path.parent.name): path / FINGERPRINTS_FILENAME for path in others}
    return [
        PrecedingSet(name, path, level < own_rank[0])
        for (level, name), path in sorted(tables.items())
        # OUT may still have a set that was renamed since, which is no original unless it is a test.
        if (level, name) < own_rank and path.is_file() and (name in names or not level)
    ]


def check_set_source(plan: SetPlan, stage_directories: Iterable[str]) -> None:
    CorpusSource(plan.source)
    for name in stage_directories:
        if Path(plan.source).resolve().is_relative_to(Path(plan.directory, name).resolve()):
            raise UsageError(f"the recipe would replace {plan.source}. Choose another --out.")


def escape_operand(path: str) -> str:
    return f"./{path}" if path.startswith("-") else path


def _parse_set_list(text: str) -> dict[str, str]:
    lexer = shlex.shlex(text, posix=True)
    lexer.whitespace += ",\N{NO-BREAK SPACE}"
    lexer.whitespace_split, lexer.commenters = True, ""
    try:
        return dict(word.partition("=")[::2] for word in lexer)
    except ValueError as error:
        raise UsageError(f"--sets {text!r}: {error}") from None
