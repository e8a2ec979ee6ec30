"""Check a table line by line, as Kaldi reads it, to report the line number of each problem."""

import codecs
import re
from collections.abc import Container, Iterator
from pathlib import Path

from uttprep.datadir.validation.problems import ProblemReport
from uttprep.datadir.validation.rules import (
    OPEN_END,
    RULES,
    Violation,
    check_line,
    describe_character,
)

REPAIR_REMEDY = "fix_data_dir repairs this."
_FIELDS = re.compile(r"(\s*)(\S+)(\s*)(.*)", re.DOTALL)

type NumberedRow = tuple[int, str, str, str]
"""The line number, key, separator and value."""


def check_rows(
    path: Path, problems: ProblemReport, fallback: str, invalid_keys: Container[str] | None = None
) -> Iterator[NumberedRow]:
    """The first row of each key. `fallback` is what fix_data_dir does with an invalid line.

    `invalid_keys`, if known, are the keys that are duplicated or invalid after normalization.
    """
    name = path.name
    first_rows: dict[str, tuple[int, int]] = {}
    previous_key = ""
    for number, line in _read_numbered_lines(path, problems):
        key, separator, value = line.partition(" ")
        is_normalized = key and line.isprintable() and value == value.strip()
        if not is_normalized:
            if not line or line.isspace():
                problems.add(name, "a blank line", REPAIR_REMEDY, f"line {number}")
                continue
            key, separator, value = _split_irregular_line(name, number, line, problems)
        if not is_normalized or invalid_keys is None or key in invalid_keys:
            first_number, value_hash = first_rows.setdefault(key, (number, hash(value)))
            if first_number != number:
                description, remedy = "a duplicate line", REPAIR_REMEDY
                if value_hash != hash(value):
                    description = "an id with conflicting values"
                    remedy = f"Delete the wrong line. Otherwise {fallback}"
                problems.add(
                    name, description, remedy, f"lines {first_number} and {number}: {line}"
                )
                continue
            if name in RULES and (violation := check_line(name, key, value)):
                example = f"{violation.detail} in {line}" if violation.detail else line
                remedy = _get_remedy(name, key, value, violation, fallback)
                problems.add(name, violation.kind, remedy, f"line {number}: {example}")
        if key < previous_key:
            example = f"line {number}: {key} comes after {previous_key}"
            problems.add(name, "not in byte order", REPAIR_REMEDY, example)
        previous_key = key
        yield number, key, separator, value


def _split_irregular_line(
    name: str, number: int, line: str, problems: ProblemReport
) -> tuple[str, str, str]:
    before, key, separator, rest = _FIELDS.split(line, 1)[1:5]
    value = rest.rstrip()
    if irregular := (before + separator + rest[len(value) :]).strip(" \t"):
        example = f"line {number}: {describe_character(irregular[0])} in {line}"
        problems.add(name, "whitespace other than space or tab", REPAIR_REMEDY, example)
    return key, separator, value


def _get_remedy(name: str, key: str, value: str, violation: Violation, fallback: str) -> str:
    if violation.kind == OPEN_END:
        return "Kaldi's validator rejects it. fix_data_dir substitutes the recording's duration."
    remaining_violation = check_line(name, key, RULES[name].repair_value(value))
    return f"Correct it. Otherwise {fallback}" if remaining_violation else REPAIR_REMEDY


def _read_numbered_lines(path: Path, problems: ProblemReport) -> Iterator[tuple[int, str]]:
    name = path.name
    with path.open("rb") as file:
        utf16 = file.read(2) in (codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)
    if utf16:
        problems.add(name, "saved as UTF-16, which Kaldi cannot read", REPAIR_REMEDY)
    # Not `stream_text`, which hides the byte-order marks and line ends that this reports.
    with path.open(encoding="utf-16" if utf16 else "utf-8", newline="\n") as file:
        for number, line in enumerate(file, 1):
            if line[-1] == "\n" and "\r" not in line and line[0] != "\ufeff":
                yield number, line[:-1]
                continue
            if not line.endswith("\n"):
                if number == 1 and "\r" in line:
                    problems.add(name, "lines end with CR, and not with LF", REPAIR_REMEDY)
                    yield from enumerate(line.removesuffix("\r").lstrip("\ufeff").split("\r"), 1)
                    return
                problems.add(name, "no newline at the end", REPAIR_REMEDY, f"line {number}")
            line = line.removesuffix("\n")
            if line.endswith("\r"):
                problems.add(name, "a Windows line end (CRLF)", REPAIR_REMEDY, f"line {number}")
            if line.startswith("\ufeff"):
                problems.add(
                    name, "a byte-order mark before the id", REPAIR_REMEDY, f"line {number}"
                )
            yield number, line.rstrip("\r").lstrip("\ufeff")
