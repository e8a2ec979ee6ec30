"""A corpus that one table lists: the table itself, or a directory that contains it."""

import os
import re
from collections import Counter
from collections.abc import Callable, Container, Sequence
from contextlib import suppress
from functools import cache, partial
from pathlib import Path

from uttprep.errors import DataError
from uttprep.importers.corpus import Corpus, ImportPlan, SkippedUtterance
from uttprep.importers.files import CorpusSource, get_audio_stem, is_documentation
from uttprep.importers.formats.folder import deduplicate_log, find_transcripts, is_recording_file
from uttprep.importers.options import ImportOptions
from uttprep.importers.pairing import SPLIT_NAMES, get_directory_speakers, pair_files
from uttprep.importers.registry import CorpusFormat, TableFormat, get_extensions
from uttprep.importers.table import rows
from uttprep.importers.table.columns import NO_COLUMN
from uttprep.importers.table.rows import UNSUPPORTED_TABLE_EXTENSIONS, TableImporter

# A larger number of unpaired .txt files are misnamed transcripts, not tables.
_MAX_TEXT_TABLES = 10
_SPLIT_NAME = re.compile(f"(?<![a-z])(?:{SPLIT_NAMES})(?![a-z])")
_LAYOUT_REMEDY = " To ignore them, add --layout folder."

type _TableOpener = Callable[[str, str], TableImporter]
"""Takes a table and the directory of its audio, both relative to SRC."""


def plan_import(source: CorpusSource, options: ImportOptions) -> ImportPlan | None:
    if source.is_file:
        return None if is_recording_file(source.path) else rows.plan_import(source, options)
    open_table = cache(partial(_open_table, source, options))
    tables, has_pairs = _find_candidate_tables(source)
    # An unreadable table is an error, unless the transcripts may be elsewhere.
    is_optional = has_pairs or _list_stems(source.audio_files) == _list_stems(tables)
    if len(tables) > 1 or is_optional:
        usable = [file for file in tables if _lists_transcripts(open_table, file)]
        # An unreadable table with the name of the others must give its error.
        names = set(map(os.path.basename, usable))
        if _is_partition(parts := [file for file in tables if os.path.basename(file) in names]):
            return _plan_directory_import(source, parts, open_table, options)
        if len(usable) == 1 or (is_optional and not usable):
            tables = usable
    if len(tables) == 1:
        return _plan_directory_import(source, tables, open_table, options)
    if tables:
        raise source.build_selection_error("several possible tables", tables, _LAYOUT_REMEDY)
    if has_pairs:
        _check_ignored_tables(source, options._replace(text_column=NO_COLUMN))
    elif scp_files := source.find_files(("/wav.scp",)):
        directories = list(map(os.path.dirname, scp_files))
        raise source.build_selection_error("data directories", directories, _LAYOUT_REMEDY)
    return None


def has_transcript_table(
    source: CorpusSource, ignored: Container[str], options: ImportOptions
) -> bool:
    tables = (file for file in _find_candidate_tables(source)[0] if file not in ignored)
    return any(_lists_transcripts(partial(_open_table, source, options), file) for file in tables)


def _open_table(
    source: CorpusSource, options: ImportOptions, file: str, directory: str
) -> TableImporter:
    root = os.path.normpath(os.path.join(source.root, directory))
    return TableImporter(os.path.join(source.path, file), root, options)


def _lists_transcripts(open_table: _TableOpener, file: str) -> bool:
    with suppress(DataError):
        directories = os.path.dirname(file), ""
        return any(open_table(file, each).has_any_role("text") for each in directories)
    return False


