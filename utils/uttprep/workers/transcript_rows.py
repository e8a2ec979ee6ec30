"""What an alignment job is given about an utterance."""

from typing import NamedTuple

TRANSCRIPT_TABLES = "text", "text.faked", "vad.scp", "text.original", "utt2lang", "flags.text"


class TranscriptRows(NamedTuple):
    """An utterance's row in each of TRANSCRIPT_TABLES."""

    text: str
    faked: str | None
    vad: str | None
    original: str | None = None
    language: str | None = None
    flags: str | None = None
