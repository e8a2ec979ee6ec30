"""ELAN's .eaf files: one utterance per annotation of each participant's transcription tier."""

import re
from collections.abc import Iterator, Mapping
from functools import partial
from typing import NamedTuple
from urllib.parse import unquote
from xml.etree.ElementTree import Element

from uttprep.annotations.cues import NO_TIME, Cue, has_words
from uttprep.annotations.textgrid import LabeledInterval
from uttprep.errors import DataError
from uttprep.importers.corpus import Passage
from uttprep.importers.cues import convert_cues
from uttprep.importers.elan_tiers import ElanTier, select_transcript_tiers
from uttprep.importers.files import get_audio_stem, normalize_name
from uttprep.importers.formats.chat import remove_codes
from uttprep.importers.options import ImportOptions
from uttprep.importers.registry import TranscriptFormat
from uttprep.importers.tiers import select_tiers
from uttprep.importers.transcripts import is_silence
from uttprep.importers.xml_files import get_time, read_xml

_ROOT_TAG = "ANNOTATION_DOCUMENT"
_MAX_REFERENCE_DEPTH = 100
# Conversation Analysis: a timed pause, or the transcriber's comment.
_PAUSE_OR_COMMENT = re.compile(r"\(\d*\.\d*\)|\(\([^()]*\)\)")


class _MediaFile(NamedTuple):
    name: str
    offset: float
    """The time in this file, in seconds, of the annotations' time 0."""
    is_audio: bool


def read_passages(path: str, options: ImportOptions) -> list[Passage]:
    tiers = list(_parse_tiers(read_xml(path, options.encoding, _ROOT_TAG)))
    if not options.tier:
        selected = {tier.name: tier for tier in select_transcript_tiers(tiers, options)}
        if not selected:
            return []
        tiers = [selected.get(tier.name, tier) for tier in tiers]
        # A silent participant still occupies a channel.
        known = {"", *(tier.participant for tier in selected.values())}
        names = [
            tier.name
            for tier in tiers
            if tier.name in selected
            or not (tier.parent or tier.intervals or tier.participant in known)
        ]
        options = options._replace(tier=names)
    return select_tiers([(tier.name, _convert_tier(tier)) for tier in tiers], options)


def _convert_tier(tier: ElanTier) -> list[Passage]:
    # CLAN exports a CHAT main tier as `*CHI`.
    clean_text = remove_codes if tier.name.startswith("*") else partial(_PAUSE_OR_COMMENT.sub, " ")
    texts = ((start, end, clean_text(text)) for start, end, text in tier.intervals)
    cues = [
        Cue(start, end, text, location=f"tier {tier.name!r}")
        for start, end, text in texts
        if has_words(text) and not is_silence(text)
    ]
    for key, text in tier.unaligned.items():
        cues.append(Cue(NO_TIME, NO_TIME, text, "", f"annotation {key}", drop_reason="no time"))
    return [p._replace(tier=tier.name, speaker=tier.participant) for p in convert_cues(cues)]


def _read_media(path: str, options: ImportOptions) -> Iterator[_MediaFile]:
    for descriptor in read_xml(path, options.encoding, _ROOT_TAG).iter("MEDIA_DESCRIPTOR"):
        url = descriptor.get("RELATIVE_MEDIA_URL") or descriptor.get("MEDIA_URL", "")
        name = unquote(url).replace("\\", "/").rpartition("/")[2]
        offset = get_time(descriptor, "TIME_ORIGIN") / 1000 if descriptor.get("TIME_ORIGIN") else 0
        yield _MediaFile(name, offset, descriptor.get("MIME_TYPE", "").startswith("audio"))


def read_media_names(path: str, options: ImportOptions) -> list[str]:
    return [file.name for file in sorted(_read_media(path, options), key=lambda f: not f.is_audio)]


def read_time_offset(path: str, audio: str, options: ImportOptions) -> float:
    """The offset of the linked file that `audio` is, or was converted from."""
    media = list(_read_media(path, options))
    name = normalize_name(audio.rpartition("/")[2])
    same_stem = [f for f in media if get_audio_stem(normalize_name(f.name)) == get_audio_stem(name)]
    candidates = (
        [file for file in same_stem if normalize_name(file.name) == name]
        or [file for file in same_stem if file.is_audio]
        or same_stem
        or media
    )
    if len({file.offset for file in candidates}) > 1:
        offsets = ", ".join(f"{file.name} ({file.offset:g} s)" for file in candidates)
        raise DataError(
            f"its media files have different TIME_ORIGIN values: {offsets}. Give {audio} the "
            "name of the one that it was made from"
        )
    return candidates[0].offset if candidates else 0.0


