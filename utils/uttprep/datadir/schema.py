"""What each file of a data directory is: one `TableSpec` for each name."""

import re
from enum import Enum, Flag, auto
from functools import cache
from typing import Literal, NamedTuple

DROPPED_FILENAME = "dropped"
DUPLICATES_FILENAME = "duplicates"
# These describe what one stage removed or found, so the next stage does not carry them.
STAGE_LOG_FILENAMES = (DROPPED_FILENAME, DUPLICATES_FILENAME, "excluded")
# Keyed by word, and a word may happen to equal an id.
WORD_COUNT_FILENAMES = ("words", "oov", "characters")
TOKENIZER_FILENAME = "tokenizer.json"
TOKENIZER_FORMAT_VERSION = 1
CHANNELS_FILENAME = "utt2channel"
FINGERPRINTS_FILENAME = "utt2fingerprint"
ASIDE_SUFFIX = ".aside"
OLD_IDS_FILENAME = "utt2old_id"
ORIGINAL_IDS_FILENAME = "utt2original_id"


class Scope(Enum):
    UTTERANCE = "utterance"
    SPEAKER = "speaker"
    RECORDING = "recording"


class Aspect(Flag):
    """A property of the data that a stage or an edit can change, which makes tables stale."""

    NONE = 0
    WORDS = auto()  # What the transcript says.
    TOKENS = auto()  # Its spelling, which tokenizing changes too.
    SPEECH = auto()  # The part and channel of the recording that is the utterance.
    TIMES = auto()  # The utterance's timeline, which trimming changes too.
    SAMPLES = auto()  # Its samples, which any conversion changes too.
    FORMAT = auto()  # The recording's sample rate, codec and channels.
    RECORDING = auto()  # The recording's id and timeline.


NONE = Aspect.NONE
WORDS, TOKENS, SPEECH, TIMES, SAMPLES, FORMAT, RECORDING = Aspect


class TableSpec(NamedTuple):
    derives_from: Aspect = NONE
    """The file is stale once one of these changes."""
    scope: Scope | None = Scope.UTTERANCE
    """What its keys are. None for a file that does not have one line for each id."""
    is_sparse: bool = False
    """Whether it may omit ids."""
    defines: Aspect = NONE
    """What an edit of one of its rows changes."""
    rule: str | None = None
    """For a table that must be valid, the name of its rule in `validation/rules.py`."""
    is_required: bool = False
    """Whether an utterance that is missing from it is unusable."""
    on_merge: Literal["aside", "partial", "generate", "text"] = "aside"
    """If a source of combine_data lacks it and it is not sparse: write NAME.aside; write the rows
    that exist; generate that source's rows from its ids; or take them from its `text`."""
    on_segment: Literal["copy", "match", "union", "transcript", "clip", "clear", "omit"] = "copy"
    """The row of a cut or joined utterance: that of its first source; the same, and only sources
    with equal rows are joined; the union of their flags; its part of the transcript; its part of
    the times; or none. `omit` removes the table."""


