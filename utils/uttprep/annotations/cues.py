"""Timed text with a speaker, and the tests on text that the parsers share."""

import re
from functools import cache
from pathlib import Path
from typing import NamedTuple

NO_TIME = -1.0
UNKNOWN_WORD = "<unk>"
UNCERTAIN_FLAG = "uncertain_subtitle"
# For character classes.
HAN = "\u3400-\u9fff\uf900-\ufaff\U00020000-\U0002ffff々〆"
KANA = "ぁ-ゖゝゞァ-ヺーｦ-ﾟ"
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
    voice: str = ""
    """The name in its last WebVTT voice tag, which holds for the following cues."""
    flag: str = ""


@cache
def _read_keywords() -> dict[str, dict[str, list[str]]]:
    import tomllib

    return tomllib.loads(Path(__file__).with_name("keywords.toml").read_text("utf-8"))


@cache
def compile_keywords(kind: str, template: str = r"\b(?:%s)\b") -> re.Pattern[str]:
    """`template`, with the words of the list `kind` in every language of keywords.toml."""
    words = (word for language in _read_keywords().values() for word in language.get(kind, ()))
    return re.compile(template % "|".join(words).replace("*", r"\w*"), re.IGNORECASE)


def parse_clock_time(text: str) -> float:
    """Seconds from `[[HOURS:]MINUTES:]SECONDS`, with a decimal point or comma."""
    fields = reversed(text.replace(",", ".").split(":"))
    return sum(float(field) * 60.0**power for power, field in enumerate(fields))


def get_event_tag(description: str) -> str:
    """The token for a common audible event; empty for a pause, a gesture or a comment."""
    tags = (tag for tag, names in _EVENT_TAGS.items() if re.fullmatch(names, description.lower()))
    return next(tags, "")


def count_words(text: str) -> int:
    """An estimate: a script without spaces has about two characters in a word."""
    spaced, character_count = re.subn(f"[{HAN}{KANA}\u0e00-\u0eff]", " ", text)
    return len(spaced.split()) + (character_count + 1) // 2


def ends_sentence(text: str) -> bool:
    """True for empty text too, after which a sentence may start."""
    return text.rstrip("\"'”’»」』)）] ")[-1:] in ".!?…。！？؟।"


def has_words(text: str) -> bool:
    """Whether `text` has more than punctuation and event tags."""
    return any(map(str.isalnum, re.sub(r"\[(?:laughter|cough|noise)\]", "", text)))
