"""Transcriber's .trs files (trans-14.dtd): one utterance per speaker between two `Sync`s."""

import re
from collections.abc import Iterator, Mapping
from itertools import pairwise
from xml.etree.ElementTree import Element

from uttprep.annotations.cues import UNKNOWN_WORD, Cue, get_event_tag, has_words
from uttprep.errors import DataError
from uttprep.importers.corpus import Passage
from uttprep.importers.cues import convert_cues
from uttprep.importers.options import ImportOptions
from uttprep.importers.registry import TranscriptFormat
from uttprep.importers.xml_files import get_time, read_xml

_UNTRANSCRIBED = re.compile(
    r"(pron\W*)?pif?|non?\W?trans\w*|[ui]nintelligible|inaudible|unclear|incompr[eé]hensible",
    re.IGNORECASE,
)
# Transcriber shows an event in brackets, and transcribers also type it in that form.
_TYPED_EVENT = re.compile(r"\[([^][]{1,40})\]")
_TYPED_ANNOTATION = re.compile(r"(pron|lex|lang|ent)=.*|[rien]|pf|sif|pap|mic|shh|conv")
# XML cannot contain these characters.
_RANGE_MARKERS = {"begin": "\0", "end": "\1"}


def read_passages(path: str, options: ImportOptions) -> list[Passage]:
    root = read_xml(path, options.encoding, "Trans")
    speakers = {speaker.get("id", ""): speaker.attrib for speaker in root.iter("Speaker")}
    cues = (cue for turn in root.iter("Turn") for cue in _parse_turn(turn, speakers))
    local_keys = (key for key, speaker in speakers.items() if speaker.get("scope") == "local")
    return convert_cues(cues, (speakers[key].get("name", "").strip() or key for key in local_keys))


def read_media_names(path: str, options: ImportOptions) -> list[str]:
    return [read_xml(path, options.encoding, "Trans").get("audio_filename", "")]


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
            text = _TYPED_EVENT.sub(_convert_typed_event, " ".join(parts))
            # A range that is marked as unintelligible may hold the transcriber's best guess.
            text = re.sub("\0\\s*\1", UNKNOWN_WORD, text).replace("\0", "").replace("\1", "")
            if has_words(text := " ".join(text.split())):
                speaker = speakers.get(key, {})
                name = speaker.get("name", "").strip() or key
                yield Cue(start, end, text, name, location, speaker.get("type", ""))


def _convert_typed_event(match: re.Match[str]) -> str:
    """Brackets that hold no known event keep their words."""
    description = match[1].strip()
    if _UNTRANSCRIBED.fullmatch(description):
        return f" {UNKNOWN_WORD} "
    tag = get_event_tag(description)
    return f" {tag} " if tag or _TYPED_ANNOTATION.fullmatch(description) else match[0]


def _get_event_token(element: Element) -> str:
    """An event with an extent only qualifies the words in that extent."""
    if element.tag not in ("Event", "Vocal"):
        return ""
    description, extent = element.get("desc", "").strip(), element.get("extent", "instantaneous")
    if element.get("type") == "language" or _UNTRANSCRIBED.fullmatch(description):
        return UNKNOWN_WORD if extent == "instantaneous" else _RANGE_MARKERS.get(extent, "")
    is_noise = element.get("type", "noise") == "noise" and extent == "instantaneous"
    return get_event_tag(description) if is_noise else ""


FORMAT = TranscriptFormat((".trs",), read_passages, read_media_names)
