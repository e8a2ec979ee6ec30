"""Group short neighbouring utterances, such as subtitle cues."""

from collections.abc import Hashable, Iterable, Iterator
from itertools import pairwise
from typing import NamedTuple

from uttprep.segmentation.cuts import Cut, SegmentLimits, select_cuts

TIME_TOLERANCE = 0.5
"""A gap or an overlap up to this long is taken for imprecise times. A longer one may have words."""


class JoinCandidate(NamedTuple):
    start: float
    end: float
    utterance_id: str
    kind: Hashable
    """Only cues of equal kind are joined, such as those of one speaker and language."""
    cue_index: int | None = None
    """From utt2cue."""
    token_count: float = 0.0


def group_short_cues(
    pairs: Iterable[tuple[JoinCandidate, JoinCandidate]], limits: SegmentLimits
) -> Iterator[list[JoinCandidate]]:
    """The groups of two or more cues, among the `pairs` that may be joined."""
    chains: list[list[JoinCandidate]] = []
    for left, right in pairs:
        if not chains or chains[-1][-1] != left:
            chains.append([left])
        chains[-1].append(right)
    for chain in chains:
        candidates = [Cut(0, chain[0].start)]
        for cue, following in zip(chain, [*chain[1:], chain[-1]], strict=True):
            # A cut is rewarded, so a cue is joined only to bring a short one up to the minimum.
            cost = -1 - following.start + cue.end
            candidates.append(Cut(cue.end, following.start, cost, token_count=cue.token_count))
        for first, stop in pairwise(select_cuts(candidates, limits)):
            if stop - first > 1:
                yield chain[first:stop]


def find_joinable_pairs(
    cues: Iterable[JoinCandidate], max_gap: float
) -> Iterator[tuple[JoinCandidate, JoinCandidate]]:
    """In time order, among all the `cues` of one channel of one recording.

    No other cue, kept or dropped, lies between the two, and neither contains another's speech.
    """
    pairs, overlapping = [], set()
    last = None
    for cue in sorted(cues, key=lambda cue: cue[:3]):
        if last and (cue.end <= last.end or last.end - cue.start > TIME_TOLERANCE + 1e-6):
            overlapping |= {last, cue}
        elif last and last.kind == cue.kind and cue.start - last.end <= max_gap + 1e-6:
            pairs.append((last, cue))
        if not last or cue.end > last.end:
            last = cue
    for left, right in pairs:
        is_next = left.cue_index is None or right.cue_index in (None, left.cue_index + 1)
        if is_next and overlapping.isdisjoint((left, right)):
            yield left, right