def _parse_tiers(root: Element) -> Iterator[ElanTier]:
    for header in root.iter("HEADER"):
        if (units := header.get("TIME_UNITS", "milliseconds")) != "milliseconds":
            raise DataError(f'TIME_UNITS is "{units}", but ELAN supports only milliseconds')
    times = {
        slot.get("TIME_SLOT_ID"): get_time(slot, "TIME_VALUE") / 1000
        for slot in root.iter("TIME_SLOT")
        if slot.get("TIME_VALUE")
    }
    annotations = {each.get("ANNOTATION_ID"): each for each in root.iterfind("TIER/ANNOTATION/*")}
    coded_types = root.iterfind("LINGUISTIC_TYPE[@CONTROLLED_VOCABULARY_REF]")
    coded_names = {each.get("LINGUISTIC_TYPE_ID") for each in coded_types}
    for tier in root.iterfind("TIER"):
        name, type_name = tier.get("TIER_ID", ""), tier.get("LINGUISTIC_TYPE_REF", "")
        participant = tier.get("PARTICIPANT", "").strip()
        if participant.lower() in ("", "unknown", "***", "[none]"):
            participant = name.partition("@")[2].strip()  # By convention, `tx@Anna` is Anna's.
        parent, has_vocabulary = tier.get("PARENT_REF"), type_name in coded_names
        values = _parse_intervals(tier, annotations, times)
        yield ElanTier(name, participant, parent, type_name, has_vocabulary, *values)


def _parse_intervals(
    tier: Element, annotations: Mapping[str | None, Element], times: Mapping[str | None, float]
) -> tuple[list[LabeledInterval], dict[str, str]]:
    # By first and last time slot.
    values: dict[tuple[str | None, str | None], list[str]] = {}
    ids = {}
    for annotation in _sort_by_predecessor(tier.findall("ANNOTATION/*")):
        aligned = annotation
        for _ in range(_MAX_REFERENCE_DEPTH):  # A dangling or circular reference has no times.
            if aligned.tag != "REF_ANNOTATION":
                break
            aligned = annotations.get(aligned.get("ANNOTATION_REF"), aligned)
        slots = aligned.get("TIME_SLOT_REF1"), aligned.get("TIME_SLOT_REF2")
        values.setdefault(slots, []).append(annotation.findtext("ANNOTATION_VALUE") or "")
        ids[slots] = annotation.get("ANNOTATION_ID", "?")
    # Subdivisions that meet at a slot without a time are joined up to the next slot that has one.
    continuations = {slots[0]: slots for slots in values if slots[0] not in times}
    intervals = []
    for first, last in [slots for slots in values if slots[0] in times]:
        parts = [(first, last)]
        while last not in times and last in continuations:
            parts.append(continuations.pop(last))
            last = parts[-1][1]
        if last in times:
            text = " ".join(" ".join(value for part in parts for value in values.pop(part)).split())
            intervals += [LabeledInterval(times[first], times[last], text)] if text else []
    unaligned = {ids[slots]: " ".join(texts).strip() for slots, texts in values.items()}
    return sorted(intervals), {key: text for key, text in unaligned.items() if text}


def _sort_by_predecessor(annotations: list[Element]) -> list[Element]:
    """Symbolic subdivisions are a linked list, whatever their order in the file."""
    successors = {each.get("PREVIOUS_ANNOTATION"): each for each in annotations}
    successors.pop(None, None)
    ordered = []
    for annotation in annotations:
        if annotation.get("PREVIOUS_ANNOTATION") is None:
            ordered.append(annotation)
            while (key := ordered[-1].get("ANNOTATION_ID")) in successors:
                ordered.append(successors.pop(key))
    return ordered if len(ordered) == len(annotations) else annotations


FORMAT = TranscriptFormat((".eaf",), read_passages, read_media_names, read_time_offset)
