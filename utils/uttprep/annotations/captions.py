"""Reduce subtitle cues to what was spoken, each word once, and by whom."""

import html
import re
from collections.abc import Callable, Iterable, Sequence
from functools import partial
from itertools import pairwise

from uttprep.annotations.bilingual import select_language
from uttprep.annotations.cues import Cue, has_words
from uttprep.annotations.sound_descriptions import remove_descriptions
from uttprep.annotations.speaker_labels import extract_labels, split_credits
from uttprep.errors import DataError

MAX_CUE_CHARACTERS = 100_000
# In seconds. A longer gap between two cues clears the screen.
_MAX_GAP = 0.1
_ENTITY = re.compile(r"&(?:amp;)*(#?\w{1,30};)")
_VOICE_TAG = re.compile(r"<v(\.[^\s<>]*)?(?:\s([^<>]*))?>")
_INLINE_TIMESTAMP = r"<[\d:.]{5,}>"
_STYLING = re.compile(
    r"<r[tp]\b[^<>]*>(?:[^<]|<(?!/?r))*"
    rf"|\x1b\[[\d;]*m|{_INLINE_TIMESTAMP}|\{{\\[^{{}}]*\}}|\{{/?[ibu]\}}"
    r"|< ?/? ?(?:[ibuscvp]|em|strong|font|span|lang|ruby|r[tpb])(?:\.[^\s<>]*)? ?>"
    # `a < b and c > d` has no tag.
    r"|<(?:v|lang|font|span|[ibuscp](?= \w+=))[.\s][^<>]*>",
    re.IGNORECASE,
)
_INVISIBLE_OR_NOTE = re.compile("[\u200e\u200f\u202a-\u202e♪♫♬♩]")
# Converters escape the tags around a line.
_ESCAPED_TAGS = re.compile(r"^<([ibu])>(\S.*)</\1>$", re.MULTILINE)
# Strikethrough touches its words, so this is the token that marks a sentence, read aloud.
_SENTENCE_TOKEN = re.compile(r"(?<!\S)<(/?s)>(?![^\s.,])")
# Italics mark an off-screen voice, so a repetition in italics is spoken again.
_ITALICS = re.compile(r"</?i>|\{\\i[01]\}", re.IGNORECASE)
_LINE_BREAK = re.compile(r"\\[Nn]|<br */?>|(?<=\S) +(?=>>|&gt;&gt;)")


def extract_speech(
    cues: Sequence[Cue], line_option: str | None = None, *, may_roll: bool = True
) -> list[Cue]:
    """Cues without styling, labels, sound descriptions and repetition, in order of time.

    `line_option` selects one language of bilingual cues. Without `may_roll`, words that a cue
    repeats from the previous one were spoken again.
    """
    dropped = [remove_styling(cue) for cue in cues if cue.drop_reason]
    steps: list[Callable[[list[Cue]], Iterable[Cue]]] = [
        _merge_redrawn_cues,
        split_credits,
        _merge_simultaneous_cues,
        partial(select_language, line_option=line_option),
        _remove_rolled_lines if may_roll else list,
        extract_labels,
        remove_descriptions,
        _clip_display_times,
    ]
    cues = sorted(cues, key=lambda cue: cue.start)
    for step in steps:
        cues = list(step([cue for cue in cues if not cue.drop_reason]))
        dropped += [cue for cue in cues if cue.drop_reason]
    cues += [c._replace(text=" ".join(c.text.split())) for c in dropped if has_words(c.text)]
    return sorted(cues, key=lambda cue: cue.start)


