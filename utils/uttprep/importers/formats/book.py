"""A directory with several audio files and one plain text, which becomes one recording."""

import os
import re
import shlex
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from itertools import accumulate, islice
from pathlib import Path

from uttprep.errors import DataError, format_truncated_list
from uttprep.filesystem.filenames import escape_stems
from uttprep.importers.corpus import Corpus, ImportPlan, SkippedUtterance, Utterance
from uttprep.importers.files import CorpusSource, get_audio_stem, is_audio, is_documentation
from uttprep.importers.formats import folder, plain_text, table
from uttprep.importers.options import ImportOptions
from uttprep.importers.pairing import FilePair, get_directory_speakers, pair_files, split_directory
from uttprep.importers.probe import read_audio_info
from uttprep.importers.registry import CorpusFormat
from uttprep.importers.transcripts import normalize_whitespace, stream_lines
from uttprep.program import log

_SAMPLE_LINES = 4000  # More than a table of contents.
_FIELD = re.compile(r"""[^\s,;|"()]+""")
_VERSE = re.compile(r"(\d+)\.?\s+\D")
_TABLE_ROW = re.compile(r"[\t|]|^[\w.-]*(?:\d|[^\W_]_[^\W_])")

type Books = dict[str, list[FilePair]]
"""The chapters of each text file, in natural order."""


def plan_import(source: CorpusSource, options: ImportOptions) -> ImportPlan | None:
    if source.is_file or options.separator or options.column_overrides or options.audio_dir:
        return None
    books = _find_books(source, options)
    if not books or table.has_transcript_table(source, books, options):
        return None
    if not options.segment:
        raise DataError(
            f"{min(books)} is one text for {len(books[min(books)])} audio files. To align it "
            "across them, add --segment true. If it is a table, give it as SRC; if it is no "
            "transcript, add --transcript-ext none."
        )
    files = {*books, *(file for pairs in books.values() for pair in pairs for file in pair.audio)}
    remainder = CorpusSource(source.path)
    remainder.files = [file for file in source.files if file not in files]
    other_plan = folder.plan_import(remainder, options) if remainder.audio_files else None

    def read_corpus(directory: Path) -> Corpus:
        corpus = other_plan.read_corpus(directory) if other_plan else Corpus(source.root)
        corpus.skip_untranscribed()
        speakers = get_directory_speakers(map(os.path.dirname, books), options.speaker_from)
        for text, pairs in books.items():
            speaker, chapters = speakers[os.path.dirname(text)], [pair.audio[0] for pair in pairs]
            corpus.excluded += [
                SkippedUtterance(get_audio_stem(file), speaker, f"{file} is another format")
                for pair in pairs
                for file in pair.audio[1:]
            ]
            try:
                book = _read_book(source.root, text, chapters, directory, options)
                corpus.utterances.append(book._replace(speaker=speaker))
            except (DataError, OSError) as error:
                corpus.errors.append(SkippedUtterance(Path(text).stem, speaker, f"{text}: {error}"))
        return corpus

    watched = [f"{source.root}/{file}" for file in sorted(files)]
    watched += other_plan.watched_files if other_plan else ()
    return ImportPlan(watched, read_corpus, writes_audio=True)


def _find_books(source: CorpusSource, options: ImportOptions) -> Books:
    """A book's text is the only transcript in its directory and below, and has no audio's stem."""
    texts = [file for file in source.find_files((".txt",)) if not is_documentation(file)]
    if 1 not in Counter(file.rpartition("/")[0] for file in texts).values():
        return {}
    audio = source.audio_files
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
    passages = plain_text.read_passages(f"{root}/{text}", options)
    if len(passages) != 1 or passages[0].span:
        raise DataError("it has times, so it needs the stem of one audio file")
    paths = [f"{root}/{file}" for file in chapters]
    if len(paths) == 1:
        return Utterance(Path(text).stem, paths[0], passages[0].text, text)
    log.info(f"joining the audio of {text} in this order:\n{format_truncated_list(chapters)}")
    stem = text.rpartition(".")[0]
    stem = escape_stems([stem]).get(stem, stem)
    path, durations = _concatenate_audio(paths, directory.parent, stem)
    starts = (f"{start:.3f}" for start in accumulate(durations, initial=0))
    parts = normalize_whitespace(" ".join(map(shlex.join, zip(starts, chapters, strict=False))))
    return Utterance(Path(text).stem, path, passages[0].text, text, parts=parts)


def _concatenate_audio(paths: Sequence[str], directory: Path, stem: str) -> tuple[str, list[float]]:
    """Return a file with the highest rate and channel count of `paths`, and the seconds of each."""
    from uttprep.audio.reader import open_audio
    from uttprep.audio.samples import Samples
    from uttprep.audio.wav import MAX_DATA_BYTES
    from uttprep.audio.writer import AudioWriter, SampleStream
    from uttprep.trimming.rendering import measure_gain, render_audio

    infos = list(map(read_audio_info, paths))
    rate, channel_count = max(info.rate for info in infos), max(info.channels for info in infos)
    durations = [info.seconds for info in infos]

    def generate_blocks() -> Iterator[Samples]:
        for path in paths:
            with open_audio(path) as audio:
                stream = render_audio(audio, [(0, audio.frames)], rate, measure_gain(audio))
                # A mono chapter is copied to every channel, so that --channel can select any.
                channels = [index % audio.channels for index in range(channel_count)]
                for block in stream.blocks:
                    yield block.take(channels, axis=1)

    codec = "wav" if (sum(durations) + 1) * rate * channel_count * 2 < MAX_DATA_BYTES else "flac"
    stream = SampleStream(rate, channel_count, generate_blocks())
    return AudioWriter(directory, directory, codec, "").write(stem, stem, stream).entry, durations


FORMAT = CorpusFormat(45, plan_import)
