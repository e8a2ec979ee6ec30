"""The scope of each file in a data directory: which kind of id its keys are."""

import re
from enum import Enum

DROPPED_FILENAME = "dropped"
# These describe what one stage removed, so the next stage does not carry them.
STAGE_LOG_FILENAMES = (DROPPED_FILENAME, "excluded")
CHANNELS_FILENAME = "utt2channel"
ASIDE_SUFFIX = ".aside"
OLD_IDS_FILENAME = "utt2old_id"
ORIGINAL_IDS_FILENAME = "utt2original_id"


class Scope(Enum):
    UTTERANCE = "utterance"
    SPEAKER = "speaker"
    RECORDING = "recording"


_SCOPE_BY_NAME = {
    "text": Scope.UTTERANCE,
    "text.faked": Scope.UTTERANCE,
    "text.original": Scope.UTTERANCE,
    "segments": Scope.UTTERANCE,
    "feats.scp": Scope.UTTERANCE,
    "vad.scp": Scope.UTTERANCE,
    "time_map": Scope.UTTERANCE,
    "cmvn.scp": Scope.SPEAKER,
    "wav.scp": Scope.RECORDING,
}
_SCOPE_BY_PREFIX = {"utt": Scope.UTTERANCE, "spk": Scope.SPEAKER, "reco": Scope.RECORDING}
# Not ESPnet's spk2.scp, the audio of a second speaker; nor spk2embedding.pt, nor utt2spk.bak.
_MAPPING_NAME = re.compile(r"(utt|spk|reco)2[A-Za-z]\w*(?:\.scp)?")
_FLAGS_NAME = re.compile(r"flags(?:\.(?!(?:bak|orig|old|tmp|aside)$)\w+)?")
_SPARSE_TABLES = (CHANNELS_FILENAME, "utt2mismatch", "utt2untranscribed")

# Word counts are keyed by word, and a word may happen to equal an id.
WORD_COUNT_FILENAMES = ("words", "oov")


def get_scope_by_name(name: str) -> Scope | None:
    """The scope of a file whose name identifies it as a table."""
    if mapping := _MAPPING_NAME.fullmatch(name):
        return _SCOPE_BY_PREFIX[mapping[1]]
    return Scope.UTTERANCE if is_sparse(name) else _SCOPE_BY_NAME.get(name)


def is_sparse(name: str) -> bool:
    """Whether a table may omit utterances."""
    return name in _SPARSE_TABLES or bool(_FLAGS_NAME.fullmatch(name))
