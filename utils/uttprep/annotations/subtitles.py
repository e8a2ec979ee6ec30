"""Parse SubRip, WebVTT and SubStation Alpha files into cues that still contain markup.

pysubs2 is not used, because it appends cue identifiers, NOTE blocks and any cue with a malformed
timing line to the text of the previous cue.
"""

import re
from collections.abc import Iterator

from uttprep.annotations.cues import Cue, parse_clock_time
from uttprep.errors import DataError

_TIME = r"(?:[0-9]{1,4}:)?[0-9]{1,2}:[0-9]{1,2}(?:[.,][0-9]{1,6}|:[0-9]{3})?"
_TIMING_LINE = re.compile(rf"({_TIME})\s*[-–—]+ ?>\s*({_TIME})(?:\s+[\w-]+:\S*)*")
_MALFORMED_TIMING_LINE = re.compile(r"\d:\d\d.{0,20}-->|-->.{0,3}\d+:\d|^\d+:\d\d:\d\d[.,]\d")
_METADATA_BLOCK = re.compile(r"(?:WEBVTT|NOTE)(?:\s|$)|(?:STYLE|REGION)$")
_NON_SPEECH_KIND = re.compile(r"Kind: *(chapters|descriptions|metadata)\b")
_ASS_FIELDS = "layer start end style name marginl marginr marginv effect text"
_ASS_CENTISECONDS = re.compile(r"^(\d+:\d\d:\d\d):(\d\d)$")
# Banners and credits scroll; `fx` marks the syllables that a karaoke template generates.
_ASS_ON_SCREEN_EFFECT = re.compile(r"(?:banner|scroll up|scroll down) *;|fx$", re.IGNORECASE)
_ASS_BLOCK = re.compile(r"\{([^{}\\]*)(\\[^{}]*)?\}")
_ASS_DRAWING = re.compile(r"\{[^{}]*\\p0*[1-9][^{}]*\}.*?(?:\{[^{}]*\\p0+(?!\d)[^{}]*\}|$)")


def parse_timestamp(text: str) -> float:
    """`[HOURS:]MINUTES:SECONDS[.FRACTION]`, in seconds."""
    if not re.fullmatch(_TIME, text):
        raise ValueError(f"{text[:40]!r} is not a time such as 0:01:02.50")
    return round(parse_clock_time(re.sub(r":(?=\d{3}$)", ".", text)), 6)


def parse_subrip_or_webvtt(content: str) -> list[Cue]:
    """The lines of each cue are joined by newlines; a blank first line is kept."""
    raw_lines = content.split("\n")
    lines = [line.strip("\ufeff \t\xa0") for line in raw_lines]
    is_webvtt = next(filter(None, lines), "").startswith("WEBVTT")
    cues: list[tuple[Cue, list[str]]] = []
    in_metadata = False
    for index, line in enumerate(lines):
        previous, following = (
            lines[i] if 0 <= i < len(lines) else "" for i in (index - 1, index + 1)
        )
        location = f"line {index + 1}"
        # A line of spaces ends no WebVTT cue, and YouTube puts one above a cue's first words.
        is_first_text = bool(cues and not any(cues[-1][1]))
        starts_block = not previous and not (is_first_text and raw_lines[index - 1])
        if match := _TIMING_LINE.fullmatch(line):
            start, end = map(parse_timestamp, match.groups())
            cues.append((Cue(start, end, "", location=location), []))
            in_metadata = False
        elif in_metadata or (is_webvtt and starts_block and _METADATA_BLOCK.match(line)):
            in_metadata = bool(line)
            if not cues and (match := _NON_SPEECH_KIND.search(line)):
                raise DataError(f"{location}: this track has {match[1]}, not a transcript")
        elif _MALFORMED_TIMING_LINE.search(line):
            raise DataError(
                f"{location}: expected 00:01:02,500 --> 00:01:04,000, not {line[:80]!r}"
            )
        elif _is_identifier(lines, index, len(cues) + 1, is_webvtt):
            continue
        elif line.isdecimal() and not previous and not is_first_text:
            if not _MALFORMED_TIMING_LINE.search(following):
                raise DataError(f"{location}: cue {line[:20]} has no timing line")
        elif cues:
            cues[-1][1].append(line)
    if not cues and not is_webvtt and any(lines):
        raise DataError("no cue: expected lines such as 00:01:02,500 --> 00:01:04,000")
    return [cue._replace(text="\n".join(text).rstrip()) for cue, text in cues]


def _is_identifier(lines: list[str], index: int, expected_number: int, is_webvtt: bool) -> bool:
    line, starts_block = lines[index], not (index and lines[index - 1])
    following = lines[index + 1 : index + 3]
    if following and _TIMING_LINE.fullmatch(following[0]):
        return line == str(expected_number) or (starts_block and (is_webvtt or line.isdecimal()))
    # Converting CRLF twice puts a blank line after every line.
    is_double_spaced = following[:1] == [""] and _TIMING_LINE.fullmatch(following[-1])
    return bool(is_double_spaced and starts_block and line == str(expected_number))


def parse_substation(content: str) -> Iterator[tuple[str, Cue]]:
    """The style and cue of each `Dialogue` event."""
    fields, section, has_events = _ASS_FIELDS.split(), "", False
    for number, line in enumerate(content.split("\n"), 1):
        line = line.strip("\ufeff \t")
        kind, _, value = line.partition(":")
        if line.startswith("[") and line.endswith("]"):
            section = line.lower()
            has_events |= section == "[events]"
        elif kind.lower() == "format" and section == "[events]":
            fields = value.lower().replace("actor", "name").replace(",", " ").split()
            if not {"start", "end"} <= set(fields) or fields[-1] != "text":
                raise DataError(f"line {number}: Format needs Start, End and, last, Text")
        elif kind.lower() == "dialogue":
            has_events = True
            values = value.split(",", len(fields) - 1)
            try:
                if len(values) < len(fields):
                    raise ValueError(f"expected {len(fields)} fields, found {len(values)}")
                event = dict(zip(fields, map(str.strip, values), strict=True))
                start, end = (
                    parse_timestamp(_ASS_CENTISECONDS.sub(r"\1.\2", event[field]))
                    for field in ("start", "end")
                )
            except ValueError as error:
                raise DataError(f"line {number}: {error}") from None
            # Comments are removed. Override tags stay, as they distinguish a redrawn caption.
            text = _ASS_BLOCK.sub(
                lambda match: f"{{{match[2]}}}" if match[2] else "",
                _ASS_DRAWING.sub("", event["text"]),
            )
            cue = Cue(start, end, text, event.get("name", ""), f"line {number}")
            if _ASS_ON_SCREEN_EFFECT.match(effect := event.get("effect", "")):
                cue = cue._replace(drop_reason=f"effect {effect[:40]} is on-screen text")
            yield event.get("style", ""), cue
        elif section == "[events]" and line and not re.match(r"[;!]|\w+:", line):
            raise DataError(f"line {number}: expected Dialogue: or Comment:, not {line[:80]!r}")
    if not has_events:
        raise DataError("no [Events] section, so this is not a SubStation Alpha file")
