"""A .txt or .lab transcript. Timestamps in it give segments or an error, never words."""

import re

from uttprep.annotations.cues import parse_clock_time
from uttprep.errors import DataError
from uttprep.importers.corpus import Passage
from uttprep.importers.options import ImportOptions
from uttprep.importers.registry import TranscriptFormat
from uttprep.importers.tiers import select_tiers
from uttprep.importers.transcripts import is_silence, read_corpus_text

_STRUCTURED_FORMATS = {
    "XML or HTML": r"<\?xml|<!DOCTYPE|<(\w{3,})\b[^>]*>\s*<\w[^\0]*</\1>\s*\Z",
    "JSON": r'(\[\s*)?\{\s*"[^"\n]*"\s*:',
    "RTF": r"\{\\rtf",
    "a TextGrid": r'File type = "ooTextFile',
}
_CLOCK = r"(?:\d{1,3}:)?\d{1,3}:[0-5]\d(?:[.,]\d{1,9})?"
_DECIMAL = r"\d{1,7}[.,]\d{1,15}"
_TIME = rf"{_CLOCK}|{_DECIMAL}|\d{{1,7}}"
_TIMED_LINE = re.compile(
    rf"(?P<bracket>[\[(])? ?(?P<start>{_TIME})s?(?P<link>\s*(?:--?>|→|-|–)\s*|,?\s+|,(?=\d+\.))"
    rf"(?P<end>{_TIME})s? ?(?(bracket)[\])]|(?=[\s:]|$)):?\s*(?P<text>.*)"
)
# These are timestamps wherever they occur; a bare `12:30` may be a spoken time of day.
_CERTAIN_TIMESTAMP = re.compile(
    rf"[\[<]{_CLOCK}[\]>]|\(\d+:\d\d:\d\d\)|\d ?--> ?\d|<\|{_DECIMAL}\|>|^\d+:\d\d:\d\d[.,]\d"
    rf"|^\[{_DECIMAL}\]"
)
_LINE_TIMESTAMP = re.compile(rf"\(?{_CLOCK}\)?(\s|:|$)|[\w .-]{{1,30}}(\s\s|\t| \(){_CLOCK}\)?:?$")
_SPEAKER_LABEL = re.compile(r"\[?(?P<name>[^\W\d][\w.-]*(?: \d+)?)(?:\]:?\s|:\s|:$|\t)\s*")
_SPEAKER_CODE = re.compile(r"[A-Z]\d*|(?i:speaker|spk)[ _]?\w+")
_INTEGER_LABEL = re.compile(r"(\d{1,15})\s+(\d{1,15})\s++(.*[^\W\d].*)")
_MIN_INTEGER_END = 1000


def read_passages(path: str, options: ImportOptions) -> list[Passage]:
    passages = parse_passages(read_corpus_text(path, options.encoding))
    if (options.tier or options.channel_from == "tier") and any(p.tier for p in passages):
        names = {passage.tier for passage in passages}
        # Telephone transcripts label their two channels A and B, even if one is silent.
        names |= {"A", "B"} if names <= {"A", "B"} else set()
        tiers = [(name, [p for p in passages if p.tier == name]) for name in sorted(names)]
        return select_tiers(tiers, options)
    return passages


def parse_passages(text: str) -> list[Passage]:
    if (stripped := text.lstrip())[:1] in "<{[F":
        for name, pattern in _STRUCTURED_FORMATS.items():
            if re.match(pattern, stripped):
                raise DataError(f"the file is {name}, not plain text. Convert it to text or SRT")
    if not re.search(r"\d", text):
        return [Passage(text)]
    # Audacity writes a label's frequency range on a separate line that starts with a backslash.
    numbered = enumerate(map(str.strip, text.split("\n")), 1)
    lines = {number: line for number, line in numbered if line and not line.startswith("\\\t")}

    # TIMIT counts samples and HTK units of 100 ns; both cover the whole recording.
    labels = [label for line in lines.values() if (label := _INTEGER_LABEL.fullmatch(line))]
    times = [int(time) for label in labels for time in label.group(1, 2)]
    is_timed = bool(labels) and len(labels) == len(lines) and times == sorted(times)
    if is_timed and times[-1] >= _MIN_INTEGER_END and (len(lines) > 1 or times[0] == 0):
        return [Passage(" ".join(label[3] for label in labels if not is_silence(label[3])))]

    matches = {n: match for n, line in lines.items() if (match := _TIMED_LINE.fullmatch(line))}
    matches = {n: match for n, match in matches.items() if _has_timestamps(match, len(matches))}
    if matches and all(n in matches or line[0] == "#" for n, line in lines.items()):
        return _convert_timed_lines(matches)
    suspects = [number for number, line in lines.items() if _LINE_TIMESTAMP.match(line)]
    if len(suspects) < 2 and not (suspects and len(lines) > 1 and lines[suspects[0]][-1].isdigit()):
        suspects = []
    suspects += [n for n, line in lines.items() if n in matches or _CERTAIN_TIMESTAMP.search(line)]
    if suspects:
        raise DataError(
            f"line {min(suspects)}: {lines[min(suspects)][:60]!r} has a timestamp. Write every "
            "line as START END TEXT, remove the timestamps, or name a subtitle file .srt or .vtt"
        )
    return [Passage(text)]


def _has_timestamps(match: re.Match[str], timed_line_count: int) -> bool:
    """Distinguishes times from a transcript such as `1.5 2.5 percent` or `9:00 - 9:30 is free`."""
    if ">" in match["link"]:
        return True
    times = match.group("start", "end")
    if all(time.isdecimal() for time in times):
        return match["link"] == "\t"
    if match["bracket"] or "\t" in match["link"] or timed_line_count > 1:
        return True
    is_precise = all(re.search(r"\.\d\d|,\d{4}|:\d\d:", time) for time in times)
    start, end = map(parse_clock_time, times)
    return start < end and (is_precise or not start)


def _convert_timed_lines(matches: dict[int, re.Match[str]]) -> list[Passage]:
    spoken = {number: match for number, match in matches.items() if not is_silence(match["text"])}
    labels = [_SPEAKER_LABEL.match(match["text"]) for match in spoken.values()]
    # In a lone `Note: ...` the first word is speech.
    are_speakers = len(labels) > 1 and all(labels)
    passages = []
    for (number, match), label in zip(spoken.items(), labels, strict=True):
        span = parse_clock_time(match["start"]), parse_clock_time(match["end"])
        if span[0] >= span[1]:
            raise DataError(f"line {number}: it starts at {span[0]:g} s and ends at {span[1]:g} s")
        if label and (are_speakers or _SPEAKER_CODE.fullmatch(label["name"])):
            passages.append(Passage(match["text"][label.end() :], span, label["name"]))
        else:
            passages.append(Passage(match["text"], span))
    return [passage for passage in passages if not is_silence(passage.text)]


FORMAT = TranscriptFormat((".txt", ".lab"), read_passages)
