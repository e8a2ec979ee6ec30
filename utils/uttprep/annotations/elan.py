"""Parse ELAN's annotation format, EAF 2.x and 3.0."""

from collections.abc import Iterator, Mapping
from typing import NamedTuple
from urllib.parse import unquote
from xml.etree.ElementTree import Element

from uttprep.annotations.textgrid import LabeledInterval
from uttprep.annotations.xml_files import get_time, parse_xml
from uttprep.errors import DataError


class ElanTier(NamedTuple):
    name: str
    participant: str
    parent: str | None
    type_name: str
    has_vocabulary: bool
    """Whether its values come from a controlled vocabulary, as codes do."""
    intervals: list[LabeledInterval]
    """Those with a value. Annotations without times of their own are joined in their parent's."""
    unaligned: dict[str, str]
    """The values that have no time, by annotation id."""


class MediaFile(NamedTuple):
    name: str
    offset: float
    """The time in this file, in seconds, of the annotations' time 0."""
    is_audio: bool


class ElanDocument(NamedTuple):
    media: list[MediaFile]
    tiers: list[ElanTier]


def parse_elan(content: str) -> ElanDocument:
    root = parse_xml(content, "ANNOTATION_DOCUMENT")
    for header in root.iter("HEADER"):
        if (units := header.get("TIME_UNITS", "milliseconds")) != "milliseconds":
            raise DataError(f'TIME_UNITS is "{units}", but ELAN supports only milliseconds')
    times = {
        slot.get("TIME_SLOT_ID"): get_time(slot, "TIME_VALUE") / 1000
        for slot in root.iter("TIME_SLOT")
        if slot.get("TIME_VALUE")
    }
    annotations = {each.get("ANNOTATION_ID"): each for each in root.iterfind("TIER/ANNOTATION/*")}
    coded_types = {
        each.get("LINGUISTIC_TYPE_ID")
        for each in root.iterfind("LINGUISTIC_TYPE[@CONTROLLED_VOCABULARY_REF]")
    }
    tiers = []
    for tier in root.iterfind("TIER"):
        type_name = tier.get("LINGUISTIC_TYPE_REF", "")
        tiers.append(
            ElanTier(
                tier.get("TIER_ID", ""),
                tier.get("PARTICIPANT", "").strip(),
                tier.get("PARENT_REF"),
                type_name,
                type_name in coded_types,
                *_read_intervals(tier, annotations, times),
            )
        )
    return ElanDocument(list(_read_media(root)), tiers)


def _read_media(root: Element) -> Iterator[MediaFile]:
    for descriptor in root.iter("MEDIA_DESCRIPTOR"):
        url = descriptor.get("RELATIVE_MEDIA_URL") or descriptor.get("MEDIA_URL", "")
        name = unquote(url).replace("\\", "/").rpartition("/")[2]
        offset = get_time(descriptor, "TIME_ORIGIN") / 1000 if descriptor.get("TIME_ORIGIN") else 0
        yield MediaFile(name, offset, descriptor.get("MIME_TYPE", "").startswith("audio"))


def _read_intervals(
    tier: Element, annotations: Mapping[str | None, Element], times: Mapping[str | None, float]
) -> tuple[list[LabeledInterval], dict[str, str]]:
    # By first and last time slot.
    values: dict[tuple[str | None, str | None], list[str]] = {}
    ids = {}
    for annotation in _sort_by_predecessor(tier.findall("ANNOTATION/*")):
        aligned = _find_aligned_ancestor(annotation, annotations)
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


def _find_aligned_ancestor(
    annotation: Element, annotations: Mapping[str | None, Element]
) -> Element:
    """An annotation with a dangling or circular reference is its own, unaligned, ancestor."""
    for _ in range(100):
        if annotation.tag != "REF_ANNOTATION":
            break
        annotation = annotations.get(annotation.get("ANNOTATION_REF"), annotation)
    return annotation
