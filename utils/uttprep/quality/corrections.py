"""The file of --text-corrections: a line `UTT TRANSCRIPT` for each transcript to replace.

The report saves this file. A spreadsheet's CSV or TSV is accepted too.
"""

import csv
import os
import re
import zlib
from collections.abc import Iterator, Mapping
from contextlib import suppress
from functools import cache
from pathlib import Path

from uttprep.datadir.directory import DataDir
from uttprep.datadir.lookup import lookup_values
from uttprep.datadir.table import read_table, write_table
from uttprep.errors import DataError, format_count
from uttprep.importers.transcripts import normalize_whitespace
from uttprep.jobs.results import METADATA_DIRECTORY
from uttprep.program import log
from uttprep.quality.id_resolver import IdResolver
from uttprep.quality.review_file import MAX_ID_WORDS, ReviewFile

# A Kaldi table, from which the report and explain_utt learn what the stage applied.
_APPLIED_PATH = f"{METADATA_DIRECTORY}/text_corrections"
_FIRST_CELL = re.compile(r"""("[^"]*" *|[^\t,;|]*)([\t,;|])""")
_PLACEHOLDER = re.compile(r"<withheld:[0-9a-f]{8}>")
_MAX_LINES_PER_ROW = 1000


def load_corrections(path: Path, source: DataDir, staging_directory: Path) -> dict[str, str]:
    """The corrected transcripts by utterance of `source`. The last line for an id applies."""
    resolver, corrections, unmatched = IdResolver(source), {}, []
    file, read_earlier = ReviewFile(path, resolver), cache(read_applied_corrections)
    utts_by_name: dict[str, tuple[int, str]] = {}

    def parse_transcript(utt: str, cells: list[str]) -> str:
        if not cells:
            raise DataError("it has no transcript (--drop-list drops utterances)")
        if len(cells) > 1:
            raise DataError(f"{len(cells)} columns follow its id")
        if not _PLACEHOLDER.fullmatch(text := normalize_whitespace(cells[0])):
            return text
        for directory in resolver.layout.siblings:
            if format_placeholder(earlier := read_earlier(directory).get(utt, "")) == text:
                return earlier
        raise DataError("it stands for a correction of an earlier run, whose output is gone")

    for number, (name, *cells) in _read_rows(file):
        try:
            if utt := _find_utterance(name, resolver):
                corrections[utt] = parse_transcript(utt, list(filter(None, cells)))
                utts_by_name[name] = number, utt
            elif not name.startswith("#") and not resolver.is_known(name):
                unmatched.append(number)
        except DataError as error:
            raise DataError(
                f"{path} line {number}: {error}: {file.lines[number - 1][:100]!r}. "
                "Write one utterance id, a space, and the whole transcript."
            ) from None
    file.raise_if_unmatched(unmatched)
    _check_other_sets(path, utts_by_name, resolver)
    # The report saves this table again, so it includes utterances that an earlier stage dropped.
    (staging_directory / METADATA_DIRECTORY).mkdir(exist_ok=True)
    write_table(staging_directory / _APPLIED_PATH, corrections)
    corrections = {utt: text for utt, text in corrections.items() if utt in resolver.ids}
    log.info(f"replaced {format_count(len(corrections), 'transcript')} from {path}")
    return corrections


def read_applied_corrections(directory: Path) -> dict[str, str]:
    """The corrections that tokenize_text applied when it wrote `directory`."""
    path = directory / _APPLIED_PATH
    return read_table(path) if os.path.isfile(path) else {}


def format_placeholder(text: str) -> str:
    """What the report has, and saves, in place of the correction of a dropped utterance."""
    return f"<withheld:{zlib.crc32(text.encode()):08x}>"


def _find_utterance(name: str, resolver: IdResolver) -> str | None:
    if not (matches := resolver.resolve_id(name)):
        return None
    utts = resolver.list_ids(name)
    if len(utts) > 1:
        raise DataError(f"its id refers to {len(utts)} utterances, such as {utts[0]}")
    if utts and list(matches) != utts and utts[0] not in (name, name.partition("/")[2]):
        raise DataError(f"its id refers to only a part of {utts[0]}")
    return utts[0] if utts else next(iter(matches))


def _check_other_sets(
    path: Path, utts_by_name: Mapping[str, tuple[int, str]], resolver: IdResolver
) -> None:
    """A plain id applies to every set, so it must be the same utterance in each."""
    names = [name for name in utts_by_name if not resolver.layout.is_this_set(name.split("/")[0])]
    texts = lookup_values(resolver.data.path / "text", {utts_by_name[name][1] for name in names})
    for other in resolver.other_sets if names else ():
        pairs = [(name, utt) for name in names for utt in other.list_ids(name)]
        other_texts = lookup_values(other.data.path / "text", {utt for _, utt in pairs})
        for name, other_utt in pairs:
            number, utt = utts_by_name[name]
            if utt in texts and other_texts.get(other_utt, texts[utt]) != texts[utt]:
                raise DataError(
                    f"{path} line {number}: {name} has different transcripts in "
                    f"{resolver.data.path} and {other.data.path}. Write SET/{name}."
                )


def _read_rows(file: ReviewFile) -> Iterator[tuple[int, list[str]]]:
    """The line number of each row, and its id followed by its transcript."""
    if file.names:
        text_index = file.find_text_column()
        for number, cells, error, _ in file.rows:
            if error:
                raise DataError(f"{file.path} line {number}: {error}.")
            # Beside the old transcripts, only some rows have a new one.
            if cells[text_index] or len(cells) == 2:
                yield number, [cells[file.id_index], cells[text_index]]
        return
    index = 0
    while index < len(file.lines):
        cells, line_count = _split_row(file.lines, index, file.resolver)
        if file.lines[index].strip().strip('\t,;|" '):
            yield index + 1, cells
        index += line_count


def _split_row(lines: list[str], index: int, resolver: IdResolver) -> tuple[list[str], int]:
    """The cells of the row at `lines[index]`, or only that line if it has no id; its line count."""
    line = lines[index].strip()

    def continue_cell() -> Iterator[str]:
        yield f"{line}\n"
        for next_line in lines[index + 1 : index + _MAX_LINES_PER_ROW]:
            if (cell := _FIRST_CELL.match(next_line)) and resolver.is_known(cell[1].strip('" ')):
                return
            yield f"{next_line.rstrip()}\n"

    # After an id and a space, delimiters belong to the transcript.
    first_word = line.partition(" ")[0]
    is_kaldi_line = " " in line and "\t" not in line and resolver.is_known(first_word)
    if not is_kaldi_line and (first_cell := _FIRST_CELL.match(line)):
        cells, line_count = line.split(mark := first_cell[2]), 1
        reader = csv.reader(continue_cell(), delimiter=mark, strict=True, skipinitialspace=True)
        with suppress(csv.Error):  # Quotes that are not CSV quoting belong to the transcript.
            cells, line_count = next(reader), reader.line_num
        if resolver.is_known(cells[0].strip()):
            return [cell.strip() for cell in cells], line_count
    for word_count in range(1, MAX_ID_WORDS + 1):
        fields = line.split(None, word_count)
        if resolver.is_known(name := " ".join(fields[:word_count])):
            return [name, *fields[word_count:]], 1
    return [line], 1
