"""Parse NIST's segment time mark format: `FILE CHANNEL SPEAKER START END [<LABELS>] WORDS`."""

import math
import re
from typing import NamedTuple

IGNORED_SEGMENT = "ignore_time_segment_in_scoring"
_LABELS = re.compile(r"<(?!(?:unk|sil|s|\w*noise|laugh\w*)>)[^<>]*>", re.IGNORECASE)
_ALTERNATION = re.compile(r"\{([^{}/]*)/[^{}]*\}")
_MAX_ALTERNATION_DEPTH = 20
# sclite's tags follow a word after a semicolon that is not escaped.
_WORD_TAGS = re.compile(r"(?<=[^\s\\]);[^\s)}]+")
_OPTIONAL_WORD = re.compile(r"(?<!\S)\(+([^\s()]*)\)+(?!\S)|(?<!\S)(?:\(\(|\)\))(?!\S)")


class StmSegment(NamedTuple):
    file: str
    channel: str
    speaker: str
    start: float
    end: float
    labels: list[str]
    text: str
    """The words, with the first of any alternatives."""


def parse_stm_line(line: str) -> StmSegment:
    """Raises ValueError with the cause."""
    try:
        file, channel, speaker, start_text, end_text, *words = line.split()
        start, end = (float(time.replace(",", ".")) for time in (start_text, end_text))
    except ValueError:
        raise ValueError(
            f"expected FILE CHANNEL SPEAKER START END WORDS, not {line[:80]!r}"
        ) from None
    if not 0 <= start <= end < math.inf:
        raise ValueError(f"it starts at {start:g} s and ends at {end:g} s")
    labels = words.pop(0)[1:-1].lower().split(",") if words and _LABELS.fullmatch(words[0]) else []
    if words and re.match(r"[-_]\d", words[-1].removeprefix(f"({file}")) and words[-1][0] == "(":
        words.pop()  # Sphinx's segment id, as in TED-LIUM.
    text = _WORD_TAGS.sub("", " ".join(words)).replace("\\;", ";")
    for _ in range(_MAX_ALTERNATION_DEPTH + 1):
        text, count = _ALTERNATION.subn(
            lambda m: " ".join(w for w in m[1].split() if w != "@"), text
        )
        if not count:
            break
    else:
        raise ValueError(f"its alternations are nested over {_MAX_ALTERNATION_DEPTH} deep")
    text = " ".join(_OPTIONAL_WORD.sub(r"\1", text).split())
    return StmSegment(file, channel, speaker, start, end, labels, text)
