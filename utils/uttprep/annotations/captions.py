"""Reduce subtitle cues to what was spoken, each word once, and by whom."""

import html
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import pairwise

from uttprep.annotations.cues import UNKNOWN_WORD, Cue, get_event_tag, has_words

# In seconds. A longer gap between two cues clears the screen.
_MAX_GAP = 0.1
_ENTITY = re.compile(r"&(?:amp;)*(#?\w{1,30};)")
_VOICE_TAG = re.compile(r"<v(\.[^\s<>]*)?(?:\s([^<>]*))?>")
_INLINE_TIMESTAMP = r"<[\d:.]{5,}>"
_STYLING = re.compile(
    r"<r[tp]\b[^<>]*>(?:[^<]|<(?!/?r))*"
    rf"|\x1b\[[\d;]*m|{_INLINE_TIMESTAMP}|\{{\\[^{{}}]*\}}|\{{/?[ibu]\}}"
    r"|< */? *(?:[ibuscvp]|em|strong|font|span|lang|ruby|r[tpb])(?:[.\s][^<>]*)?>"
    r"|[\u200e\u200f\u202a-\u202e♪♫♬♩]",
    re.IGNORECASE,
)
# Italics mark an off-screen voice, so a repetition in italics is spoken again.
_ITALICS = re.compile(r"</?i>|\{\\i[01]\}", re.IGNORECASE)
_LINE_BREAK = re.compile(r"\\[Nn]|<br */?>|(?<=\S) +(?=>>)")
_SPEAKER_CHANGE = re.compile(r"(?:>>+|[-‐–—](?![\d-]))\s*")
_LABEL = re.compile(
    r"(\[[^][]{1,40}\]|[^\W\d_][\w .'’#&-]{0,50}?)"
    r"(\s?[(\[][^()]{1,60}[)\]]){0,2} ?(?::(?=\s|$)|：)\s*"
)
_NUMBERED_SPEAKER = re.compile(r"(?:speaker|spk|person|voice)[ _#-]*\w{1,3}", re.IGNORECASE)
# Words that introduce a clause with a colon, and are spoken.
_SPOKEN_LEAD_IN = re.compile(
    r"(?:note|step|chapter|part|rule|lesson|tip|number|remember|warning|question|answer|example"
    r"|fact|first|second|third|one|two|three|next|finally|also|so|but|and|look|listen|ps)\b",
    re.IGNORECASE,
)
_BRACKETS = re.compile(r"[\[【]([^][【】]*)[\]】]")
_PARENTHESES = re.compile(r"[(（]([^()（）]*)[)）]|\*([^*]{1,40})\*")
_UNTRANSCRIBED = re.compile(
    r"^[\s_]+$|inaudible|unintelligible|indistinct|crosstalk|foreign|speak(?:s|ing) |^bleep",
    re.IGNORECASE,
)


def extract_speech(cues: Sequence[Cue]) -> list[Cue]:
    """Cues without styling, labels, sound descriptions and repetition, in order of time."""
    cues = _merge_redrawn_cues(sorted(cues, key=lambda cue: cue.start))
    cues = _remove_rolled_lines(cues)
    cues = [cue._replace(text=_remove_descriptions(cue.text)) for cue in _extract_labels(cues)]
    return _clip_display_times([cue for cue in cues if has_words(cue.text)])


def remove_styling(cue: Cue) -> Cue:
    """`cue` without tags and entities. A voice tag becomes its speaker."""
    text = _ENTITY.sub(lambda match: html.unescape(f"&{match[1]}"), cue.text)
    voices = {" ".join((name or style[1:]).split()) for style, name in _VOICE_TAG.findall(text)}
    text = _LINE_BREAK.sub("\n", _STYLING.sub("", text.replace("</v>", " "))).replace("\\h", " ")
    text = "\n".join(" ".join(line.split()) for line in text.split("\n"))
    return cue._replace(text=text, speaker=voices.pop() if len(voices) == 1 else cue.speaker)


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
    repeats = [cue for cue, count in zip(cues, counts, strict=True) if count]
    # A speaker may repeat a whole cue. Only rolling adds to one, or shows it for an instant.
    evidence = sum(
        2 if cue.end - cue.start < _MAX_GAP else min(count, 2) * (count < len(cue.text.split()))
        for cue, count in zip(cues, counts, strict=True)
        if count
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


def _split_label(line: str) -> tuple[bool, str, str]:
    """Whether `line` marks a change of speaker, its possible label, and what follows the mark."""
    change = _SPEAKER_CHANGE.match(line)
    line = line[change.end() :] if change else line
    match = _LABEL.match(line)
    return bool(change), match[1] if match and len(match[1].split()) <= 6 else "", line


def _find_labels(cues: Sequence[Cue]) -> set[str]:
    """The prefixes of the form `NAME:` that are speaker labels, judged over the whole file."""
    rows = [_split_label(line) for cue in cues for line in cue.text.split("\n")]
    rows = [row for row in rows if row[2]]
    counts = Counter(label for _, label, _ in rows if label)
    is_labelled = 2 * counts.total() > len(cues) > 1
    has_lower_case = not all(line.isupper() for _, _, line in rows)
    labels, plausible = set[str](), set[str]()
    for index, (is_change, label, line) in enumerate(rows):
        if label.startswith("[") or _NUMBERED_SPEAKER.fullmatch(label):
            labels.add(label)
        if not label or _SPOKEN_LEAD_IN.match(label):
            continue
        words, rest = label.split(), _LABEL.sub("", line, 1)
        is_name = not (words[0].islower() or words[-1].islower())
        if is_labelled and len(words) <= 4 and (is_name or counts[label] > 1):
            labels.add(label)
        elif is_name and label.lower() != label:
            if is_change or counts[label] > 1 or (label.isupper() and has_lower_case):
                labels.add(label)
            elif not rest[:1].islower():
                (plausible if index else labels).add(label)
    return labels | plausible if labels else labels


def _extract_labels(cues: Sequence[Cue]) -> Iterator[Cue]:
    """A label holds until the next change of speaker. A cue with two speakers gets none."""
    labels, current = _find_labels(cues), ""
    for cue in cues:
        speakers, lines = set(), []
        for line in filter(None, cue.text.split("\n")):
            is_change, label, line = _split_label(line)
            if label in labels:
                current, line = label.strip("[]"), _LABEL.sub("", line, 1)
            elif is_change:
                current = ""
            if line:
                speakers.add(current)
                lines.append(line)
        speaker = cue.speaker or (speakers.pop() if len(speakers) == 1 else "")
        yield cue._replace(text=" ".join(lines), speaker=speaker)


def _remove_descriptions(text: str) -> str:
    """`[door slams]` is never spoken; parentheses are, inside a sentence or around one."""

    def replace_parentheses(match: re.Match[str]) -> str:
        content = (match[1] or match[2] or "").strip()
        before, after = match.string[: match.start()].rstrip(), match.string[match.end() :].lstrip()
        if _UNTRANSCRIBED.search(content):
            return f" {UNKNOWN_WORD} "
        is_outside_sentence = before[-1:] in '.!?…。！？)）"' and not after[:1].islower()
        is_event = len(content.split()) <= 2 and any(map(get_event_tag, content.split()))
        is_description = is_event or (is_outside_sentence and content[-1:] not in ".!?…。！？")
        return " " if is_description else match[0]

    text = _BRACKETS.sub(
        lambda m: f" {UNKNOWN_WORD} " if _UNTRANSCRIBED.search(m[1]) else " ", text
    )
    return " ".join(_PARENTHESES.sub(replace_parentheses, text).split())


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
