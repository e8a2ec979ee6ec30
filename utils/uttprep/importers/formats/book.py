"""A directory with several audio files and one plain text, which becomes one recording."""

import copy
import logging
import os
import re
import shlex
from collections import Counter, defaultdict
from collections.abc import Sequence
from itertools import accumulate, islice
from pathlib import Path

from uttprep.audio.extensions import AUDIO_EXTENSIONS
from uttprep.errors import DataError, format_truncated_list
from uttprep.filesystem.filenames import escape_stems
from uttprep.importers.corpus import Corpus, ImportPlan, SkippedUtterance, Utterance
from uttprep.importers.files import CorpusSource, get_audio_stem, is_audio, is_documentation
from uttprep.importers.formats import folder, plain_text, table
from uttprep.importers.options import ImportOptions
from uttprep.importers.pairing import FilePair, get_directory_speakers, pair_files, split_directory
from uttprep.importers.registry import CorpusFormat
from uttprep.importers.transcripts import normalize_whitespace, stream_lines

log = logging.getLogger(__name__)

_SAMPLE_LINES = 4000  # More than a table of contents.
_FIELD = re.compile(r"""[^\s,;|"()]+""")
_VERSE = re.compile(r"(\d+)\.?\s+\D")
_TABLE_ROW = re.compile(r"[\t|]|^[\w.-]*(?:\d|[^\W_]_[^\W_])")

type Books = dict[str, list[FilePair]]
"""The chapters of each text file, in natural order."""


def plan_import(source: CorpusSource, options: ImportOptions) -> ImportPlan | None:
    if source.is_file or options.separator or options.column_overrides or options.audio_dir:
        return None
    if not (books := _find_books(source, options)):
        return None
    if table.has_transcript_table(source, books, options):
        return None
    files = {*books, *(file for pairs in books.values() for pair in pairs for file in pair.audio)}
    remainder = copy.copy(source)
    remainder.files = [file for file in source.files if file not in files]
    if not options.segment:
        text = min(books)
        raise DataError(
            f"{text} is one text for {len(books[text])} audio files. To align it across them, add "
            "--segment true. If it is a table, give it as SRC; if it is no transcript, add "
            "--transcript-ext none."
        )
    has_other_audio = remainder.find_files(AUDIO_EXTENSIONS)
    other_plan = folder.plan_import(remainder, options) if has_other_audio else None
    audio_directories: list[Path] = []

    def read_corpus() -> Corpus:
        corpus = other_plan.read_corpus() if other_plan else Corpus(source.root)
        if corpus.utterances and corpus.utterances[0].text is None:
            corpus.skipped += [each.as_skipped("no transcript") for each in corpus.utterances]
            corpus.utterances = []
        directories = () if options.speaker_from == "none" else map(os.path.dirname, books)
        speakers = get_directory_speakers(directories, options.speaker_from == "top-folder")
        for text, pairs in books.items():
            name, speaker = Path(text).stem, speakers.get(os.path.dirname(text), "")
            corpus.excluded += [
                SkippedUtterance(get_audio_stem(file), speaker, f"{file} is another format")
                for pair in pairs
                for file in pair.audio[1:]
            ]
            chapters = [pair.audio[0] for pair in pairs]
            try:
                book = _read_book(source.root, text, chapters, audio_directories[0], options)
                corpus.utterances.append(book._replace(speaker=speaker))
            except (DataError, OSError) as error:
                corpus.errors.append(SkippedUtterance(name, speaker, f"{text}: {error}"))
        return corpus

    watched = [f"{source.root}/{file}" for file in sorted(files)]
    watched += other_plan.watched_files if other_plan else ()
    return ImportPlan(watched, read_corpus, audio_directories.append)


def _find_books(source: CorpusSource, options: ImportOptions) -> Books:
    """A book's text is the only transcript in its directory and below, and has no audio's stem."""
    texts = [file for file in source.find_files((".txt",)) if not is_documentation(file)]
    if 1 not in Counter(file.rpartition("/")[0] for file in texts).values():
        return {}
    audio = source.find_files(AUDIO_EXTENSIONS)
    transcripts, _ = folder.find_transcripts(source.root, source.files, audio)
    counts = Counter(
        key for file in transcripts if not is_documentation(file) for key in _list_ancestors(file)
    )
    owners = {key: text for text in texts if counts[key := _list_ancestors(text)[-1]] == 1}
    audio_by_text = defaultdict(list)
    for file in audio if owners else ():
        for key in owners.keys() & _list_ancestors(file):
            audio_by_text[owners[key]].append(file)
    books = {}
    for text, files in audio_by_text.items():
        pairs = pair_files(files, [text], (".txt",))
        chapters = [pair for pair in pairs if pair.audio]
        is_book = not any(map(all, pairs)) and (len(chapters) > 1 or options.segment)
        if is_book and _is_prose(f"{source.root}/{text}", files, options.encoding):
            books[text] = sorted(chapters, key=lambda pair: _get_natural_key(pair.audio[0]))
    return books


def _list_ancestors(file: str) -> list[tuple[str, ...]]:
    parts = split_directory(file.rpartition("/")[0])
    return [parts[:length] for length in range(len(parts) + 1)]


def _get_natural_key(file: str) -> str:
    stem = "/".join([*_list_ancestors(file)[-1], get_audio_stem(file)]).casefold()
    return re.sub(r"[ ._-]*(\d+)", lambda match: f" {int(match[1]):030}", stem)


def _is_prose(path: str, audio: Sequence[str], encoding: str) -> bool:
    """Whether under half of the lines have an id, even a wrong one. Verse numbers repeat."""
    stems = {get_audio_stem(file).casefold() for file in audio}
    try:
        sample = islice(stream_lines(path, encoding), _SAMPLE_LINES)
        lines = [stripped for line in sample if (stripped := line.strip().casefold())]
    except DataError:  # The table reader reports it.
        return False
    ids: set[str | int] = set()
    for index, line in enumerate(lines):
        fields = _FIELD.findall(line)
        if verse := _VERSE.match(line):
            ids.add(verse[1])
        elif len(fields) > 1 and (
            _TABLE_ROW.search(line) or any(map(is_audio, fields)) or stems & {fields[0], fields[-1]}
        ):
            ids.add(index)
    return 2 * len(ids) < len(lines)


def _read_book(
    root: str, text: str, chapters: Sequence[str], directory: Path, options: ImportOptions
) -> Utterance:
    from uttprep.trimming.concatenation import concatenate_audio

    passages = plain_text.read_passages(f"{root}/{text}", options)
    if len(passages) != 1 or passages[0].span:
        raise DataError("it has times, so it needs the stem of one audio file")
    paths = [f"{root}/{file}" for file in chapters]
    if len(paths) == 1:
        return Utterance(Path(text).stem, paths[0], passages[0].text, text)
    log.info(f"joining the audio of {text} in this order:\n{format_truncated_list(chapters)}")
    stem = text.rpartition(".")[0]
    stem = escape_stems([stem]).get(stem, stem)
    path, durations = concatenate_audio(paths, directory.parent, stem)
    starts = (f"{start:.3f}" for start in accumulate(durations, initial=0))
    parts = normalize_whitespace(" ".join(map(shlex.join, zip(starts, chapters, strict=False))))
    return Utterance(Path(text).stem, path, passages[0].text, text, parts=parts)


FORMAT = CorpusFormat(45, plan_import)
