"""The file of --text-corrections: a line `UTT TRANSCRIPT` for each transcript to replace.

The report saves this file. A spreadsheet's CSV or TSV is accepted too.
"""

import csv
import logging
import re
from contextlib import suppress
from pathlib import Path

from uttprep.datadir.directory import DataDir
from uttprep.datadir.table import read_blocks, read_table, write_table
from uttprep.errors import DataError, format_count
from uttprep.filesystem.text import read_text
from uttprep.jobs.results import METADATA_DIRECTORY
from uttprep.quality.drop_list import warn_about_unmatched_lines
from uttprep.quality.id_resolver import IdResolver
from uttprep.quality.spreadsheet import ID_HEADERS, read_named_columns

log = logging.getLogger(__name__)

# A Kaldi table, from which the report and explain_utt learn what the stage applied.
_APPLIED_PATH = f"{METADATA_DIRECTORY}/text_corrections"
_DELIMITER = re.compile(r"[\t,;|]")
_MAX_ID_WORDS = 4
_TEXT_HEADERS = ("correction", "corrected", "text", "transcript", "transcription", "sentence")


def load_corrections(path: Path, source: DataDir, staging_directory: Path) -> dict[str, str]:
    """The corrected transcripts by utterance of `source`. The last line for an id applies."""
    ids = {utt for block in read_blocks(source.get_path("text")) for utt in block.keys}
    resolver, corrections, unmatched = IdResolver(source, ids), {}, []
    lines = read_text(path).replace("\ufeff", "").split("\n")
    rows = read_named_columns(lines, ID_HEADERS, _TEXT_HEADERS)
    if rows is None:
        numbered = enumerate(map(str.strip, lines), 1)
        rows = [(n, _split_line(line, resolver)) for n, line in numbered if line.strip('\t,;|" ')]
    for number, (name, *cells) in rows:
        line, matches, cells = (
            lines[number - 1],
            resolver.resolve_id(name),
            list(filter(None, cells)),
        )
        if not matches:
            if not name.startswith("#") and not resolver.is_of_another_set(name.lstrip('"')):
                unmatched.append(f"line {number}: {line[:100]}")
        elif len(matches) == len(cells) == 1:
            corrections[matches[0]] = " ".join(cells[0].split())
        else:
            problem = (
                f"its id refers to {len(matches)} utterances, such as {matches[0]}"
                if len(matches) > 1
                else f"{len(cells)} columns follow its id"
                if cells
                else "it has no transcript (--drop-list drops utterances)"
            )
            raise DataError(
                f"{path} line {number}: {problem}: {line[:100]!r}. "
                "Write one utterance id, a space, and the whole transcript."
            )
    warn_about_unmatched_lines(path, source, unmatched)
    log.info(f"replaced {format_count(len(corrections), 'transcript')} from {path}")
    (staging_directory / METADATA_DIRECTORY).mkdir(exist_ok=True)
    write_table(staging_directory / _APPLIED_PATH, corrections)
    return corrections


def read_applied_corrections(directory: Path) -> dict[str, str]:
    """The corrections that tokenize_text applied when it wrote `directory`."""
    path = directory / _APPLIED_PATH
    return read_table(path) if path.is_file() else {}


def _split_line(line: str, resolver: IdResolver) -> list[str]:
    """The id and the other columns of a line without a header; only `line` if it has no id."""
    # After an id and a space, delimiters belong to the transcript.
    is_kaldi_line = " " in line and resolver.resolve_id(line.partition(" ")[0]) and "\t" not in line
    if not is_kaldi_line and (delimiter := _DELIMITER.search(line)):
        cells = line.split(delimiter[0])
        with suppress(csv.Error):  # Quotes that are not CSV quoting belong to the transcript.
            cells = next(
                csv.reader([line], delimiter=delimiter[0], strict=True, skipinitialspace=True)
            )
        if resolver.resolve_id(cells[0].strip()):
            return [cell.strip() for cell in cells]
    for word_count in range(1, _MAX_ID_WORDS + 1):  # A set's name may contain spaces.
        fields = line.split(None, word_count)
        if resolver.resolve_id(name := " ".join(fields[:word_count])):
            return [name, *fields[word_count:]]
    return [line]