def remove_styling(cue: Cue) -> Cue:
    """`cue` without tags and entities. A voice tag becomes its speaker."""
    if len(cue.text) > MAX_CUE_CHARACTERS:
        raise DataError(
            f"{cue.location}: the cue has {len(cue.text):,} characters; the limit is "
            f"{MAX_CUE_CHARACTERS:,}"
        )
    if tags := list(_VOICE_TAG.finditer(cue.text)):
        voices = [" ".join(html.unescape(tag[2] or (tag[1] or "")[1:]).split()) for tag in tags]
        before = _STYLING.sub("", cue.text[: tags[0].start()])
        is_single = len(set(voices)) == 1 and not has_words(
            re.sub(r"[\[(].{0,60}[\])]", "", before)
        )
        cue = cue._replace(speaker=voices[0] if is_single else "", voice=voices[-1])
    text = _SENTENCE_TOKEN.sub(r"\1", cue.text).replace("</v>", " ")
    text = _LINE_BREAK.sub("\n", _STYLING.sub("", text)).replace("\\h", " ")
    text = _ENTITY.sub(lambda match: html.unescape(f"&{match[1]}"), text)
    lines = _ESCAPED_TAGS.sub(r"\2", _INVISIBLE_OR_NOTE.sub("", text)).split("\n")
    return cue._replace(text="\n".join(" ".join(line.split()) for line in lines))


def _merge_simultaneous_cues(cues: Sequence[Cue]) -> list[Cue]:
    """Cues with the same times and speaker are the lines of one caption."""
    groups: dict[tuple[float, float, str], list[Cue]] = {}
    for cue in cues:
        groups.setdefault((cue.start, cue.end, cue.speaker), []).append(cue)
    return [
        group[0]._replace(text="\n".join(cue.text for cue in group)) for group in groups.values()
    ]


def _merge_redrawn_cues(cues: Sequence[Cue]) -> list[Cue]:
    """Remove styling, and merge cues that show one caption again: in layers, or as karaoke."""
    merged: list[Cue] = []
    markup, seen = "", set[tuple[float, float, str, str]]()
    for styled in cues:
        cue = remove_styling(styled)
        # The layers of simultaneous captions may be interleaved.
        if (key := (cue.start, cue.end, cue.text, cue.speaker)) in seen:
            continue
        seen.add(key)
        previous_markup, markup = markup, _ITALICS.sub("", styled.text)
        last = merged[-1] if merged else None
        if last and (last.text, last.speaker) == (cue.text, cue.speaker):
            is_restyled = markup != previous_markup and cue.start <= last.end + _MAX_GAP
            if is_restyled or cue.start < last.end - _MAX_GAP:
                cue = merged.pop()._replace(end=max(last.end, cue.end))
        merged.append(cue)
    return merged


def _count_repeated_words(previous: Cue, cue: Cue) -> int:
    """How many words at the start of `cue` are the last lines of `previous`."""
    if cue.start > previous.end + _MAX_GAP or cue.text.startswith("\n"):
        return 0
    lines, words = previous.text.strip().split("\n")[-4:], cue.text.split()
    tails = (" ".join(lines[index:]).split() for index in range(len(lines)))
    return next((len(tail) for tail in tails if words[: len(tail)] == tail), 0)


def _remove_rolled_lines(cues: list[Cue]) -> list[Cue]:
    """Rolling captions, such as YouTube's, repeat the previous line above each new one."""
    counts = [0, *(_count_repeated_words(*pair) for pair in pairwise(cues))][: len(cues)]
    repeats = [(cue, count) for cue, count in zip(cues, counts, strict=True) if count]
    # A speaker may repeat a whole cue. Only rolling adds to one, or shows it for an instant.
    evidence = sum(
        2 if is_instant else min(count, 2)
        for cue, count in repeats
        if (is_instant := cue.end - cue.start < _MAX_GAP) or count < len(cue.text.split())
    )
    if evidence < 2 or 4 * len(repeats) < len(cues):
        return cues
    result: list[Cue] = []
    for cue, count in zip(cues, counts, strict=True):
        text = "".join(cue.text.split(None, count)[count:])
        if text or not result:
            result.append(cue._replace(text=text))
        elif count:
            result[-1] = result[-1]._replace(end=max(result[-1].end, cue.end))
    return result


def _clip_display_times(cues: list[Cue]) -> list[Cue]:
    """If most cues stay on screen during the next, each one's speech ends where the next starts."""
    overlaps = [
        a.start < b.start < a.end < b.end and a.speaker == b.speaker for a, b in pairwise(cues)
    ]
    if sum(overlaps) < 2 or 2 * sum(overlaps) <= len(overlaps):
        return cues
    clipped = [
        a._replace(end=b.start) if a.start < b.start < a.end else a for a, b in pairwise(cues)
    ]
    return [*clipped, cues[-1]]
