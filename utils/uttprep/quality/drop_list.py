"""The file of --drop-list: utterance ids, saved by the report or written by hand."""

import re
from pathlib import Path

from uttprep.errors import DataError
from uttprep.jobs.results import METADATA_DIRECTORY
from uttprep.quality.id_resolver import IdResolver, Matches
from uttprep.quality.review_file import MAX_ID_WORDS, SEPARATORS, ReviewFile

DROP_LIST_REASON = "listed in --drop-list"
"""The reason in `dropped`, from which the report restores the previous selection."""
APPLIED_LIST_PATH = f"{METADATA_DIRECTORY}/drop_list"
"""filter_data_dir's copy of the file, for the report."""


def read_drop_list(path: Path, resolver: IdResolver, *, is_strict: bool = True) -> Matches:
    """The listed utterances of the resolver's set. With `is_strict`, every line must have an id.

    A comment or more columns may follow an id, so Kaldi tables and CSV files are accepted.
    A line that contains only ids lists all of them.
    """
    listed: Matches = {}
    file, unmatched = ReviewFile(path, resolver), []
    cells = ((row.number, row.cells[file.id_index]) for row in file.rows)
    for number, line in cells if file.names else enumerate(file.lines, 1):
        if not (fields := _split_line(line.strip(), resolver)):
            if SEPARATORS.sub("", file.lines[number - 1])[:1] not in ("", "#"):
                unmatched.append(number)
            continue
        # A speaker or a recording, as in utt2spk and segments, may be a source id too.
        others = [field for field in fields[1:] if not fields[0].startswith(field)]
        for name in fields[:1] + (others if others and resolver.is_known(others[0]) else []):
            if is_strict and name != fields[0] and not resolver.is_known(name):
                raise DataError(
                    f"{path} line {number} lists several ids, but {name[:100]!r} is no "
                    "utterance. Write one id on each line, and start a comment with #."
                )
            listed |= resolver.resolve_id(name)
    file.raise_if_unmatched(unmatched if is_strict else [])
    return listed


def _split_line(line: str, resolver: IdResolver) -> list[str]:
    """The fields of a line that starts with an id, which may contain spaces, commas or quotes."""
    if resolver.is_known(line):
        return [line]
    line = re.split(r"\s#", line, maxsplit=1)[0]
    words = line.split()
    candidates = [words, list(filter(None, SEPARATORS.split(line)))]
    candidates += [[" ".join(words[:count])] for count in range(2, MAX_ID_WORDS + 1)]
    candidates.append([re.split(r"[\t,;|]", line, maxsplit=1)[0].strip('" ')])
    return next((fields for fields in candidates if fields and resolver.is_known(fields[0])), [])
