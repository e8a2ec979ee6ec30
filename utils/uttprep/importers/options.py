"""The options of the importers, typed and on the command line."""

import codecs
import re
from argparse import ArgumentTypeError
from collections.abc import Sequence
from typing import NamedTuple

from uttprep.cli.parser import Parser
from uttprep.cli.stage_options import add_stage_options

SEPARATORS = {"tab": "\t", "pipe": "|", "semicolon": ";", "comma": ",", "space": " "}


class ImportOptions(NamedTuple):
    encoding: str = "utf-8"
    speaker_pattern: str | None = None
    layout: str = "auto"
    transcript_ext: str | None = None
    tier: Sequence[str] | None = None
    speaker_from: str = "folder"
    channel_from: str | None = None
    audio_dir: str | None = None
    separator: str | None = None
    audio_column: str | None = None
    text_column: str | None = None
    speaker_column: str | None = None
    id_column: str | None = None
    language_column: str | None = None
    gender_column: str | None = None
    start_column: str | None = None
    end_column: str | None = None
    duration_column: str | None = None
    channel_column: str | None = None

    @property
    def column_overrides(self) -> dict[str, str]:
        return {role: name for role in _COLUMN_ROLES if (name := getattr(self, f"{role}_column"))}


DEFAULT_OPTIONS = ImportOptions()
_COLUMN_ROLES = [f.removesuffix("_column") for f in ImportOptions._fields if f.endswith("_column")]


def add_import_options(parser: Parser, src_help: str) -> None:
    parser.add_argument("src", help=src_help)
    parser.add_argument("dst", help="data directory to write")
    parser.add_argument(
        "--encoding",
        type=_parse_encoding,
        default="utf-8",
        metavar="NAME",
        help="the encoding of the corpus's text files, such as cp1252 or gb18030",
    )
    parser.add_argument(
        "--speaker-pattern",
        type=_parse_speaker_pattern,
        metavar="REGEX",
        help="a regular expression, such as '^(.+?)_', whose first group is the speaker in each "
        "audio file name",
    )
    add_stage_options(parser, on_error=True)


def add_folder_options(parser: Parser) -> None:
    parser.add_argument(
        "--transcript-ext",
        metavar="EXT",
        help="read only transcripts with this suffix, such as .lab or .normalized.txt; or none",
    )
    parser.add_argument(
        "--tier",
        action="append",
        metavar="NAME",
        help="the name or number of the tier to read; repeat the option, or use *, for several",
    )
    parser.add_argument(
        "--speaker-from",
        choices=["folder", "top-folder", "tier", "none"],
        default="folder",
        help="the source of speaker names in a corpus directory",
    )
    parser.add_argument(
        "--channel-from",
        choices=["tier", "none"],
        help="tier: the first tier is on channel 0, the second on channel 1, and so on; none: "
        "ignore the channels that the corpus gives",
    )


def add_table_options(parser: Parser) -> None:
    parser.add_argument(
        "--audio-dir",
        metavar="DIRECTORY",
        help="the directory of a table's audio, if it is not under the table's directory",
    )
    parser.add_argument(
        "--separator",
        type=_parse_separator,
        metavar="CHARACTER",
        help=f"a table's separator, if it is not detected: {', '.join(SEPARATORS)}, or a character",
    )
    for role in _COLUMN_ROLES:
        parser.add_argument(
            f"--{role}-column",
            metavar="NAME",
            help=f"the name or number of a table's {role} column{', or none' * (role != 'audio')}",
        )


def _parse_encoding(name: str) -> str:
    try:
        "a".encode(name)
    except LookupError, ValueError:
        raise ArgumentTypeError(f"unknown encoding {name!r}. Try cp1252 or gb18030") from None
    # Python cannot decode these without a byte-order mark. Windows writes little-endian.
    codec = codecs.lookup(name).name
    return f"{codec}-le" if codec in ("utf-16", "utf-32") else name


def _parse_speaker_pattern(text: str) -> str:
    try:
        if re.compile(text).groups:
            return text
    except re.error as error:
        raise ArgumentTypeError(f"{text!r} is not a regular expression: {error}") from None
    raise ArgumentTypeError("the pattern needs a group for the speaker, as in '^(.+?)_'")


def _parse_separator(text: str) -> str:
    character = SEPARATORS.get(text.lower()) or text.replace("\\t", "\t")
    if len(character) != 1 or character in '"\r\n':
        raise ArgumentTypeError(f"expected one character, or {', '.join(SEPARATORS)}")
    return character
