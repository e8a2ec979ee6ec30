"""Transcripts with Whisper's timestamp tokens."""

import re
from collections.abc import Sequence
from itertools import pairwise

from uttprep.alignment.token_boundaries import locate_token_boundaries
from uttprep.annotations.phrases import PHRASES_FILENAME, Phrase
from uttprep.errors import DataError
from uttprep.segmentation.whisper_tokens import (
    MAX_TOKENS,
    SPECIAL_TOKEN_COUNT,
    estimate_token_count,
)

_TICKS_PER_SECOND = 50
_MAX_SECONDS = 30
_SPECIAL_TOKEN = re.compile(r"<\|[^|\s]*\|>")


def insert_timestamps(transcript: str, text: str, phrases: Sequence[Phrase], seconds: float) -> str:
    """`phrases` index `text`. `transcript` is `text`, or another spelling such as text.original."""
    if seconds > _MAX_SECONDS + 1e-6:
        raise DataError(
            f"it is {seconds:.2f} s long, and Whisper's timestamps end at {_MAX_SECONDS} s. "
            "Run uttprep segment_data first"
        )
    if token := _SPECIAL_TOKEN.search(transcript):
        raise DataError(f"its transcript contains {token[0]}, which Whisper reads as a token")
    if not transcript:
        return ""
    phrases = phrases or [Phrase(0, seconds, 0)]
    offsets = [*(phrase.offset for phrase in phrases), len(text or transcript)]
    if offsets[0] or offsets != sorted(set(offsets)):
        raise DataError(f"its row of {PHRASES_FILENAME} does not match text. Delete that row")
    is_certain = [True] * len(offsets)
    if transcript != text:
        boundaries = locate_token_boundaries([text[a:b] for a, b in pairwise(offsets)], transcript)
        offsets = [boundary.offset for boundary in boundaries]
        is_certain = [bool(boundary.certainty) for boundary in boundaries]

    last_tick = int(seconds * _TICKS_PER_SECOND + 1e-6)
    spans: list[tuple[int, int, int]] = []
    for phrase, offset, can_split in zip(phrases, offsets, is_certain, strict=False):
        previous_start, previous_end, previous_offset = spans[-1] if spans else (0, 0, 0)
        # Whisper's decoder never emits a phrase with no duration or no text.
        start = max(min(round(phrase.start * _TICKS_PER_SECOND), last_tick - 1), previous_end)
        end = min(max(round(phrase.end * _TICKS_PER_SECOND), start + 1), last_tick)
        if spans and not (can_split and start < end and previous_offset < offset):
            spans[-1] = previous_start, end, previous_offset
        else:
            spans.append((start, end, offset))
    return "".join(
        f"{_format_tick(start)} {transcript[offset:stop].strip()}{_format_tick(end)}"
        for (start, end, offset), (_, _, stop) in pairwise([*spans, (0, 0, len(transcript))])
    )


def has_too_many_tokens(timed_text: str) -> bool:
    words, timestamp_count = _SPECIAL_TOKEN.subn("", timed_text)
    return estimate_token_count(words) + timestamp_count + SPECIAL_TOKEN_COUNT > MAX_TOKENS


def _format_tick(tick: int) -> str:
    return f"<|{tick / _TICKS_PER_SECOND:.2f}|>"
