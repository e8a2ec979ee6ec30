"""Remove what a subtitle describes or annotates, and keep the asides that were spoken."""

import re
from collections.abc import Iterator, Sequence

from uttprep.annotations.cues import HAN, KANA, UNKNOWN_WORD, Cue, count_words, ends_sentence

# A reading in kana, zhuyin or pinyin after its characters; hanja after their hangul.
_READING = re.compile(
    rf"(?<=[{HAN}])([ぁ-ゖ]{{0,4}})[(（《][{KANA}ㄅ-ㄯˊˇˋ˙・ ]{{1,20}}\1[)）》]"
    rf"|(?<=[{HAN}])[(（](?=[a-z]{{0,4}}[āǎēěīǐōǒūǔǖǘǚǜáàéèíìóòúù])[a-zà-ǜ ]{{1,30}}[)）]"
    rf"|(?<=[가-힣])\([{HAN}]{{1,10}}\)"
)
_ENCLOSED = re.compile(
    r"\[[^][]*\]|【[^【】]*】|[(（][^()（）]*[)）]|(?<![\w*])\*[^*]{1,60}\*(?![\w*])"
)
_UNTRANSCRIBED = re.compile(
    r"^[\s_]+$|\b(?:inaudible|unintelligible|indistinct|indiscernible|cross-?talk|mumbl(?:es|ing)"
    r"|unverständlich|inaudibile|inaudível|ininteligible|неразборчиво)|^bleep|^foreign$"
    r"|\b(?:foreign|native) (?:language|speech)"
    r"|\bspeak(?:s|ing) (?:in )?(?:\w{2,}(?:ish|ese|an|ic|ch|i)|greek|urdu|hebrew|mandarin)$",
    re.IGNORECASE,
)
# Nobody says these as an aside, so they are descriptions even inside a sentence.
_VOCAL_SOUND = re.compile(
    r"\b(?:(?:laugh|cough|sigh|sniff|gasp|groan|grunt|scream|scoff|whisper|cheer|stammer)(?:s|ing)?"
    r"|(?:chuckl|giggl|sneez|inhal|exhal|sniffl)(?:es?|ing)|laughter|applause|clapping|sobs"
    r"|sobbing|cries|crying|clear(?:s|ing) throat|rires?|applaudissements|toux|soupire?|risas?|ríe"
    r"|aplausos|risos|risate|applausi|lach(?:t|en)|gelächter|applaus|beifall|seufzt|hustet|gelach"
    r"|смех|смеётся|аплодисменты|笑い?|笑声|掌声|拍手|웃음|박수|ضحك|تصفيق)\b",
    re.IGNORECASE,
)
_OTHER_SOUND = re.compile(
    r"\b(?:m[uú][sz]i(?:c|k|ca|que|ek)|музыка|noises?|sounds?|playing|plays|ringing|rings|singing"
    r"|shouting|barking|beep(?:s|ing)?|chatter(?:ing)?|bruits?)\b|音楽|音乐|음악",
    re.IGNORECASE,
)
# As in `door slams` and `phone ringing`.
_EVENT_PHRASE = re.compile(r"(?!(?:the|an?|and|in|of) )(?:\w+ ){1,2}\w+(?:s|ing)", re.IGNORECASE)
# A description is no list, date, continuation, reply or greeting.
_SPOKEN_ASIDE = re.compile(
    r"[,、，]|\d{3}|^(?:and|but|so|then|because|thanks?|sorry|okay|hello|maybe|und|aber|danke"
    r"|et|mais|merci|y|pero|gracias|и|но|спасибо)\b",
    re.IGNORECASE,
)
# A description has no speaker, no addressee and no subordinate clause.
_SPOKEN_WORD = re.compile(
    r"\b(?:i|we|you|my|our|your|is|are|was|were|not|or|if|who|which|that|this|see|yes|please"
    r"|ich|wir|ist|nicht|oder|je|nous|vous|est|ou|yo|es|я|мы|вы|или|это)\b|n['’]t\b|[我你私]",
    re.IGNORECASE,
)