def _find_candidate_tables(source: CorpusSource) -> tuple[list[str], bool]:
    """The files that may list transcripts, and whether any audio has its own transcript file."""
    audio = source.audio_files
    transcripts, extensions = find_transcripts(source.root, source.files, audio)
    tables = source.find_files(get_extensions(TableFormat))
    tables = sorted(({"text"}.intersection(source.files) | set(tables)) - set(transcripts))
    if not source.find_files(("/wav.scp",)):
        tables += source.find_files(("/text",))
    if not tables and len(transcripts) > _MAX_TEXT_TABLES and 2 * len(transcripts) > len(audio):
        return [], True  # Pairing would dominate the time of a rerun.
    pairs = pair_files(audio, transcripts, extensions)
    paired_count = sum(len(pair.audio) for pair in pairs if pair.transcripts)
    if 2 * paired_count > len(audio):
        return [], True
    unpaired = (file for pair in pairs if not pair.audio for file in pair.transcripts)
    text_files = [file for file in unpaired if file.lower().endswith(".txt")]
    if max(Counter(map(os.path.dirname, text_files)).values(), default=0) <= _MAX_TEXT_TABLES:
        listing = {file for file in text_files if _has_several_lines(f"{source.root}/{file}")}
        names = set(map(os.path.basename, listing))  # A speaker may have one utterance.
        tables += [file for file in text_files if os.path.basename(file) in names]
    stems = _list_stems(audio) if len(audio) > 1 or len(tables) > 1 else set()
    tables = [f for f in tables if not is_documentation(f) and f.rpartition(".")[0] not in stems]
    tables = [f for f in tables if not f.lower().endswith(".info.json")]  # yt-dlp's metadata
    return tables or source.find_files(UNSUPPORTED_TABLE_EXTENSIONS), bool(paired_count)


def _list_stems(files: Sequence[str]) -> set[str]:
    return {file.rpartition(".")[0] for file in files}


def _has_several_lines(path: str) -> bool:
    if not os.path.isfile(path):
        return False
    with open(path, "rb") as file:
        return len(file.read(1 << 16).strip(b" \r\n\0").splitlines()) > 1


def _is_partition(tables: Sequence[str]) -> bool:
    """Whether each has its own subdirectory. A training set and a test set are never joined."""
    splits = {tuple(_SPLIT_NAME.findall(file.lower())) for file in tables}
    return len(set(map(os.path.dirname, tables)) - {""}) == len(tables) > 1 and len(splits) == 1


def _check_ignored_tables(source: CorpusSource, options: ImportOptions) -> None:
    """Beside per-file transcripts, a table of their times or channels must not go unnoticed."""
    tables = source.find_files(get_extensions(TableFormat))
    for file in tables if len(tables) <= _MAX_TEXT_TABLES else ():
        try:
            is_needed = _open_table(source, options, file, "").has_any_role("start", "channel")
        except DataError:
            continue
        if is_needed:
            raise DataError(
                f"{file} has times or channels for audio that has its own transcript files. Give "
                "the table, with a text column, as SRC. To ignore it, add --layout folder."
            )


def _plan_directory_import(
    source: CorpusSource, tables: Sequence[str], open_table: _TableOpener, options: ImportOptions
) -> ImportPlan:
    """SRC is the directory, so audio that the tables omit is listed in `dropped`."""
    directories = {os.path.dirname(file) if len(tables) > 1 else "": file for file in tables}
    try:
        plans = {each: open_table(file, each).plan_import() for each, file in directories.items()}
    except DataError as error:
        raise DataError(f"{error}\nIf it does not list the corpus, add --layout folder.") from None
    watched = [file for plan in plans.values() for file in plan.watched_files]
    listed = set(watched)
    unlisted = [file for file in source.audio_files if f"{source.root}/{file}" not in listed]

    def read_corpus(audio_directory: Path) -> Corpus:
        with deduplicate_log(rows.log):
            parts = {each: plan.read_corpus(audio_directory) for each, plan in plans.items()}
        corpus = parts.get("") or _join_corpora(source, parts, options)
        owner = tables[0] if len(tables) == 1 else "any table"
        for file in unlisted:
            reason = f"no row of {owner} has {file}"
            corpus.skipped.append(SkippedUtterance(get_audio_stem(file), "", reason))
        return corpus

    return ImportPlan([*watched, *(f"{source.root}/{file}" for file in unlisted)], read_corpus)


def _join_corpora(source: CorpusSource, parts: dict[str, Corpus], options: ImportOptions) -> Corpus:
    """`parts` are by directory, which is the speaker of the rows that have none."""
    corpus = Corpus(source.root, names_are_ids=all(part.names_are_ids for part in parts.values()))
    for directory, speaker in get_directory_speakers(parts, options.speaker_from).items():
        corpus.utterances += [
            each._replace(speaker=each.speaker or speaker, location=f"{directory}/{each.location}")
            for each in parts[directory].utterances
        ]
        corpus.errors += [
            each._replace(speaker=each.speaker or speaker, reason=f"{directory}/{each.reason}")
            for each in parts[directory].errors
        ]
    if len({utterance.text is None for utterance in corpus.utterances}) > 1:
        raise DataError(f"only some tables in {source.path} have a transcript column.")
    return corpus


FORMAT = CorpusFormat(50, plan_import)
