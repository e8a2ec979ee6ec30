"""Pair transcripts with recordings by path, and derive speakers from directory names."""

import re
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from functools import cache
from itertools import chain
from typing import NamedTuple

from uttprep.errors import DataError
from uttprep.importers.audio_index import AudioIndex
from uttprep.importers.files import (
    get_format_rank,
    is_documentation,
    normalize_name,
    strip_audio_extension,
)

# Directories named for a file type are ignored: wav/anna/1.wav pairs with txt/anna/1.txt.
_FILE_TYPE_DIRECTORY = re.compile(
    r"(audios?|wave?s?|flacs?|mp3s?|sph|clips?|sounds?|recordings?|speech|txts?|texts?|labs?"
    r"|labels?|trans(cript(ion)?s?)?|textgrids?|annotations?|subs|subtitles?|captions?|srt|vtt|eaf|elan|trs|cha"
    r"|media|videos?)([ _-]?(\d\d(k|khz)|48|files))?"
)
SPLIT_NAMES = "train(?:ing)?|dev|val(?:id(?:ation)?)?|test(?:ing)?|eval"
_SPLIT_DIRECTORY = re.compile(f"{SPLIT_NAMES}|data", re.IGNORECASE)
# Downloaders name subtitles as in talk.en.srt and talk.pt-BR.vtt.
_LANGUAGE_SUFFIX = re.compile(r"\.([a-z]{2}(?:-[A-Za-z]{2,4})?)$")
SUBTITLE_EXTENSIONS = (".srt", ".vtt", ".ass", ".ssa")
_SUFFIX_SEPARATOR = re.compile(r"[._ -](?=[^/]*$)")


class FilePair(NamedTuple):
    """The files that share a stem. Either list may be empty."""

    audio: list[str]
    """The preferred format first."""
    transcripts: list[str]


def pair_files(
    audio: Iterable[str], transcripts: Iterable[str], extensions: tuple[str, ...]
) -> list[FilePair]:
    """Pair identical stems first, then stems that are equal after normalization."""
    by_stem: dict[str, FilePair] = {}
    for path in audio:
        by_stem.setdefault(path.rpartition(".")[0], FilePair([], [])).audio.append(path)
    for path in transcripts:
        extension = next(filter(path.lower().endswith, extensions))
        stem = strip_audio_extension(path[: -len(extension)])
        if stem not in by_stem and extension in SUBTITLE_EXTENSIONS:
            stem = _LANGUAGE_SUFFIX.sub("", stem)
        by_stem.setdefault(stem, FilePair([], [])).transcripts.append(path)

    pairs = [pair for pair in by_stem.values() if pair.audio and pair.transcripts]
    unpaired: dict[tuple[str, str], list[FilePair]] = {}
    for stem, pair in by_stem.items():
        if not (pair.audio and pair.transcripts):
            directory, _, name = stem.rpartition("/")
            key = normalize_name("/".join(split_directory(directory))), normalize_name(name)
            unpaired.setdefault(key, []).append(pair)
    for group in unpaired.values():
        merged = FilePair(*(list(chain(*files)) for files in zip(*group, strict=True)))
        # Two files of one format are two recordings, so the transcript would be ambiguous.
        is_unique = len(set(map(get_format_rank, merged.audio))) == len(merged.audio)
        pairs += [merged] if merged.transcripts and is_unique else group
    for pair in pairs:
        if len(pair.audio) > 1:
            pair.audio.sort(key=get_format_rank)
    return [pair for pair in pairs if pair.audio or not is_documentation(pair.transcripts[0])]


def pair_by_media_names(
    pairs: list[FilePair], read_media_names: Callable[[str], list[str]]
) -> list[FilePair]:
    """Attach each transcript without audio to the untranscribed audio that it names."""
    untranscribed = {file: pair for pair in pairs if not pair.transcripts for file in pair.audio}
    index = AudioIndex(untranscribed)
    for pair in [pair for pair in pairs if not pair.audio and untranscribed]:
        for name in read_media_names(pair.transcripts[0]):
            with suppress(DataError):  # An ambiguous name leaves the transcript unpaired.
                if file := index.find_by_suffix(name.replace("\\", "/").rpartition("/")[2]):
                    untranscribed[file].transcripts.extend(pair.transcripts)
                    pair.transcripts.clear()
                    break
    return [pair for pair in pairs if any(pair)]


def get_subtitle_language(path: str, audio_stem: str) -> str:
    """The `en` of talk.en.srt, for the audio stem `talk`."""
    if not path.lower().endswith(SUBTITLE_EXTENSIONS):
        return ""
    stem = path.rpartition("/")[2].rpartition(".")[0]
    match = _LANGUAGE_SUFFIX.search(stem)
    return match[1].removesuffix("-orig") if match and stem != audio_stem else ""


def find_transcript_suffixes(pairs: Sequence[FilePair]) -> list[str]:
    """What transcript names append to audio stems, such as LibriTTS's `.normalized.txt`."""
    stems = {path.rpartition(".")[0] for pair in pairs for path in pair.audio}
    suffixes = {
        path[separator.start() :]
        for pair in pairs
        for path in pair.transcripts
        for separator in _SUFFIX_SEPARATOR.finditer(path)
        if path[: separator.start()] in stems
    }
    return sorted(suffixes)


@cache
def split_directory(directory: str) -> tuple[str, ...]:
    """The components of a relative path, except those named for a file type."""
    parts = filter(None, directory.split("/"))
    return tuple(part for part in parts if not _FILE_TYPE_DIRECTORY.fullmatch(part.lower()))


def get_directory_speakers(directories: Iterable[str], speaker_from: str) -> dict[str, str]:
    """The speaker of each directory: its last component, or its first with top-folder."""
    components = {
        path: [part for part in split_directory(path) if not _SPLIT_DIRECTORY.fullmatch(part)]
        for path in directories
    }
    if speaker_from == "none":
        return dict.fromkeys(components, "")
    if speaker_from == "top-folder":
        return {path: "".join(parts[:1]) for path, parts in components.items()}
    # anna/day1 and ben/day1 are not one speaker named day1.
    paths_by_name: dict[str, set[str]] = {}
    for parts in filter(None, components.values()):
        paths_by_name.setdefault(parts[-1], set()).add("/".join(parts))
    return {
        path: "/".join(parts if parts and len(paths_by_name[parts[-1]]) > 1 else parts[-1:])
        for path, parts in components.items()
    }
