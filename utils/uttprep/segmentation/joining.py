"""Group short neighbouring utterances, such as subtitle cues."""

from collections.abc import Hashable, Iterable, Iterator
from itertools import pairwise
from typing import NamedTuple

from uttprep.segmentation.cuts import Cut, DurationLimits, select_cuts

MAX_JOIN_GAP = 0.5
"""A longer gap may hold words that neither transcript has."""


class JoinCandidate(NamedTuple):
    start: float
    end: float
    utterance_id: str
    kind: Hashable
    """Only cues of equal kind are joined, such as those of one speaker and language."""


def group_short_cues(
    cues: Iterable[JoinCandidate], limits: DurationLimits
) -> Iterator[list[JoinCandidate]]:
    """The groups to join, among all the `cues` of one channel of one recording."""
    for chain in _find_chains(cues):
        # A cut is rewarded, so a cue is joined only to bring a short one up to the minimum.
        inner = [
            Cut(left.end, right.start, -1 - right.start + left.end)
            for left, right in pairwise(chain)
        ]
        candidates = [Cut(0, chain[0].start), *inner, Cut(chain[-1].end, 0)]
        for first, stop in pairwise(select_cuts(candidates, limits)):
            if stop - first > 1:
                yield chain[first:stop]


def _find_chains(cues: Iterable[JoinCandidate]) -> list[list[JoinCandidate]]:
    """Runs of consecutive cues of one kind, in whose gaps no other cue is active."""
    chains: list[list[JoinCandidate]] = []
    latest_end = 0.0
    for cue in sorted(cues, key=lambda cue: cue[:3]):
        last = chains[-1][-1] if chains else None
        if (
            last
            and last.kind == cue.kind
            and last.end == latest_end < cue.end
            and abs(cue.start - last.end) <= MAX_JOIN_GAP + 1e-6
        ):
            chains[-1].append(cue)
        else:
            chains.append([cue])
        latest_end = max(latest_end, cue.end)
    return chains
