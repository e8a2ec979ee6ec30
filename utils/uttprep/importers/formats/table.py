"""A corpus that one table lists: the table itself, or a directory that contains it."""

import os
from itertools import islice

from uttprep.audio.extensions import AUDIO_EXTENSIONS
from uttprep.errors import DataError, format_truncated_list
from uttprep.importers.corpus import Corpus, ImportPlan, SkippedUtterance
from uttprep.importers.files import (
    CorpusSource,
    filter_by_extension,
    get_audio_stem,
    is_documentation,
)
from uttprep.importers.formats.folder import is_recording_file
from uttprep.importers.options import ImportOptions
from uttprep.importers.pairing import pair_files
from uttprep.importers.registry import CorpusFormat, TableFormat, TranscriptFormat, get_extensions
from uttprep.importers.table.columns import NO_COLUMN
from uttprep.importers.table.rows import (
    UNSUPPORTED_TABLE_EXTENSIONS,
    TableImporter,
    plan_table_import,
)

# A larger number of unpaired .txt files are misnamed transcripts, not tables.
_MAX_TEXT_TABLES = 10
_SELECT_REMEDY = (
    'Give one as SRC, or several to `uttprep run`, as in --sets "train dev test". '
    "To ignore them, add --layout folder."
)


def plan_import(source: CorpusSource, options: ImportOptions) -> ImportPlan | None:
    if source.is_file:
        return None if is_recording_file(source.path) else plan_table_import(source, options)
    tables, has_pairs = _find_candidate_tables(source)
    if len(tables) == 1 and _has_audio_stem(source, tables[0]):
        tables = tables if _lists_transcripts(source, tables[0], options) else []
    # An unreadable table is an error, unless the transcripts are elsewhere.
    if len(tables) > 1 or has_pairs:
        usable = list(islice((f for f in tables if _lists_transcripts(source, f, options)), 2))
        if len(usable) == 1 or (has_pairs and not usable):
            tables = usable
    if len(tables) > 1:
        raise DataError(
            f"{source.path} contains several possible transcript tables:\n"
            f"{format_truncated_list(tables)}\n{_SELECT_REMEDY}"
        )
    if tables:
        return _plan_directory_import(source, tables[0], options)
    if has_pairs:
        _check_ignored_tables(source, options)
    elif scp_files := source.find_files(("/wav.scp",)):
        raise DataError(
            f"{source.path} contains data directories:\n"
            f"{format_truncated_list(list(map(os.path.dirname, scp_files)))}\n{_SELECT_REMEDY}"
        )
    return None


def _find_candidate_tables(source: CorpusSource) -> tuple[list[str], bool]:
    """The files that may list transcripts, and whether any audio has its own transcript file."""
    extensions = get_extensions(TranscriptFormat)
    audio, transcripts = source.find_files(AUDIO_EXTENSIONS), source.find_files(extensions)
    tables = source.find_files(get_extensions(TableFormat)) + ["text"] * ("text" in source.files)
    if not tables and len(transcripts) > _MAX_TEXT_TABLES and 2 * len(transcripts) > len(audio):
        return [], True  # Pairing would dominate the time of a rerun.
    pairs = pair_files(audio, transcripts, extensions)
    paired_count = sum(len(pair.audio) for pair in pairs if pair.transcripts)
    if 2 * paired_count > len(audio):
        return [], True
    unpaired = (file for pair in pairs if not pair.audio for file in pair.transcripts)
    if len(text_files := filter_by_extension(unpaired, (".txt",))) <= _MAX_TEXT_TABLES:
        tables += [file for file in text_files if _has_several_lines(f"{source.root}/{file}")]
    stems = (
        {file.rpartition(".")[0] for file in audio} if len(audio) > 1 or len(tables) > 1 else set()
    )
    tables = [f for f in tables if not is_documentation(f) and f.rpartition(".")[0] not in stems]
    tables = [f for f in tables if not f.lower().endswith(".info.json")]  # yt-dlp's metadata
    return tables or source.find_files(UNSUPPORTED_TABLE_EXTENSIONS), bool(paired_count)


def _has_audio_stem(source: CorpusSource, file: str) -> bool:
    stem = file.rpartition(".")[0]
    return any(audio.rpartition(".")[0] == stem for audio in source.find_files(AUDIO_EXTENSIONS))


def _check_ignored_tables(source: CorpusSource, options: ImportOptions) -> None:
    """Beside per-file transcripts, a table of their times or channels must not go unnoticed."""
    tables = source.find_files(get_extensions(TableFormat))
    for file in tables if len(tables) <= _MAX_TEXT_TABLES else ():
        try:
            path, table_options = f"{source.root}/{file}", options._replace(text_column=NO_COLUMN)
            is_needed = TableImporter(path, source.root, table_options).lists_times_or_channels()
        except DataError:
            continue
        if is_needed:
            raise DataError(
                f"{file} has times or channels for audio that has its own transcript files. Give "
                "the table, with a text column, as SRC. To ignore it, add --layout folder."
            )


def _has_several_lines(path: str) -> bool:
    if not os.path.isfile(path):
        return False
    with open(path, "rb") as file:
        return len(file.read(1 << 16).strip(b" \r\n\0").splitlines()) > 1


def _lists_transcripts(source: CorpusSource, file: str, options: ImportOptions) -> bool:
    try:
        return TableImporter(f"{source.root}/{file}", source.root, options).lists_transcripts()
    except DataError:
        return False


def _plan_directory_import(source: CorpusSource, table: str, options: ImportOptions) -> ImportPlan:
    """SRC is the directory, so audio that the table omits is listed in `dropped`."""
    try:
        plan = TableImporter(os.path.join(source.path, table), source.root, options).plan_import()
    except DataError as error:
        raise DataError(f"{error}\nIf it does not list the corpus, add --layout folder.") from None
    listed = set(plan.watched_files)
    unlisted = [
        f for f in source.find_files(AUDIO_EXTENSIONS) if f"{source.root}/{f}" not in listed
    ]

    def read_corpus() -> Corpus:
        corpus = plan.read_corpus()
        corpus.skipped += [
            SkippedUtterance(get_audio_stem(file), "", f"no row of {table} has {file}")
            for file in unlisted
        ]
        return corpus

    return ImportPlan([*plan.watched_files, *(f"{source.root}/{f}" for f in unlisted)], read_corpus)


FORMAT = CorpusFormat(50, plan_import)