def remove_descriptions(cues: Sequence[Cue]) -> Iterator[Cue]:
    """Each cue becomes one line. The neighbouring cues show where sentences continue."""
    texts = [_READING.sub(r"\1", cue.text) for cue in cues]
    bare = ["", *(_ENCLOSED.sub("", text).strip() for text in texts), ""]
    is_punctuated = any(text and ends_sentence(text) for text in bare)
    for index, (cue, text) in enumerate(zip(cues, texts, strict=True)):
        is_continuation = not ends_sentence(bare[index]) and bare[index + 2][:1].islower()
        parts = _replace_descriptions(text, is_punctuated and is_continuation)
        yield cue._replace(text=" ".join("".join(parts).split()))


def _replace_descriptions(text: str, is_continuation: bool) -> Iterator[str]:
    position, last_character = 0, ""
    for match in _ENCLOSED.finditer(text):
        yield (before := text[position : match.start()])
        position, last_character = match.end(), before.rstrip()[-1:] or last_character
        after = text[position : position + 3]
        is_whole_line = not text[max(0, match.start() - 1) : match.start()].strip("\n") and (
            not after[:1].strip("\n")
        )
        next_character = after.strip()[:1]
        is_in_sentence = next_character.islower() or next_character in tuple(",.;，。、")
        if last_character:
            is_in_sentence |= not (ends_sentence(last_character) or is_whole_line)
        elif not next_character:
            is_in_sentence = is_continuation
        content = " ".join(match[0][1:-1].split())
        is_short = count_words(content) <= 6 and not _SPOKEN_WORD.search(content)
        if match[0][0] == "[":
            is_spoken = _is_notation(content, before, is_in_sentence)
        else:
            is_spoken = not _is_description(match[0], content, is_in_sentence, is_whole_line)
        if (is_short or match[0][0] == "[") and _UNTRANSCRIBED.search(content):
            yield f" {UNKNOWN_WORD} "
        elif is_spoken:
            last_character = content[-1:]
            yield match[0]
        else:
            yield " "
    yield text[position:]


def _is_notation(content: str, before: str, is_in_sentence: bool) -> bool:
    """Square brackets hold descriptions, except in `x[0]`, `range [0, 1]` and `a [SEP] token`."""
    if _VOCAL_SOUND.search(content) or _OTHER_SOUND.search(content):
        return False
    if re.fullmatch(r"[-\d.,; ]+|[a-z]", content):
        return is_in_sentence
    is_token = re.fullmatch(r"(?!SIC)[A-Z]{2,4}", content)
    return bool(is_token) and is_in_sentence and not before.isupper()


def _is_description(enclosed: str, content: str, is_in_sentence: bool, is_whole_line: bool) -> bool:
    word_count = count_words(content)
    if _SPOKEN_WORD.search(content) or word_count > 12:
        return False
    if word_count <= 2 and _VOCAL_SOUND.search(content):
        return True
    has_sound = bool(_VOCAL_SOUND.search(content) or _OTHER_SOUND.search(content))
    if is_in_sentence:
        return has_sound + is_whole_line + bool(_EVENT_PHRASE.fullmatch(content)) >= 2
    if ends_sentence(content):
        return has_sound and word_count <= 2
    if enclosed[0] == "*":  # Emphasis has no space inside its marks, and keeps sentence case.
        return has_sound or enclosed[1] == " " or (is_whole_line and content[:1].islower())
    is_enumerator = re.fullmatch(r"[a-zA-Zа-я]|[ivx]+|[\W\d]*", content)
    # A spoken sentence would start with a capital, and continue in lower case.
    max_words = 8 if content.isupper() or (is_whole_line and content[:1].islower()) else 4
    return has_sound or not (
        word_count > max_words or is_enumerator or _SPOKEN_ASIDE.search(content)
    )
