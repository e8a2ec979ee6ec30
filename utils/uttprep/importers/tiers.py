"""Select the annotation tiers that transcribe a recording."""

import logging
import re
from bisect import bisect_right
from collections.abc import Iterator, Sequence
from fnmatch import fnmatchcase
from typing import NamedTuple

from uttprep.annotations.cues import compile_keywords
from uttprep.errors import DataError
from uttprep.importers.corpus import Passage
from uttprep.importers.files import normalize_name
from uttprep.importers.options import ImportOptions

log = logging.getLogger(__name__)  # Its own logger, so that deduplicate_log can filter it.

_NON_SPEECH_LABEL = re.compile(r"[\W_]*|sp|spn|silence|pause|[\[<({][^\]>)}]*[\]>)}]")
_MIN_UNCOVERED_SECONDS = 0.5
_REMEDY = (
    "Select the transcript with --tier NAME or --tier NUMBER, repeated for several, or add "
    "--speaker-from tier if each tier is a speaker"
)


class _NumberedTier(NamedTuple):
    number: int
    name: str
    passages: list[Passage]


def select_tiers(
    tiers: Sequence[tuple[str, list[Passage] | None]], options: ImportOptions
) -> list[Passage]:
    """The passages of the tiers that --tier names, or else of the one that is the transcript.

    `tiers` are (name, passages) in file order; passages are None for a tier without intervals.
    """
    available = [_NumberedTier(n, name, p) for n, (name, p) in enumerate(tiers, 1) if p is not None]
    by_channel: Sequence[_NumberedTier | None] = available
    if options.tier:
        by_channel = list(_match_tiers(available, options.tier))
    elif "tier" not in (options.speaker_from, options.channel_from):
        by_channel = _find_transcript_tier([tier for tier in available if tier.passages])
    selected = sorted(filter(None, by_channel))
    if options.tier and not selected:
        raise DataError(f"no tier matches --tier. The tiers are {_format_tiers(available)}")
    if ignored := [tier for tier in available if tier.passages and tier not in selected]:
        log.info(f"read tiers {_format_tiers(selected)}; ignored tiers {_format_tiers(ignored)}")

    passages = []
    for tier in selected:
        tier_passages = tier.passages
        if sum(other.name == tier.name for other in selected) > 1:
            tier_passages = [p._replace(tier=f"{tier.name} {tier.number}") for p in tier_passages]
        if options.channel_from == "tier":
            tier_passages = [p._replace(channel=by_channel.index(tier)) for p in tier_passages]
        passages += tier_passages
    return passages


def _match_tiers(
    tiers: Sequence[_NumberedTier], patterns: Sequence[str]
) -> Iterator[_NumberedTier | None]:
    """A pattern without a match gives None, so that later tiers keep their channel."""
    matched: set[int] = set()
    for pattern in map(normalize_name, patterns):
        matches = (
            [tier for tier in tiers if normalize_name(tier.name) == pattern]
            or [tier for tier in tiers if fnmatchcase(normalize_name(tier.name), pattern)]
            or [tier for tier in tiers if str(tier.number) == pattern]
        )
        yield from [tier for tier in matches if tier.number not in matched] if matches else [None]
        matched.update(tier.number for tier in matches)


def _find_transcript_tier(tiers: list[_NumberedTier]) -> list[_NumberedTier]:
    if len(tiers) <= 1:
        return tiers
    names = [normalize_name(tier.name) for tier in tiers]
    matches = [*filter(compile_keywords("transcript_name").fullmatch, names)] or ["ipu", "ipus"]
    candidates = [tier for tier, name in zip(tiers, names, strict=True) if name in matches]
    if len(candidates) != 1:
        raise DataError(f"the tiers are {_format_tiers(tiers)}. {_REMEDY}")
    for tier in tiers:
        if tier is not candidates[0] and (lost := _find_lost_speech(tier, candidates[0])):
            raise DataError(
                f"tier {tier.name!r} has speech that tier {candidates[0].name!r} lacks, such as "
                f"{lost.text[:40]!r} at {(lost.span or (0,))[0]:g} s. The tiers are "
                f"{_format_tiers(tiers)}. {_REMEDY}"
            )
    return candidates


def _find_lost_speech(ignored: _NumberedTier, selected: _NumberedTier) -> Passage | None:
    """A passage outside the `selected` tier's intervals, or any passage of a second transcript."""
    if compile_keywords("non_speech_name").fullmatch(name := normalize_name(ignored.name)):
        return None
    speech = (p for p in ignored.passages if not _NON_SPEECH_LABEL.fullmatch(p.text.strip()))
    if compile_keywords("transcript_name", r"(?:%s)(?:[\W_]*\d+|[\W_]+[a-d])").fullmatch(name):
        known = {passage[:2] for passage in selected.passages}
        return next((passage for passage in speech if passage[:2] not in known), None)
    spans = sorted(passage.span for passage in selected.passages if passage.span)
    for passage in speech:
        start, end = passage.span or (0.0, 0.0)
        overlapping = spans[max(0, bisect_right(spans, (start,)) - 1) : bisect_right(spans, (end,))]
        covered = sum(max(0.0, min(end, stop) - max(start, first)) for first, stop in overlapping)
        if end - start - covered > min(_MIN_UNCOVERED_SECONDS, (end - start) / 2):
            return passage
    return None


def _format_tiers(tiers: Sequence[_NumberedTier]) -> str:
    return ", ".join(f"{tier.name!r} ({tier.number})" for tier in tiers) or "none"
