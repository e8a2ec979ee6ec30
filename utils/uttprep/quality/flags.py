"""Flag definitions, and the tables that store flags.

`flags` has a line `UTT FLAG [FLAG ...]` for each flagged utterance of its directory. The flags of
a dropped utterance are appended to its line in `dropped`.
"""

from collections.abc import Iterable
from functools import cache
from typing import NamedTuple

from uttprep.datadir.directory import DataDir
from uttprep.datadir.schema import get_scope_by_name
from uttprep.datadir.table import stream_rows
from uttprep.errors import UsageError
from uttprep.program import log

FLAGS_FILENAME = "flags"
MAX_UTTERANCE_SECONDS = 30
"""Whisper's window. ESPnet's recipes discard utterances of over 20 or 30 s."""
_FLAGS_SEPARATOR = "; flags: "

type FlagsByUtterance = dict[str, list[str]]
"""Utterances share equal lists to save memory, so a list is replaced and never mutated."""


class Flag(NamedTuple):
    description: str
    severity: int
    """How strongly the flag predicts that the utterance would harm training."""
    input_tables: tuple[str, ...]
    """The flag can only be raised in a directory that has one of these tables."""


FLAGS = {
    "no_speech": Flag("no speech was found", 10, ("flags.vad", "flags.audio")),
    "empty_text": Flag("the transcript has no letter or digit", 10, ("text",)),
    "transcript_mismatch": Flag("the transcript does not match the audio", 9, ("flags.alignment",)),
    "fast_speech": Flag("too much text for the audio", 8, ("text",)),
    "slow_speech": Flag("too little text for the audio", 8, ("text",)),
    "duplicate_audio": Flag("another utterance has the same audio", 7, ("utt2fingerprint",)),
    "overlapping_speech": Flag("another speaker talks during it", 6, ("flags.overlap", "segments")),
    "uncertain_subtitle": Flag("part of the subtitle may not be speech", 6, ("flags.import",)),
    "other_script": Flag("letters of another script", 6, ("text",)),
    "unverbalized": Flag("a digit or sign has no spoken form", 6, ("flags.text",)),
    "mostly_cut": Flag("most of the audio was cut", 5, ("time_map",)),
    "too_long": Flag(
        f"longer than {MAX_UTTERANCE_SECONDS} s", 5, ("utt2dur", "segments", "wav.scp")
    ),
    "abrupt_end": Flag("the file may be truncated during speech", 5, ("flags.audio",)),
    "multichannel": Flag("the audio has several channels", 4, ("flags.audio",)),
    "clipping": Flag("the audio is clipped", 4, ("flags.audio",)),
    "rare_character": Flag("a rare look-alike of a frequent letter", 4, ("flags.text",)),
    "markup_open": Flag("markup is not closed", 3, ("flags.text",)),
    "unknown_words": Flag("many words are not in the lexicon", 3, ("oov",)),
    "short_data": Flag("the file has fewer samples than its header declares", 2, ("flags.audio",)),
    "odd_sample_rate": Flag("not the corpus's most common sample rate", 2, ("time_map",)),
}
_CUSTOM_FLAG = Flag("from a flags.* table", 5, ())


def get_flag(name: str) -> Flag:
    return FLAGS.get(name, _CUSTOM_FLAG)


def sort_by_severity(names: Iterable[str]) -> list[str]:
    return sorted(set(names), key=lambda name: (-get_flag(name).severity, name))


def list_flag_tables(data: DataDir) -> list[str]:
    """The `flags.*` tables, which earlier stages and users write."""
    names = (name for name in data.list_files() if name.startswith(f"{FLAGS_FILENAME}."))
    return list(filter(get_scope_by_name, names))


def read_flags(data: DataDir, tables: Iterable[str]) -> FlagsByUtterance:
    flags: FlagsByUtterance = {}
    for name in tables:
        add_flags(flags, stream_rows(data.get_path(name)))
    return flags


def add_flags(flags: FlagsByUtterance, rows: Iterable[tuple[str, str]]) -> None:
    """Merge the rows of a flag table into `flags`, whose lists stay sorted by severity."""
    parse_value = cache(lambda *values: sort_by_severity(" ".join(values).split()))
    for utt, value in rows:
        if value:
            flags[utt] = parse_value(value, *flags.get(utt, ()))


def parse_flag_names(text: str) -> list[str]:
    """Option type. An unknown name may be a custom flag, so it is validated later against SRC."""
    from rapidfuzz import fuzz, process

    names = set()
    for word in text.replace(",", " ").split():
        name = "any" if word.lower() == "all" else word.lower().replace("-", "_")
        match = process.extractOne(name, list(FLAGS), scorer=fuzz.ratio, score_cutoff=80)
        if match and name not in FLAGS:
            raise UsageError(f"there is no flag {word!r}. Did you mean {match[0]}?")
        names.add(name if name in (*FLAGS, "any") else word)
    return sorted(names)


def check_unmatched_flags(source: DataDir, names: set[str]) -> None:
    """Report each of `names`, which matched no utterance, if `source` could never raise it."""
    builtin_tables = {name for flag in FLAGS.values() for name in flag.input_tables}
    for name in sorted(names):
        if name not in FLAGS and builtin_tables.issuperset(list_flag_tables(source)):
            raise UsageError(f"there is no flag {name!r}. Give any of {', '.join(FLAGS)}.")
        if name not in FLAGS:
            log.warning(f"no utterance has the flag {name!r}")
        elif not any(map(source.has_file, tables := FLAGS[name].input_tables)):
            remedy = "; add --align true" if name == "transcript_mismatch" else ""
            log.warning(
                f"{name} drops nothing, as {source.path} has no {' or '.join(tables)}{remedy}"
            )


def format_drop_reason(reason: str, flags: list[str]) -> str:
    """A value for `dropped` that preserves the utterance's flags."""
    return f"{reason}{_FLAGS_SEPARATOR}{' '.join(flags)}" if flags else reason


def parse_drop_reason(value: str) -> tuple[str, list[str]]:
    """The inverse of `format_drop_reason`."""
    reason, separator, flags = value.rpartition(_FLAGS_SEPARATOR)
    return (reason, flags.split()) if separator else (value, [])
