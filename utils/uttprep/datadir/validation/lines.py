"""Check a table line by line, as Kaldi reads it, to report the line number of each problem."""

import codecs
import re
from collections.abc import Callable, Container, Iterator
from pathlib import Path

from uttprep.datadir.validation.problems import ProblemReport
from uttprep.datadir.validation.rules import OPEN_END, RULES, check_line, describe_character

REPAIR_REMEDY = "fix_data_dir repairs this."
_FIELDS = re.compile(r"(\s*)(\S+)(\s*)(.*)", re.DOTALL)


def check_rows(
    path: Path, problems: ProblemReport, fallback: str, invalid_keys: Container[str] | None = None
) -> Iterator[tuple[int, str, str, str]]:
    """The line number, key, separator and value of the first row of each key.

    `fallback` is what fix_data_dir does with an invalid line. `invalid_keys`, if known, are the
    keys that are duplicated or invalid after normalization.
    """

    def report_problem(description: str, example: str = "", remedy: str = REPAIR_REMEDY) -> None:
        problems.add(name, description, remedy, example)

    name, previous_key = path.name, ""
    first_rows: dict[str, tuple[int, int]] = {}
    for number, line in _read_numbered_lines(path, report_problem):
        key, separator, value = line.partition(" ")
        is_normalized = key and line.isprintable() and value == value.strip()
        if not is_normalized:
            if not (match := _FIELDS.match(line)):
                report_problem("a blank line", f"line {number}")
                continue
            before, key, separator, value = match[1], match[2], match[3], match[4].rstrip()
            if irregular := (before + separator + match[4][len(value) :]).strip(" \t"):
                example = f"line {number}: {describe_character(irregular[0])} in {line}"
                report_problem("whitespace other than space or tab", example)
        if not is_normalized or invalid_keys is None or key in invalid_keys:
            first_number, value_hash = first_rows.setdefault(key, (number, hash(value)))
            if first_number != number:
                example = f"lines {first_number} and {number}: {line}"
                if value_hash == hash(value):
                    report_problem("a duplicate line", example)
                else:
                    remedy = f"Delete the wrong line. Otherwise {fallback}"
                    report_problem("an id with conflicting values", example, remedy)
                continue
            if name in RULES and (violation := check_line(name, key, value)):
                example = f"{violation.detail} in {line}" if violation.detail else line
                remedy = f"Correct it. Otherwise {fallback}"
                if violation.kind == OPEN_END:
                    remedy = "Kaldi rejects it. fix_data_dir substitutes the recording's duration."
                elif not check_line(name, key, RULES[name].repair_value(value)):
                    remedy = REPAIR_REMEDY
                report_problem(violation.kind, f"line {number}: {example}", remedy)
        if key < previous_key:
            report_problem("not in byte order", f"line {number}: {key} comes after {previous_key}")
        previous_key = key
        yield number, key, separator, value


def _read_numbered_lines(
    path: Path, report_problem: Callable[..., None]
) -> Iterator[tuple[int, str]]:
    with path.open("rb") as file:
        if is_utf16 := file.read(2) in (codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE):
            report_problem("saved as UTF-16, which Kaldi cannot read")
    # Not `stream_text`, which hides the byte-order marks and line ends that this reports.
    with path.open(encoding="utf-16" if is_utf16 else "utf-8", newline="\n") as file:
        for number, line in enumerate(file, 1):
            if line[-1] != "\n":
                if number == 1 and "\r" in line:
                    report_problem("lines end with CR, and not with LF")
                    yield from enumerate(line.removesuffix("\r").lstrip("\ufeff").split("\r"), 1)
                    return
                report_problem("no newline at the end", f"line {number}")
            if line[0] == "\ufeff":
                report_problem("a byte-order mark before the id", f"line {number}")
            if (line := line.removesuffix("\n"))[-1:] == "\r":
                report_problem("a Windows line end (CRLF)", f"line {number}")
            yield number, line.rstrip("\r").lstrip("\ufeff")
