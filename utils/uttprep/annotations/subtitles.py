"""Parse SubRip, WebVTT and SubStation Alpha files into cues that still contain markup.

pysubs2 is not used, because it appends cue identifiers, NOTE blocks and any cue with a malformed
timing line to the text of the previous cue.
"""

import re
from bisect import bisect_left
from collections.abc import Iterator
from contextlib import suppress
from itertools import accumulate
from math import remainder
from statistics import median
from typing import NamedTuple

from uttprep.annotations.cues import HAN, KANA, Cue, parse_clock_time
from uttprep.errors import DataError

_TIME = r"(?:[0-9]{1,4}:)?[0-9]{1,2}:[0-9]{1,2}(?:[.,][0-9]{1,6}|:[0-9]{3})?"
_TIMING_LINE = re.compile(rf"({_TIME})\s*[-–—]+ ?>\s*({_TIME})(?:\s+[\w-]+:\S*)*")
_MALFORMED_TIMING_LINE = re.compile(r"\d:\d\d.{0,20}-->|-->.{0,3}\d+:\d|^\d+:\d\d:\d\d[.,]\d")
_METADATA_BLOCK = re.compile(r"(?:WEBVTT|NOTE)(?:\s|$)|(?:STYLE|REGION)$")
# `cat` appends a header to the last line of a part that has no final newline.
_APPENDED_HEADER = re.compile(r"(?<!\s)\ufeff?WEBVTT$")
_MPEGTS_RATE = 90_000
_MPEGTS_PERIOD = 2**33 / _MPEGTS_RATE
_NON_SPEECH_KIND = re.compile(r"Kind: *(chapters|descriptions|metadata)\b")
_ASS_FIELDS = "layer start end style name marginl marginr marginv effect text"
_ASS_STYLE_FIELDS = "name fontname fontsize"
_ASS_DEFAULT_SIZE_AND_SCALE = 20.0, 100.0
_ASS_CENTISECONDS = re.compile(r"^(\d+:\d\d:\d\d):(\d\d)$")
# Banners and credits scroll; `fx` marks the syllables that a karaoke template generates.
_ASS_ON_SCREEN_EFFECT = re.compile(r"(?:banner|scroll up|scroll down) *;|fx$", re.IGNORECASE)
_ASS_BLOCK = re.compile(r"\{[^{}\\]*+(\\[^{}]*+)?\}")
_ASS_NUMERIC_TAG = re.compile(r"\\(p|fs|fscy)(\d{1,5}(?:\.\d+)?)|\\r")
_ASS_READING = re.compile(rf"(?:[{KANA}\s]|\\h)+")
_MAX_READING_SCALE = 0.65


class _TextRun(NamedTuple):
    """The text of an ASS event between two override blocks."""

    overrides: str
    text: str
    height: float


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
    timing_indices = {i for i, line in enumerate(lines) if _TIMING_LINE.fullmatch(line)}
    # A blank line ends a WebVTT cue, unless converting CRLF twice put one after every line.
    has_blocks = is_webvtt and any(any(lines[i + 1 : i + 2]) for i in timing_indices)
    cues: list[tuple[Cue, list[str]]] = []
    in_metadata, offset, time_maps = False, 0.0, list[tuple[float, float]]()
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
            if time_maps:
                # The audio starts at the first part's anchor, or at local time 0 if a cue
                # precedes that anchor.
                (first_local, first_media), (local, media) = time_maps[0], time_maps[-1]
                if not cues and start < first_local:
                    time_maps[0] = 0, (first_media := first_media - first_local)
                offset = remainder(media - first_media, _MPEGTS_PERIOD) - local
            start, end = round(start + offset, 6), round(end + offset, 6)
            if start < 0:
                raise DataError(f"{location}: X-TIMESTAMP-MAP moves the cue to {start:g} s")
            cues.append((Cue(start, end, "", location=location), []))
            in_metadata = False
        elif is_webvtt and line.startswith("X-TIMESTAMP-MAP"):
            time_maps.append(_parse_timestamp_map(line, location))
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
        elif is_webvtt and cues and (match := _APPENDED_HEADER.search(line)):
            cues[-1][1].append(line[: match.start()])
            in_metadata = True
        elif has_blocks and cues and line and not raw_lines[index - 1] and not is_first_text:
            end, reason = cues[-1][0].end, "the block has no timing line"
            cues.append((Cue(end, end, "", location=location, drop_reason=reason), [line]))
        elif line.isdecimal() and not previous and not is_first_text:
            if not _MALFORMED_TIMING_LINE.search(following):
                raise DataError(f"{location}: cue {line[:20]} has no timing line")
        elif cues:
            cues[-1][1].append(line)
    if not cues and not is_webvtt and any(lines):
        raise DataError("no cue: expected lines such as 00:01:02,500 --> 00:01:04,000")
    return [cue._replace(text="\n".join(text).rstrip()) for cue, text in cues]


