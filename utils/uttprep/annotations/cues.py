"""Timed text with a speaker: what the subtitle, Transcriber and CHAT parsers return."""

import re
from typing import NamedTuple

NO_TIME = -1.0
UNKNOWN_WORD = "<unk>"
_EVENT_TAGS = {
    "[laughter]": "laugh.*|giggl.*|chuckl.*|rires?|rir|risas?|lach.*",
    "[cough]": "cough.*|toux|tx",
    "[noise]": "noises?|bruits?|b|bb|bg|sneez.*|sigh.*|gasp.*|cr(y|ies)|scream.*|clap.*",
}


class Cue(NamedTuple):
    start: float
    end: float
    text: str
    speaker: str = ""
    location: str = ""
    """Where it is in its file, such as `line 12`, for error messages."""
    gender: str = ""
    language: str = ""
    drop_reason: str = ""
    """Why it is not usable as an utterance, although it has words."""


def parse_clock_time(text: str) -> float:
    """Seconds from `[[HOURS:]MINUTES:]SECONDS`, with a decimal point or comma."""
    fields = reversed(text.replace(",", ".").split(":"))
    return sum(float(field) * 60.0**power for power, field in enumerate(fields))


def get_event_tag(description: str) -> str:
    """The token for a common audible event; empty for a pause, a gesture or a comment."""
    tags = (tag for tag, names in _EVENT_TAGS.items() if re.fullmatch(names, description.lower()))
    return next(tags, "")


def has_words(text: str) -> bool:
    """Whether `text` has more than punctuation and event tags."""
    return any(map(str.isalnum, re.sub(r"\[(?:laughter|cough|noise)\]", "", text)))
