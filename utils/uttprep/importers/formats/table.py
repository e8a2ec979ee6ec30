"""A corpus that one table lists: the table itself, or a directory that contains it."""

import os
import re
from collections import Counter
from collections.abc import Container, Mapping, Sequence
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
from uttprep.importers.formats.folder import deduplicate_log, find_transcripts, is_recording_file
from uttprep.importers.options import ImportOptions
from uttprep.importers.pairing import get_directory_speakers, pair_files
from uttprep.importers.registry import CorpusFormat, TableFormat, get_extensions
from uttprep.importers.table import rows
from uttprep.importers.table.columns import NO_COLUMN
from uttprep.importers.table.rows import (
    UNSUPPORTED_TABLE_EXTENSIONS,
    TableImporter,
    plan_table_import,
)

# A larger number of unpaired .txt files are misnamed transcripts, not tables.
_MAX_TEXT_TABLES = 10
_SPLIT_NAME = re.compile(r"(?<![a-z])(train(ing)?|dev|val(id(ation)?)?|test(ing)?|eval)(?![a-z])")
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
    if len(tables) > 1 and (parts := _find_directory_tables(source, tables, options)):
        return _plan_directory_import(source, parts, options)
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
        return _plan_directory_import(source, tables, options)
    if has_pairs:
        _check_ignored_tables(source, options)
    elif scp_files := source.find_files(("/wav.scp",)):
        raise DataError(
            f"{source.path} contains data directories:\n"
            f"{format_truncated_list(list(map(os.path.dirname, scp_files)))}\n{_SELECT_REMEDY}"
        )
    return None


def has_transcript_table(
    source: CorpusSource, ignored: Container[str], options: ImportOptions
) -> bool:
    tables = (file for file in _find_candidate_tables(source)[0] if file not in ignored)
    return any(_lists_transcripts(source, file, options) for file in tables)


def _find_candidate_tables(source: CorpusSource) -> tuple[list[str], bool]:
    """The files that may list transcripts, and whether any audio has its own transcript file."""
    audio = source.find_files(AUDIO_EXTENSIONS)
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
    text_files = filter_by_extension(unpaired, (".txt",))
    if max(Counter(map(os.path.dirname, text_files)).values(), default=0) <= _MAX_TEXT_TABLES:
        listing = {file for file in text_files if _has_several_lines(f"{source.root}/{file}")}
        names = set(map(os.path.basename, listing))  # A speaker may have one utterance.
        tables += [file for file in text_files if os.path.basename(file) in names]
    stems = (
        {file.rpartition(".")[0] for file in audio} if len(audio) > 1 or len(tables) > 1 else set()
    )
    tables = [f for f in tables if not is_documentation(f) and f.rpartition(".")[0] not in stems]
    tables = [f for f in tables if not f.lower().endswith(".info.json")]  # yt-dlp's metadata
    return tables or source.find_files(UNSUPPORTED_TABLE_EXTENSIONS), bool(paired_count)


def _find_directory_tables(
    source: CorpusSource, tables: Sequence[str], options: ImportOptions
) -> list[str]:
    """The tables of a corpus that has one in each subdirectory, for the audio of that directory.

    The tables of a training set and a test set are never joined.
    """
    usable = {file for file in tables if _lists_transcripts(source, file, options)}
    # An unreadable table with the name of the others must give its error.
    names = set(map(os.path.basename, usable))
    parts = [file for file in tables if os.path.basename(file) in names]
    directories = set(map(os.path.dirname, parts))
    splits = {tuple(_SPLIT_NAME.findall(file.lower())) for file in parts}
    is_partition = len(directories - {""}) == len(parts) > 1 and len(splits) == 1
    return parts if is_partition else []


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
    path = f"{source.root}/{file}"
    try:
        return any(
            TableImporter(path, root, options).lists_transcripts()
            for root in dict.fromkeys([os.path.dirname(path), source.root])
        )
    except DataError:
        return False


def _plan_directory_import(
    source: CorpusSource, tables: Sequence[str], options: ImportOptions
) -> ImportPlan:
    """SRC is the directory, so audio that the tables omit is listed in `dropped`."""
    plans: dict[str, ImportPlan] = {}
    for table in tables:
        directory = os.path.dirname(table) if len(tables) > 1 else ""
        path, root = os.path.join(source.path, table), f"{source.root}/{directory}".rstrip("/")
        try:
            plans[directory] = TableImporter(path, root or "/", options).plan_import()
        except DataError as error:
            remedy = "If it does not list the corpus, add --layout folder."
            raise DataError(f"{error}\n{remedy}") from None
    watched = [file for plan in plans.values() for file in plan.watched_files]
    listed = set(watched)
    unlisted = [
        f for f in source.find_files(AUDIO_EXTENSIONS) if f"{source.root}/{f}" not in listed
    ]

    def read_corpus() -> Corpus:
        corpus = plans[""].read_corpus() if "" in plans else _join_corpora(source, plans, options)
        owner = tables[0] if len(tables) == 1 else "any table"
        corpus.skipped += [
            SkippedUtterance(get_audio_stem(file), "", f"no row of {owner} has {file}")
            for file in unlisted
        ]
        return corpus

    return ImportPlan([*watched, *(f"{source.root}/{file}" for file in unlisted)], read_corpus)


def _join_corpora(
    source: CorpusSource, plans: Mapping[str, ImportPlan], options: ImportOptions
) -> Corpus:
    """`plans` are by directory, which is the speaker of the rows that have none."""
    directories = () if options.speaker_from == "none" else plans
    speakers = get_directory_speakers(directories, options.speaker_from == "top-folder")
    with deduplicate_log(rows.log):
        parts = {directory: plan.read_corpus() for directory, plan in plans.items()}
    corpus = Corpus(source.root, names_are_ids=all(part.names_are_ids for part in parts.values()))
    for directory, part in parts.items():
        speaker = speakers.get(directory, "")
        corpus.utterances += [
            each._replace(speaker=each.speaker or speaker, location=f"{directory}/{each.location}")
            for each in part.utterances
        ]
        corpus.errors += [
            each._replace(speaker=each.speaker or speaker, reason=f"{directory}/{each.reason}")
            for each in part.errors
        ]
    if len({utterance.text is None for utterance in corpus.utterances}) > 1:
        raise DataError(f"only some tables in {source.path} have a transcript column.")
    return corpus


FORMAT = CorpusFormat(50, plan_import)
