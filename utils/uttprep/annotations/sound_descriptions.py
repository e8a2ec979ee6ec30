"""Remove what a subtitle describes or annotates, and keep the asides that were spoken."""

import re
from collections.abc import Iterator, Sequence

from uttprep.annotations.cues import (
    HAN,
    KANA,
    UNCERTAIN_FLAG,
    UNKNOWN_WORD,
    Cue,
    compile_keywords,
    count_words,
    ends_sentence,
    has_words,
)

# A reading in kana, zhuyin or pinyin after its characters; hanja after their hangul.
_READING = re.compile(
    rf"(?<=[{HAN}])([ぁ-ゖ]{{0,4}})[(（《][{KANA}ㄅ-ㄯˊˇˋ˙・ ]{{1,20}}\1[)）》]"
    rf"|(?<=[{HAN}])[(（](?=[a-z]{{0,4}}[āǎēěīǐōǒūǔǖǘǚǜáàéèíìóòúù])[a-zà-ǜ ]{{1,30}}[)）]"
    rf"|(?<=[가-힣])\([{HAN}]{{1,10}}\)"
)
_ENCLOSED = re.compile(
    r"\[[^][]*\]|【[^【】]*】|[(（][^()（）]*[)）]|(?<![\w*])\*[^*]{1,60}\*(?![\w*])"
)
_UNTRANSCRIBED = compile_keywords(
    "untranscribed",
    r"\b(?:%s)|^[\s_]+$|^bleep|^foreign$"
    r"|\bspeak(?:s|ing) (?:in )?(?:\w{2,}(?:ish|ese|an|ic|ch|i)|greek|urdu|hebrew|mandarin)$",
)
_VOCAL_SOUND, _OTHER_SOUND = map(compile_keywords, ("vocal_sound", "other_sound"))
# As in `door slams` and `phone ringing`.
_EVENT_PHRASE = re.compile(r"(?!(?:the|an?|and|in|of) )(?:\w+ ){1,2}\w+(?:s|ing)", re.IGNORECASE)
# A description is no list, date, continuation, reply or greeting.
_SPOKEN_ASIDE = compile_keywords("aside_opener", r"[,、，]|\d{3}|^(?:%s)\b")
_SPOKEN_WORD = compile_keywords("spoken_word")
_ENUMERATOR = re.compile(r"[a-zA-Zа-я]|[ivx]+|[\W\d]*")


def remove_descriptions(cues: Sequence[Cue]) -> Iterator[Cue]:
    """Each cue with words becomes one line. Its neighbours show where sentences continue."""
    texts = [_READING.sub(r"\1", cue.text) for cue in cues]
    bare = ["", *(_ENCLOSED.sub("", text).strip() for text in texts), ""]
    is_punctuated = any(text and ends_sentence(text) for text in bare)
    for index, (cue, text) in enumerate(zip(cues, texts, strict=True)):
        is_continuation = not ends_sentence(bare[index]) and bare[index + 2][:1].islower()
        speech, is_certain = _replace_descriptions(text, is_punctuated and is_continuation)
        if has_words(speech):
            yield cue._replace(text=speech, flag=cue.flag if is_certain else UNCERTAIN_FLAG)
        elif not is_certain:
            yield cue._replace(drop_reason="it may be a sound description or speech")


def _replace_descriptions(text: str, is_continuation: bool) -> tuple[str, bool]:
    """The spoken words, and whether a keyword confirms the decision on each parenthesis."""
    parts, position, last_character, is_certain = [], 0, "", True
    for match in _ENCLOSED.finditer(text):
        parts.append(before := text[position : match.start()])
        position, last_character = match.end(), before.rstrip()[-1:] or last_character
        after = text[position : position + 3]
        neighbours = text[max(0, match.start() - 1) : match.start()] + after[:1]
        is_whole_line = not neighbours.strip("\n")
        next_character = after.strip()[:1]
        is_in_sentence = next_character.islower() or next_character in tuple(",.;，。、")
        if last_character:
            is_in_sentence |= not (ends_sentence(last_character) or is_whole_line)
        elif not next_character:
            is_in_sentence = is_continuation
        content = " ".join(match[0][1:-1].split())
        is_square = match[0][0] == "["
        is_short = count_words(content) <= 6 and not _SPOKEN_WORD.search(content)
        if (is_short or is_square) and _UNTRANSCRIBED.search(content):
            parts.append(f" {UNKNOWN_WORD} ")
            continue
        if is_square:
            is_spoken = _is_notation(content, before, is_in_sentence)
        elif _SPOKEN_WORD.search(content) or count_words(content) > 12:
            is_spoken = True
        else:
            is_spoken = not _is_description(match[0], content, is_in_sentence, is_whole_line)
            is_certain &= bool(_ENUMERATOR.fullmatch(content)) if is_spoken else _has_sound(content)
        parts.append(match[0] if is_spoken else " ")
        last_character = content[-1:] if is_spoken else last_character
    return " ".join("".join([*parts, text[position:]]).split()), is_certain


def _has_sound(content: str) -> bool:
    return bool(_VOCAL_SOUND.search(content) or _OTHER_SOUND.search(content))


def _is_notation(content: str, before: str, is_in_sentence: bool) -> bool:
    """Square brackets hold descriptions, except in `x[0]`, `range [0, 1]` and `a [SEP] token`."""
    if re.fullmatch(r"[-\d.,; ]+|[a-z]", content):
        return is_in_sentence
    is_token = re.fullmatch(r"(?!SIC)[A-Z]{2,4}", content)
    return bool(is_token) and is_in_sentence and not (before.isupper() or _has_sound(content))


def _is_description(enclosed: str, content: str, is_in_sentence: bool, is_whole_line: bool) -> bool:
    word_count, has_sound = count_words(content), _has_sound(content)
    if word_count <= 2 and _VOCAL_SOUND.search(content):
        return True
    if is_in_sentence:
        return has_sound + is_whole_line + bool(_EVENT_PHRASE.fullmatch(content)) >= 2
    if ends_sentence(content):
        return has_sound and word_count <= 2
    if enclosed[0] == "*":  # Emphasis has no space inside its marks, and keeps sentence case.
        return has_sound or enclosed[1] == " " or (is_whole_line and content[:1].islower())
    # A spoken sentence would start with a capital, and continue in lower case.
    max_words = 8 if content.isupper() or (is_whole_line and content[:1].islower()) else 4
    is_aside = _ENUMERATOR.fullmatch(content) or _SPOKEN_ASIDE.search(content)
    return has_sound or not (word_count > max_words or is_aside)
