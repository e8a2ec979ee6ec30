"""The file of --drop-list: utterance ids, saved by the report or written by hand."""

import re
from pathlib import Path

from uttprep.errors import DataError
from uttprep.filesystem.text import read_text
from uttprep.jobs.results import METADATA_DIRECTORY
from uttprep.quality.id_resolver import IdResolver, Matches
from uttprep.quality.review_table import SEPARATORS, read_review_table

DROP_LIST_REASON = "listed in --drop-list"
"""The reason in `dropped`, from which the report restores the previous selection."""
APPLIED_LIST_PATH = f"{METADATA_DIRECTORY}/drop_list"
"""filter_data_dir's copy of the file, for the report."""

_MAX_ID_WORDS = 4


def read_drop_list(path: Path, resolver: IdResolver, *, is_strict: bool = True) -> Matches:
    """The listed utterances of the resolver's set. With `is_strict`, every line must have an id.

    A comment or more columns may follow an id, so Kaldi tables and CSV files are accepted.
    A line that contains only ids lists all of them.
    """
    listed: Matches = {}
    unmatched = []
    lines = read_text(path).replace("\ufeff", "").split("\n")
    rows = list(enumerate(lines, 1))
    if table := read_review_table(path, lines, resolver):
        rows = [(row.number, row.cells[table.id_index]) for row in table.rows]
    for number, line in rows:
        if not (fields := _split_line(line.strip(), resolver)):
            if SEPARATORS.sub("", lines[number - 1])[:1] not in ("", "#"):
                unmatched.append((number, lines[number - 1]))
            continue
        # A speaker or a recording, as in utt2spk and segments, may be a source id too.
        first, *others = fields
        others = [field for field in others if not first.startswith(field)]
        if others and resolver.is_known(others[0]):
            unknown = [field for field in others if not resolver.is_known(field)]
            if unknown and is_strict:
                raise DataError(
                    f"{path} line {number} lists several ids, but {unknown[0][:100]!r} is no "
                    "utterance. Write one id on each line, and start a comment with #."
                )
        else:
            others = []
        for name in first, *others:
            listed |= resolver.resolve_id(name)
    if is_strict:
        resolver.raise_if_unmatched(path, unmatched)
    return listed


def _split_line(line: str, resolver: IdResolver) -> list[str]:
    """The fields of a line that starts with an id, which may contain spaces, commas or quotes."""
    if resolver.is_known(line):
        return [line]
    line = re.split(r"\s#", line, maxsplit=1)[0]
    words = line.split()
    candidates = [words, list(filter(None, SEPARATORS.split(line)))]
    candidates += [[" ".join(words[:count])] for count in range(2, _MAX_ID_WORDS + 1)]
    candidates.append([re.split(r"[\t,;|]", line, maxsplit=1)[0].strip('" ')])
    return next((fields for fields in candidates if fields and resolver.is_known(fields[0])), [])
