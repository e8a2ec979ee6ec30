"""TalkBank's CHAT files: one utterance per main tier with a time bullet."""

import re
from collections.abc import Iterator

from uttprep.annotations.cues import NO_TIME, UNKNOWN_WORD, Cue, get_event_tag, has_words
from uttprep.errors import DataError
from uttprep.importers.corpus import Passage
from uttprep.importers.cues import convert_cues
from uttprep.importers.options import ImportOptions
from uttprep.importers.registry import TranscriptFormat
from uttprep.importers.transcripts import read_corpus_text

# In seconds. An untimed utterance cannot lie in a shorter gap between two bullets.
_MIN_GAP = 0.3
_BULLET = re.compile("[\x15•·]([^\x15•·]*)[\x15•·]")
_BULLET_TIMES = re.compile(r'(?:%\w+:"[^"]*"_)?([0-9]{1,10})_([0-9]{1,10})-?')
_MAIN_TIER = re.compile(r"\*([^\s:]+) ?:(.*)", re.DOTALL)
_LANGUAGE_PRECODE = re.compile(r"\[- +(\w+) *\]")
_SCOPE_TOKEN = re.compile(r"\[[^][]*\]|[<>]|[^][<>\s]+|\S")
_REPETITION = re.compile(r"\[[x×] *(\d+) *\]")
_MAX_REPEATED_TOKENS = 1000
_PHONETIC_WITH_TARGET = re.compile(r"(?<!\S)[^\s@]+@u \[::? ([^][]*)\]")
_CODES = re.compile(r"\[[^][]*\]|\([\d:.]+\)|[<>‹›〔〕]")
# Lengthening, stress, overlap and the other marks of Conversation Analysis, inside a word.
_PROSODY = re.compile(r"↫[^↫]*↫|[⌈⌉⌊⌋]\d?|[:^ˈˌ\x01-\x07()↑↓⇗↗→↘⇘∞≈≋≡∙⁎⁇°◉▁▔☺♋∬Ϋ∮§∆∇↻≠∾⁑⤇⤆⍨⍥]")


def read_passages(path: str, options: ImportOptions) -> list[Passage]:
    cues = _merge_untimed_cues(_parse_main_tiers(read_corpus_text(path, options.encoding)))
    if cues and all(cue.start == NO_TIME for cue in cues):
        return [Passage(" ".join(cue.text for cue in cues), language=cues[0].language)]
    # A code such as CHI or PAR0 is a role.
    return convert_cues(cues, local_speakers=(cue.speaker for cue in cues if cue.speaker.isupper()))


def read_media_names(path: str, options: ImportOptions) -> list[str]:
    lines = _read_logical_lines(read_corpus_text(path, options.encoding))
    values = (line.partition(":")[2] for _, line in lines if line.startswith("@Media:"))
    return [value.split(",")[0].strip(' \t"') for value in values]


def _parse_main_tiers(content: str) -> Iterator[Cue]:
    """One without a bullet starts at `NO_TIME`."""
    language, names, genders = "", dict[str, str](), dict[str, str]()
    for number, line in _read_logical_lines(content):
        header, _, value = line.partition(":")
        if header == "@Languages":
            language = "".join(re.findall(r"\w+", value)[:1])
        elif header == "@Participants":
            entries = map(str.split, value.split(","))
            names = {entry[0]: entry[1] for entry in entries if len(entry) > 2}
        elif header == "@ID" and len(fields := value.split("|")) > 4:
            genders[fields[2].strip()] = fields[4].strip()
        elif match := _MAIN_TIER.fullmatch(line):
            code, body = match.groups()
            start, end = _parse_bullets(body, number)
            precode = _LANGUAGE_PRECODE.search(body)
            if has_words(text := remove_codes(body)):
                speaker, gender = names.get(code, code), genders.get(code, "")
                code = precode[1] if precode else language
                yield Cue(start, end, text, speaker, f"line {number}", gender, code)
        elif not line.startswith(("@", "%")):
            raise DataError(
                f"line {number}: expected *SPEAKER:, %tier: or @Header, not {line[:80]!r}"
            )


def _read_logical_lines(content: str) -> Iterator[tuple[int, str]]:
    """An indented line continues the previous one."""
    lines: list[tuple[int, list[str]]] = []
    for number, line in enumerate(content.split("\n"), 1):
        is_tier = re.match(r"\s*(?:\*[^\s:]+:\s|%\w+:\t|@\w[\w ]*(?::\t|$))", line)
        if lines and line[:1].isspace() and not is_tier:
            lines[-1][1].append(line.strip())
        elif line.strip():
            lines.append((number, [line.strip("\ufeff \t")]))
    return ((number, " ".join(parts)) for number, parts in lines)


