"""The options of the importers."""

import codecs
import re
from collections.abc import Sequence
from typing import Annotated, Literal

from msgspec.structs import asdict

from uttprep.options import FallibleOptions, PathArgument, Syntax

SEPARATORS = {"tab": "\t", "pipe": "|", "semicolon": ";", "comma": ",", "space": " "}


def _parse_encoding(name: str) -> str:
    try:
        "a".encode(name)
    except LookupError, ValueError:
        raise ValueError(f"unknown encoding {name!r}. Try cp1252 or gb18030") from None
    # Python cannot decode these without a byte-order mark. Windows writes little-endian.
    codec = codecs.lookup(name).name
    return f"{codec}-le" if codec in ("utf-16", "utf-32") else name


def _parse_speaker_pattern(text: str) -> str:
    try:
        if re.compile(text).groups:
            return text
    except re.error as error:
        raise ValueError(f"{text!r} is not a regular expression: {error}") from None
    raise ValueError("the pattern needs a group for the speaker, as in '^(.+?)_'")


def _parse_separator(text: str) -> str:
    character = SEPARATORS.get(text.lower()) or text.replace("\\t", "\t")
    if len(character) != 1 or character in '"\r\n':
        raise ValueError(f"expected one character, or {', '.join(SEPARATORS)}")
    return character


class CorpusOptions(FallibleOptions):
    """The options of every format."""

    encoding: Annotated[
        str,
        "the encoding of the corpus's text files, such as cp1252 or gb18030",
        Syntax("NAME", _parse_encoding),
    ] = "utf-8"
    speaker_pattern: Annotated[
        str | None,
        "a regular expression, such as '^(.+?)_', whose first group is the speaker in each "
        "audio file name",
        Syntax("REGEX", _parse_speaker_pattern),
    ] = None


class FolderOptions(CorpusOptions):
    transcript_ext: Annotated[
        str | None,
        "read only transcripts with this suffix, such as .lab or .normalized.txt; or none",
        Syntax("EXT"),
    ] = None
    tier: Annotated[
        Sequence[str] | None,
        "the name or number of the tier to read; repeat the option, or use *, for several",
        Syntax("NAME"),
    ] = None
    subtitle_line: Annotated[
        Literal["1", "2", "all"] | None,
        "the spoken language of bilingual subtitles: 1 is the upper line, 2 the lower",
    ] = None
    speaker_from: Annotated[
        Literal["folder", "top-folder", "tier", "none"],
        "the source of speaker names in a corpus directory",
    ] = "folder"
    channel_from: Annotated[
        Literal["tier", "none"] | None,
        "tier: the first tier is on channel 0, the second on channel 1, and so on; none: "
        "ignore the channels that the corpus gives",
    ] = None


type Column = Annotated[str | None, Syntax("NAME")]


class TableOptions(CorpusOptions):
    audio_dir: Annotated[
        PathArgument | None,
        "the directory of a table's audio, if it is not under the table's directory",
        Syntax("DIRECTORY"),
    ] = None
    separator: Annotated[
        str | None,
        f"a table's separator, if it is not detected: {', '.join(SEPARATORS)}, or a character",
        Syntax("CHARACTER", _parse_separator),
    ] = None
    audio_column: Annotated[Column, "the name or number of a table's audio column"] = None
    text_column: Annotated[Column, "the same for its text column, or none"] = None
    speaker_column: Annotated[Column, "the same for its speaker column, or none"] = None
    id_column: Annotated[Column, "the same for its id column, or none"] = None
    language_column: Annotated[Column, "the same for its language column, or none"] = None
    gender_column: Annotated[Column, "the same for its gender column, or none"] = None
    start_column: Annotated[Column, "the same for its start column, or none"] = None
    end_column: Annotated[Column, "the same for its end column, or none"] = None
    duration_column: Annotated[Column, "the same for its duration column, or none"] = None
    channel_column: Annotated[Column, "the same for its channel column, or none"] = None


class ImportOptions(FolderOptions, TableOptions):
    layout: Annotated[
        Literal["auto", "folder"],
        "folder: treat SRC as audio files with one transcript each, and ignore its tables",
    ] = "auto"
    segment: Annotated[
        bool, "import the audio files of a directory with one plain text as one long recording"
    ] = False

    @property
    def column_overrides(self) -> dict[str, str]:
        return {
            field.removesuffix("_column"): name
            for field, name in asdict(self).items()
            if name and field.endswith("_column")
        }
