"""Find each participant's transcript among the tiers of an ELAN file."""

import re
from bisect import bisect
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from itertools import combinations
from math import inf
from typing import NamedTuple

from uttprep.annotations.cues import compile_keywords
from uttprep.annotations.textgrid import LabeledInterval
from uttprep.errors import DataError
from uttprep.importers.files import normalize_name
from uttprep.importers.options import ImportOptions

_REFERENCE_VALUE = re.compile(r"\S*\d\S*")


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


def select_transcript_tiers(tiers: Sequence[ElanTier], options: ImportOptions) -> list[ElanTier]:
    """One tier per participant. Raises DataError if the names and times leave a doubt."""
    children: dict[str | None, list[ElanTier]] = defaultdict(list)
    for tier in tiers:
        children[tier.parent].append(tier)
    candidates = list(_find_candidates(children, None))
    # A tier with the times of a transcription tier annotates it, and has no other speech.
    transcript_spans = [_get_spans(tier) for tier in candidates if _has_transcript_name(tier)]
    candidates = [
        tier
        for tier in candidates
        if _has_transcript_name(tier)
        or not (tier.intervals and any(map(_get_spans(tier).issubset, transcript_spans)))
    ]
    is_parallel = any(
        2 * len(first & second) > min(len(first), len(second))
        for first, second in combinations(map(_get_spans, candidates), 2)
    )
    participants = {tier.participant for tier in candidates if tier.participant}
    is_clear = len(candidates) in (1, len(participants)) or options.speaker_from == "tier"
    if candidates and is_clear and not is_parallel:
        return candidates
    if names := [repr(t.name) for t in candidates or tiers if t.intervals or t.unaligned]:
        remedy = "Select each with --tier"
        if len(candidates) > 1 and not is_parallel:
            remedy += ", or add --speaker-from tier if each is a speaker"
        raise DataError(
            f"cannot tell which tiers are the transcript, of {', '.join(names)}. {remedy}"
        )
    return []


def _find_candidates(
    children: Mapping[str | None, list[ElanTier]], parent: ElanTier | None, depth: int = 0
) -> Iterator[ElanTier]:
    """The highest tiers that may be speech; a dependent tier only if its name says it is."""
    for tier in children[parent.name if parent else None] if depth < 10 else ():
        if parent and not tier.participant:
            tier = tier._replace(participant=parent.participant)
        dependents = list(_find_candidates(children, tier, depth + 1))
        named = list(filter(_has_transcript_name, dependents))
        if not _may_be_speech(tier, children[None]):
            yield from named or (dependents if _has_only_references(tier) and not parent else ())
        elif _has_transcript_name(tier):
            yield tier
        else:
            complete = [t for t in named if 2 * _count_characters(t) > _count_characters(tier)]
            yield from complete or [tier]


def _may_be_speech(tier: ElanTier, roots: Sequence[ElanTier]) -> bool:
    if tier.has_vocabulary or (_has_only_references(tier) and not tier.unaligned):
        return False
    # Users often reuse a type for tiers of another kind, so the tier's own name takes precedence.
    type_name = "" if _has_transcript_name(tier) else tier.type_name
    if _has_keyword(tier, "other_tier", type_name):
        return False
    return not _has_keyword(tier, "analysis_tier", type_name) or not (
        tier.parent or any(_is_contained(tier, root) for root in roots if root.name != tier.name)
    )


def _has_keyword(tier: ElanTier, kind: str, type_name: str = "") -> bool:
    name = tier.name.partition("@")[0]
    name = f"{name.replace(tier.participant or ' ', ' ')} {type_name}"
    words = re.findall(r"[^\W\d_]+", normalize_name(re.sub("(?<=[a-z])(?=[A-Z])", " ", name)))
    return any(map(compile_keywords(kind).fullmatch, words))


def _has_transcript_name(tier: ElanTier) -> bool:
    return _has_keyword(tier, "transcript_tier")


def _has_only_references(tier: ElanTier) -> bool:
    return all(_REFERENCE_VALUE.fullmatch(interval.label) for interval in tier.intervals)


def _is_contained(tier: ElanTier, other: ElanTier) -> bool:
    """Whether the middle of nearly every annotation of `tier` lies in one of `other`."""
    middles = [(start + end) / 2 for start, end, _ in tier.intervals]
    inside_count = sum(
        time < other.intervals[index - 1].end
        for time in middles
        if (index := bisect(other.intervals, (time, inf)))
    )
    return 10 * inside_count > 9 * len(middles)


def _count_characters(tier: ElanTier) -> int:
    return sum(len(interval.label) for interval in tier.intervals)


def _get_spans(tier: ElanTier) -> set[tuple[int, int]]:
    """In tenths of a second."""
    return {(round(10 * start), round(10 * end)) for start, end, _ in tier.intervals}
