"""The file of --drop-list: utterance ids, saved by the report or written by hand."""

import logging
import re
from collections.abc import Container
from pathlib import Path

from uttprep.datadir.directory import DataDir
from uttprep.errors import format_count, format_truncated_list
from uttprep.filesystem.text import read_text
from uttprep.quality.id_resolver import IdResolver
from uttprep.quality.spreadsheet import ID_HEADERS, read_named_columns

log = logging.getLogger(__name__)

DROP_LIST_REASON = "listed in --drop-list"
"""The reason in `dropped`, from which the report restores the previous selection."""

_SEPARATORS = re.compile(r"""[\s,;|"'\ufeff]+""")


def read_drop_list(path: Path, data: DataDir, ids: Container[str]) -> set[str]:
    """The listed utterances among `ids`.

    A comment or more columns may follow an id, so Kaldi tables and CSV files are accepted.
    A line that contains only ids lists all of them.
    """
    resolver, listed, unmatched = IdResolver(data, ids), set[str](), []
    lines = read_text(path).split("\n")
    rows = read_named_columns(lines, ID_HEADERS)
    stripped = enumerate(map(str.strip, lines), 1)
    for number, line in stripped if rows is None else ((n, cells[0]) for n, cells in rows):
        if not (cells := list(filter(None, _SEPARATORS.split(line)))):
            continue
        # A former id may contain spaces, and any id may contain a comma or a quote.
        for fields in [line], line.split(), cells:
            if first := resolver.resolve_id(fields[0]):
                others = list(map(resolver.resolve_id, fields[1:]))
                listed.update(first, *(others if all(others) else ()))
                break
        else:
            if not line.startswith("#") and not resolver.is_of_another_set(line.lstrip('"')):
                unmatched.append(f"line {number}: {line[:100]}")
    warn_about_unmatched_lines(path, data, unmatched)
    return listed


def warn_about_unmatched_lines(path: Path, data: DataDir, lines: list[str]) -> None:
    if lines:
        log.warning(
            f"ignored {format_count(len(lines), 'line')} of {path} whose first field is no "
            f"utterance of {data.path}:\n{format_truncated_list(lines, 3)}"
        )