_FLAGS = TableSpec(is_sparse=True, on_segment="union")
TABLES = {
    # A dropped utterance's reason names the first required table that lacks it.
    "utt2spk": TableSpec(rule="speaker", is_required=True, on_merge="generate"),
    "segments": TableSpec(
        RECORDING,
        defines=SPEECH | TIMES | SAMPLES,
        rule="segment",
        is_required=True,
        on_merge="generate",
    ),
    "wav.scp": TableSpec(scope=Scope.RECORDING, rule="audio", is_required=True, on_merge="partial"),
    "text": TableSpec(
        defines=WORDS | TOKENS,
        rule="text",
        is_required=True,
        on_merge="partial",
        on_segment="transcript",
    ),
    "feats.scp": TableSpec(SAMPLES, rule="any", is_required=True, on_segment="omit"),
    "text.original": TableSpec(WORDS, on_merge="text", on_segment="transcript"),
    "text.faked": TableSpec(TOKENS, on_segment="transcript"),
    "vad.scp": TableSpec(SPEECH | TIMES, rule="any", on_segment="clip"),
    "time_map": TableSpec(TIMES, on_segment="omit"),
    "utt2dur": TableSpec(TIMES, rule="duration", on_segment="clip"),
    "utt2num_frames": TableSpec(SAMPLES, rule="count", on_segment="omit"),
    "utt2file_and_channel": TableSpec(SAMPLES, on_segment="omit"),
    "utt2fs": TableSpec(FORMAT),
    CHANNELS_FILENAME: TableSpec(FORMAT, is_sparse=True, defines=SPEECH | SAMPLES, rule="channel"),
    "utt2lang": TableSpec(rule="any", on_segment="match"),
    "utt2category": TableSpec(on_segment="match"),
    "utt2warp": TableSpec(rule="warp"),
    "utt2uniq": TableSpec(rule="any", on_merge="generate"),
    OLD_IDS_FILENAME: TableSpec(on_merge="generate"),
    ORIGINAL_IDS_FILENAME: TableSpec(),
    "utt2source": TableSpec(),
    "utt2cue": TableSpec(is_sparse=True, on_segment="omit"),
    "utt2phrases": TableSpec(WORDS | TOKENS | TIMES, is_sparse=True),
    "utt2shift": TableSpec(is_sparse=True),
    "utt2mismatch": TableSpec(WORDS | SPEECH, is_sparse=True),
    "utt2readings": TableSpec(WORDS | TOKENS, is_sparse=True, on_segment="clear"),
    "utt2untranscribed": TableSpec(WORDS | TIMES, is_sparse=True, on_segment="clear"),
    "flags": TableSpec(TOKENS | SAMPLES, is_sparse=True, on_segment="omit"),
    "flags.audio": TableSpec(SAMPLES, is_sparse=True, on_segment="omit"),
    "flags.alignment": _FLAGS._replace(derives_from=WORDS | SPEECH),
    "flags.import": _FLAGS._replace(derives_from=WORDS),
    "flags.text": _FLAGS._replace(derives_from=WORDS),
    "flags.vad": _FLAGS._replace(derives_from=SPEECH),
    "flags.overlap": _FLAGS._replace(derives_from=SPEECH, on_segment="omit"),
    FINGERPRINTS_FILENAME: TableSpec(SPEECH, is_sparse=True, on_segment="union"),
    "spk2gender": TableSpec(scope=Scope.SPEAKER, rule="gender"),
    "spk2warp": TableSpec(scope=Scope.SPEAKER, rule="warp"),
    "cmvn.scp": TableSpec(SAMPLES, Scope.SPEAKER, rule="any", on_segment="omit"),
    "reco2dur": TableSpec(RECORDING, Scope.RECORDING, rule="duration"),
    "reco2file_and_channel": TableSpec(RECORDING, Scope.RECORDING, rule="file_and_channel"),
    "reco2parts": TableSpec(RECORDING, Scope.RECORDING, is_sparse=True),
    "reco2timing": TableSpec(RECORDING, Scope.RECORDING, is_sparse=True, on_segment="omit"),
    "ctm": TableSpec(WORDS | SPEECH | TIMES | RECORDING, None, is_sparse=True),
    "words": TableSpec(TOKENS, None),
    "oov": TableSpec(TOKENS, None),
    "characters": TableSpec(TOKENS, None),
    TOKENIZER_FILENAME: TableSpec(NONE, None),
    "audio_format": TableSpec(FORMAT, None),
}
# For any other name, the first that matches. `utt2spk.bak` and `spk2embedding.pt` are no tables.
_PATTERNS = {
    r"flags\.(?!(?:bak|orig|old|tmp|aside)$)\w+": _FLAGS,
    r"utt2num_\w+": TableSpec(SAMPLES, on_segment="omit"),
    r"utt2[A-Za-z]\w*\.scp": TableSpec(SPEECH, on_segment="omit"),
    r"utt2[A-Za-z]\w*": TableSpec(),
    r"spk2[A-Za-z]\w*(\.scp)?": TableSpec(scope=Scope.SPEAKER),
    r"reco2[A-Za-z]\w*(\.scp)?": TableSpec(scope=Scope.RECORDING),
    # spk1.scp and the like are ESPnet's audio that is aligned with wav.scp.
    r"cmvn\..*|speech_shape|(spk|noise|dereverb)\d\.scp": TableSpec(
        SAMPLES, None, on_segment="omit"
    ),
    r"vad\..*": TableSpec(TIMES, None),
    r"(.*\.)?stm": TableSpec(WORDS | RECORDING, None),
    r"(.*\.)?rttm|.*\.ctm": TableSpec(RECORDING, None),
}
REQUIRED_TABLES = [name for name, spec in TABLES.items() if spec.is_required]


@cache
def get_spec(name: str) -> TableSpec:
    matches = (spec for pattern, spec in _PATTERNS.items() if re.fullmatch(pattern, name))
    return TABLES.get(name) or next(matches, TableSpec(scope=None))


def get_scope_by_name(name: str) -> Scope | None:
    """The scope of a file whose name identifies it as a table."""
    return get_spec(name).scope