def _parse_timestamp_map(line: str, location: str) -> tuple[float, float]:
    """A cue time, and the media time that it equals, in seconds (RFC 8216, section 3.5)."""
    local, media = re.search(rf"LOCAL: ?({_TIME})", line), re.search(r"MPEGTS: ?(\d{1,19})", line)
    if not (local and media):
        raise DataError(f"{location}: X-TIMESTAMP-MAP needs LOCAL and MPEGTS: {line[:80]!r}")
    return parse_timestamp(local[1]), int(media[1]) / _MPEGTS_RATE


def _is_identifier(lines: list[str], index: int, expected_number: int, is_webvtt: bool) -> bool:
    line, starts_block = lines[index], not (index and lines[index - 1])
    following = lines[index + 1 : index + 3]
    if following and _TIMING_LINE.fullmatch(following[0]):
        return line == str(expected_number) or (starts_block and (is_webvtt or line.isdecimal()))
    # Converting CRLF twice puts a blank line after every line.
    is_double_spaced = following[:1] == [""] and _TIMING_LINE.fullmatch(following[-1])
    return bool(is_double_spaced and starts_block and line == str(expected_number))


def parse_substation(content: str) -> Iterator[tuple[str, Cue]]:
    """The style and cue of each `Dialogue` event, without ruby readings."""
    events = list(_parse_events(content))
    # A reading is kana at about half the height of the kanji that are on screen with it.
    kanji = sorted(
        (cue.start, cue.end, run.height)
        for _, cue, runs in events
        for run in runs
        if re.search(f"[{HAN}]", run.text)
    )
    max_height = _MAX_READING_SCALE * median([height for _, _, height in kanji] or [0])
    latest_ends = [0.0, *accumulate((end for _, end, _ in kanji), max)]
    for style, cue, runs in events:
        has_kanji = latest_ends[bisect_left(kanji, (cue.end,))] > cue.start
        # Override tags stay, as they distinguish a redrawn caption.
        texts = (
            overrides
            if has_kanji and height <= max_height and _ASS_READING.fullmatch(text)
            else overrides + text
            for overrides, text, height in runs
        )
        if _ASS_BLOCK.sub("", text := "".join(texts)):
            yield style, cue._replace(text=text)


def _split_runs(text: str, style_size: float, style_scale: float) -> Iterator[_TextRun]:
    """Comments and drawings are removed."""
    defaults = {"p": 0.0, "fs": style_size, "fscy": style_scale}
    state, parts = dict(defaults), ["", *_ASS_BLOCK.split(text)]
    for overrides, run in zip(parts[::2], parts[1::2], strict=True):
        for tag, value in _ASS_NUMERIC_TAG.findall(overrides or ""):
            state |= {tag: float(value)} if tag else defaults
        block = f"{{{overrides}}}" if overrides else ""
        yield _TextRun(block, "" if state["p"] else run, state["fs"] * state["fscy"])


def _parse_events(content: str) -> Iterator[tuple[str, Cue, list[_TextRun]]]:
    style_fields, styles = _ASS_STYLE_FIELDS.split(), dict[str, tuple[float, float]]()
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
        elif kind.lower() == "format":
            style_fields = value.lower().replace(",", " ").split()
        elif kind.lower() == "style":
            style = dict(zip(style_fields, map(str.strip, value.split(",")), strict=False))
            with suppress(KeyError, ValueError):
                styles[style["name"]] = float(style["fontsize"]), float(style.get("scaley", 100))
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
            cue = Cue(start, end, "", event.get("name", ""), f"line {number}")
            if _ASS_ON_SCREEN_EFFECT.match(effect := event.get("effect", "")):
                cue = cue._replace(drop_reason=f"effect {effect[:40]} is on-screen text")
            name = event.get("style", "")
            size, scale = styles.get(name, _ASS_DEFAULT_SIZE_AND_SCALE)
            yield name, cue, list(_split_runs(event["text"], size, scale))
        elif section == "[events]" and line and not re.match(r"[;!]|\w+:", line):
            raise DataError(f"line {number}: expected Dialogue: or Comment:, not {line[:80]!r}")
    if not has_events:
        raise DataError("no [Events] section, so this is not a SubStation Alpha file")
