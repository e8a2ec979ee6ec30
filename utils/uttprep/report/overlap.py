"""Audio, speakers and sentences that two sets share, which inflate a score measured across them."""

import heapq
from collections import Counter
from collections.abc import Sequence
from itertools import combinations
from typing import NamedTuple

from uttprep.datadir.table import stream_rows
from uttprep.report.summary import SetSummary

_MAX_EXAMPLES = 5
_MAX_PAIRS = 30


class SharedValues(NamedTuple):
    value_count: int
    utterance_count: int
    """The number of the smaller set's utterances that have one of the values."""
    examples: list[str]


class SetOverlap(NamedTuple):
    larger: SetSummary
    smaller: SetSummary
    audio: SharedValues
    speakers: SharedValues
    sentences: SharedValues


def find_overlaps(summaries: Sequence[SetSummary]) -> list[SetOverlap]:
    """The pairs of sets that share anything after their last stage."""
    if len(summaries) < 2:
        return []
    speakers, sentences = (
        {summary: _count_values(summary, table) for summary in summaries}
        for table in ("utt2spk", "text")
    )
    audio = {summary: _count_copies(summary, summaries) for summary in summaries}
    overlaps = [
        SetOverlap(
            a,
            b,
            _intersect_counts(audio[a], audio[b]),
            _intersect_counts(speakers[a], speakers[b]),
            _intersect_counts(sentences[a], sentences[b]),
        )
        for a, b in combinations(sorted(summaries, key=lambda s: -s.sizes[-1].utterances), 2)
    ]
    overlaps.sort(key=lambda each: not each.audio.value_count)
    return [o for o in overlaps if any(shared.value_count for shared in o[2:])][:_MAX_PAIRS]


def _intersect_counts(larger: Counter[str], smaller: Counter[str]) -> SharedValues:
    shared = larger.keys() & smaller.keys()
    examples = heapq.nsmallest(_MAX_EXAMPLES, shared, key=lambda value: (-smaller[value], value))
    return SharedValues(len(shared), sum(smaller[value] for value in shared), examples)


def _count_copies(summary: SetSummary, summaries: Sequence[SetSummary]) -> Counter[str]:
    """By the SET/UTT of an original, the kept utterances of this set that have its audio."""
    name = summary.results.name
    originals = {o[1]: o for each in summaries for o in each.originals.values() if o[0] == name}
    rows = (originals | summary.originals).items()
    return Counter("/".join(original) for utt, original in rows if utt not in summary.drops.reasons)


def _count_values(summary: SetSummary, table: str) -> Counter[str]:
    """A speaker that equals the utterance id is unknown, so it is not counted."""
    stage = summary.results.stages[-1]
    rows = stream_rows(stage.get_path(table)) if stage.has_file(table) else ()
    rows = (row for row in rows if row[0] not in summary.listed_ids)
    return Counter(value for utt, value in rows if value and value != utt)