def _parse_bullets(body: str, number: int) -> tuple[float, float]:
    """The span from the first bullet to the last, if no word follows that."""
    *parts, tail = _BULLET.split(body)
    bullets = [_BULLET_TIMES.fullmatch(part) for part in parts[1::2] if not part.startswith("%pic")]
    if "\x15" in tail or ("\x15" in body and not all(bullets)) or re.search(r"\d_\d+\s*$", tail):
        raise DataError(
            f"line {number}: expected a bullet, START_END between two U+0015 characters"
        )
    times = [int(time) / 1000 for match in bullets if match for time in match.groups()]
    if not times or has_words(remove_codes(tail)):
        return NO_TIME, NO_TIME
    return min(times[::2]), max(times[1::2])


def remove_codes(body: str) -> str:
    """The spoken words of a main tier, repetitions and fillers included, with punctuation."""
    body = _BULLET.sub(
        lambda m: " " if "\x15" in m[0] or _BULLET_TIMES.fullmatch(m[1]) else m[0], body
    )
    body = _PHONETIC_WITH_TARGET.sub(r"\1", body).replace("+<", " ")
    body = _CODES.sub(" ", _expand_repetitions(body) if _REPETITION.search(body) else body)
    text = " ".join(filter(None, map(_convert_word, body.split())))
    return re.sub(r" (?=[.,;?!](?: |$))", "", text).lstrip(",; ")


def _expand_repetitions(body: str) -> str:
    """`[x 3]` says that the preceding word, or group in angle brackets, was spoken three times."""
    tokens: list[str] = []
    group_starts, scope_start, added_count = [], 0, 0
    for token in _SCOPE_TOKEN.findall(body):
        if match := _REPETITION.fullmatch(token):
            count = max(int(match[1][:9]) - 1, 0)
            added_count += (len(tokens) - scope_start) * count
            if added_count > _MAX_REPEATED_TOKENS:
                raise DataError(f"{token[:20]} repeats over {_MAX_REPEATED_TOKENS:,} words")
            tokens += tokens[scope_start:] * count if count else []
        elif token == "<":
            group_starts.append(len(tokens))
        elif token == ">":
            scope_start = group_starts.pop() if group_starts else scope_start
        elif token[0] != "[":
            scope_start = len(tokens)
            tokens.append(token)
    return " ".join(tokens)


def _convert_word(word: str) -> str:
    if word in ("‡", "„"):
        return ","
    if word.startswith("+") and not any(map(str.isalnum, word)):
        return word[-1] if word[-1] in ".?!" else ""
    if word.startswith("&="):
        return get_event_tag(word[2:].partition(":")[0].rstrip(".?!,"))
    if word.startswith(("0", "&{", "&}", "#", "*")) or re.fullmatch(r"\([^()]*\)", word):
        return ""
    suffix = "-" if word.startswith("&+") else ""
    word = re.sub(r"^&(?:\*[^:]*:&?)?[-+~]?|[@$][\w:+&$-]*", "", word)
    word = re.sub(r"(?<=\w)[+_]+(?=\w)", " ", re.sub("[~#]|(?<=')\\+", "", _PROSODY.sub("", word)))
    return re.sub(r"\b(?:xxx?|yyy?|www)\b", UNKNOWN_WORD, word) + suffix


def _merge_untimed_cues(cues: Iterator[Cue]) -> list[Cue]:
    """Untimed speech between two adjacent bullets lies inside one of them, so merge all three."""
    merged: list[Cue] = []
    untimed: list[Cue] = []
    for cue in cues:
        if cue.start == NO_TIME:
            untimed.append(cue._replace(drop_reason="no time bullet"))
            continue
        if untimed and cue.start - (merged[-1].end if merged else 0) < _MIN_GAP:
            group = [*merged[-1:], *untimed, cue]
            del merged[-1:]
            start = min(each.start for each in group if each.start != NO_TIME)
            end, text = max(each.end for each in group), " ".join(each.text for each in group)
            cue, untimed = cue._replace(start=start, end=end, text=text), []
            if len({each.speaker for each in group}) > 1:
                cue = cue._replace(speaker="", gender="")
        merged += [*untimed, cue]
        untimed = []
    return merged + untimed


FORMAT = TranscriptFormat((".cha",), read_passages, read_media_names)
