"""Parse Transcriber's format, as trans-14.dtd defines it."""

from collections.abc import Iterator, Mapping
from itertools import pairwise
from xml.etree.ElementTree import Element

from uttprep.annotations.cues import UNKNOWN_WORD, Cue, get_event_tag, has_words
from uttprep.annotations.xml_files import get_time, parse_xml
from uttprep.errors import DataError

_UNINTELLIGIBLE = ("pi", "pif", "unintelligible", "inaudible", "unclear")


def parse_transcriber(content: str) -> tuple[str, list[Cue]]:
    """The name of the audio file, and one cue per speaker between two `Sync` elements."""
    root = parse_xml(content, "Trans")
    speakers = {speaker.get("id", ""): speaker.attrib for speaker in root.iter("Speaker")}
    cues = [cue for turn in root.iter("Turn") for cue in _parse_turn(turn, speakers)]
    return root.get("audio_filename", ""), cues


def _parse_turn(turn: Element, speakers: Mapping[str, Mapping[str, str]]) -> Iterator[Cue]:
    times = [get_time(turn, "startTime")]
    location = f'<Turn startTime="{turn.get("startTime")}">'
    speaker_ids = turn.get("speaker", "").split() or [""]
    # Without a `Who`, the words of a turn with several speakers belong to none in particular.
    speaker_id = default_id = speaker_ids[0] if len(speaker_ids) == 1 else ""
    texts = [{speaker_id: [turn.text or ""]}]
    for element in turn:
        if element.tag == "Sync":
            time, speaker_id = get_time(element, "time"), default_id
            if time != times[-1]:
                times.append(time)
                texts.append({})
        elif element.tag == "Who":
            number = element.get("nb", "")
            if number not in map(str, range(1, len(speaker_ids) + 1)):
                raise DataError(f'{location} has no speaker for <Who nb="{number}">')
            speaker_id = speaker_ids[int(number) - 1]
        parts = texts[-1].setdefault(speaker_id, [])
        parts += [_get_event_token(element), "".join(element.itertext()), element.tail or ""]
    spans = pairwise([*times, get_time(turn, "endTime")])
    for (start, end), parts_by_speaker in zip(spans, texts, strict=True):
        for key, parts in parts_by_speaker.items():
            if has_words(text := " ".join(" ".join(parts).split())):
                speaker = speakers.get(key, {})
                name = speaker.get("name", "").strip() or key
                yield Cue(start, end, text, name, location, speaker.get("type", ""))


def _get_event_token(element: Element) -> str:
    """An event with an extent only qualifies the words around it."""
    if (
        element.tag not in ("Event", "Vocal")
        or element.get("extent", "instantaneous") != "instantaneous"
    ):
        return ""
    description = element.get("desc", "").strip()
    if element.get("type") == "language" or description.lower() in _UNINTELLIGIBLE:
        return UNKNOWN_WORD
    return get_event_tag(description) if element.get("type", "noise") == "noise" else ""
