"""Tell speaker labels (`Ann: Hi`) from spoken words before a colon (`The reason: rain`)."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import NamedTuple

from uttprep.annotations.cues import Cue, compile_keywords, count_words, ends_sentence

_SPEAKER_CHANGE = re.compile(r"(?:>>+|[-‐–—](?![\d-]))\s*")
_PREFIX = re.compile(
    # whisper.cpp writes `(speaker 0)` without a colon.
    r"(?:(\(speaker [\d?]{1,2}\))|([\[(][^][()]{1,40}[\])]|[^\W\d_][^][():：!?;\"“«。，]{0,50}?)"
    r"(?:\s?[(\[][^()]{1,60}[)\]]){0,2} ?(?::(?=\s|$)|：))\s*"
)
_NUMBERED_SPEAKER = re.compile(
    r"(?:speaker|spk|person|voice)(?:[ _#-]*\d{1,3}|[ _#-]+\w)", re.IGNORECASE
)
_SPOKEN_LEAD_IN = compile_keywords("lead_in", r"(?:%s)\b(?!-)")
_ARTICLE = re.compile(r"(?:The|An?|Der|Die|Das|Eine?|Les?|La|Une?|El|Los|Las|Il|Het|Een) ")
_CREDIT = compile_keywords(
    "credit_role", r"(?:%s)(?:[\w &]{0,25} (?:by|par|por|von|door):? | ?[:：] ?)(?:the )?(.{1,60})"
)
_MAX_CREDITS = 4
_MAX_NAME_WORDS = 4
_QUOTATION_MARKS = tuple('"“„«「『')


class _Line(NamedTuple):
    change_mark: str
    prefix: str
    """What precedes a colon, if it may be a label."""
    text: str
    """With the prefix."""
    remainder: str
    """Without the prefix."""


def split_credits(cues: list[Cue]) -> list[Cue]:
    """Move lines such as `Subtitles by Ann Lee` to cues of their own, with a `drop_reason`."""
    result = []
    for cue in cues:
        lines = cue.text.split("\n")
        if credit_lines := dict.fromkeys(filter(_is_credit, lines)):
            reason = "it credits the subtitles' authors"
            result.append(cue._replace(text=" ".join(credit_lines), drop_reason=reason))
            cue = cue._replace(text="\n".join(line for line in lines if line not in credit_lines))
        result.append(cue)
    # More are the turns of a speaker such as `Translator`.
    return result if len(result) - len(cues) <= _MAX_CREDITS else cues


def _is_credit(line: str) -> bool:
    if not (match := _CREDIT.fullmatch(line.strip("-–—()[]* "))):
        return False
    text = match[1]
    is_domain = re.search(r"\w\.(?:com|org|net)\b", text)
    is_name = " " not in text or all(map(_is_name, filter(str.strip, text.split(","))))
    return bool(is_domain) or (is_name and not ends_sentence(text))


def extract_labels(cues: Sequence[Cue]) -> Iterator[Cue]:
    """A label or voice holds until the next change of speaker. Two speakers in a cue give none."""
    split_cues = [[_split_line(line) for line in cue.text.split("\n") if line] for cue in cues]
    labels, current = _find_labels([lines for lines in split_cues if lines]), ""
    for cue, lines in zip(cues, split_cues, strict=True):
        speakers, texts = set(), []
        for line in lines:
            if is_label := line.prefix in labels or (bool(cue.voice) and line.prefix == cue.voice):
                current = line.prefix.strip("[]() ")
            elif line.change_mark:
                current = ""
            if text := line.remainder if is_label else line.text:
                speakers.add(current)
                texts.append(text)
        speaker = speakers.pop() if len(speakers) == 1 and not cue.voice else ""
        current = cue.voice or current
        yield cue._replace(text="\n".join(texts), speaker=cue.speaker or speaker, voice="")


def _split_line(line: str) -> _Line:
    mark = change[0] if (change := _SPEAKER_CHANGE.match(line)) else ""
    text = line.removeprefix(mark)
    if (match := _PREFIX.match(text)) and count_words(prefix := match[1] or match[2]) <= 6:
        return _Line(mark, prefix, text, text[match.end() :])
    return _Line(mark, "", text, text)


def _is_name(text: str) -> bool:
    words = text.split() or [""]
    return count_words(text) <= _MAX_NAME_WORDS and not (words[0].islower() or words[-1].islower())


def _is_in_capitals(text: str) -> bool:
    return all(map(str.isupper, filter(str.isalpha, re.sub(r"\bMa?c", "", text))))


def _find_labels(cues: Sequence[Sequence[_Line]]) -> set[str]:
    """The prefixes that are labels, by their form or by their distribution over the file."""
    lines = [line for cue in cues for line in cue]
    counts = Counter(line.prefix for line in lines if line.prefix)
    speech = re.sub(r"[\[(][^][()]*[\])]", " ", " ".join(line.remainder for line in lines))
    words = set(re.findall(r"\w\w+", speech))
    has_lower_case = not all(line.text.isupper() for line in lines)
    has_sentence_case = any(line.remainder[:1].isupper() for line in lines)

    def starts_turn(index: int) -> bool:
        return (
            counts[lines[index].prefix] > 1 or not has_sentence_case or _is_boundary(lines, index)
        )

    # `Sprecher 1` recurs; `Schritt 1` does not.
    recurring_stems = {re.sub(r"\d+", "", prefix) for prefix in counts if counts[prefix] > 1}
    # An acronym occurs in the speech too.
    capitals = {
        prefix
        for prefix, count in counts.items()
        if has_lower_case and _is_in_capitals(prefix) and (prefix not in words or count > 2)
    }
    has_plain_name = not all(map(_ARTICLE.match, counts))
    labels, candidates = set[str](), dict[int, str]()
    for index, (change_mark, prefix, _, remainder) in enumerate(lines):
        is_noun_phrase = _ARTICLE.match(prefix) and not (counts[prefix] > 3 and has_plain_name)
        if not prefix or is_noun_phrase or _SPOKEN_LEAD_IN.match(prefix):
            continue
        is_capitals = prefix in capitals and (len(capitals) > 1 or not index or starts_turn(index))
        if prefix[0] in "[(" or is_capitals:
            labels.add(prefix)
        elif _NUMBERED_SPEAKER.fullmatch(prefix) or (">" in change_mark and _is_name(prefix)):
            labels.add(prefix)
            candidates[index] = prefix
        elif not remainder.startswith(_QUOTATION_MARKS) and (
            re.sub(r"\d+", "", prefix) in recurring_stems or not re.search(r"\d", prefix)
        ):
            candidates[index] = prefix

    # Meeting software starts every cue with a display name, which may have any form.
    possible = labels | {*candidates.values()}
    leading = [cue[0].prefix for cue in cues if cue[0].prefix in possible]
    if len(leading) >= 0.9 * len(cues) and (len(set(leading)) > 1 or len(leading) > 3):
        labels.update(prefix for prefix in leading if counts[prefix] > 1 or _is_name(prefix))

    is_dense = 2 * len(leading) > len(cues)
    names = {
        index: prefix
        for index, prefix in candidates.items()
        if prefix in labels or _may_be_speaker(lines[index], counts[prefix], words, is_dense)
    }
    turns = {i: name for i, name in names.items() if name in labels or starts_turn(i)}
    # A labelled dialogue names its first speaker, or at least alternates between speakers.
    first = next((i for i, line in enumerate(lines) if line.text[:1] not in "[(（"), 0)
    recurring = (name for name in turns.values() if counts[name] > 1)
    has_reply = any(index + 1 in turns for index in turns)
    is_alternating = sum(a != b for a, b in pairwise(recurring)) >= (3 if has_reply else 4)
    if len(set(turns.values())) > 1 and (first in turns or is_alternating):
        labels.update(turns.values())
        labels.update([n for n in names.values() if is_dense or labels & {*re.split(", | & ", n)}])
    return labels


def _may_be_speaker(line: _Line, count: int, spoken_words: set[str], is_dense: bool) -> bool:
    first_word = re.split(r"\W", line.prefix)[0]
    if not _is_name(line.prefix) or not (count > 1 or line.remainder):
        return False
    if not first_word[:1].isupper():  # Without letter case, any short clause looks like a name.
        return count > 1 or is_dense
    return count > 2 or is_dense or first_word.lower() not in spoken_words


def _is_boundary(lines: Sequence[_Line], index: int) -> bool:
    """Whether a sentence ends before line `index`, and another starts after its prefix."""
    line, previous = lines[index], lines[index - 1].text if index else ""
    is_after_sentence = bool(line.change_mark) or ends_sentence(previous) or previous[-1] in "-–—)]"
    return is_after_sentence and not line.remainder[:1].islower()
