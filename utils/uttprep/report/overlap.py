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


type Overlap = tuple[SetSummary, SetSummary, dict[str, SharedValues]]
"""The larger set, the smaller, and what they share by kind: recording, speaker or sentence."""


def find_overlaps(summaries: Sequence[SetSummary]) -> list[Overlap]:
    """The pairs of sets that share anything after their last stage; those with audio first."""
    by_size = sorted(summaries, key=lambda summary: -summary.sizes[-1].utterances)
    counts = {summary: _count_values(summary, summaries) for summary in by_size if by_size[1:]}
    overlaps = []
    for larger, smaller in combinations(by_size, 2):
        shared = {}
        for kind, values in counts[smaller].items():
            common = values.keys() & counts[larger][kind].keys()
            examples = heapq.nsmallest(_MAX_EXAMPLES, common, key=lambda v: (-values[v], v))
            shared[kind] = SharedValues(len(common), sum(values[v] for v in common), examples)
        if any(each.value_count for each in shared.values()):
            overlaps.append((larger, smaller, shared))
    return sorted(overlaps, key=lambda each: not each[2]["recording"].value_count)[:_MAX_PAIRS]


def _count_values(summary: SetSummary, summaries: Sequence[SetSummary]) -> dict[str, Counter[str]]:
    """A recording is the SET/UTT of its original. A speaker that equals the id is unknown."""
    name, stage = summary.results.name, summary.results.stages[-1]
    originals = {o[1]: o for each in summaries for o in each.originals.values() if o[0] == name}
    kept = (o for utt, o in (originals | summary.originals).items() if utt not in summary.reasons)
    counts = {"recording": Counter(map("/".join, kept))}
    for kind, table in ("speaker", "utt2spk"), ("sentence", "text"):
        rows = stream_rows(stage.get_path(table)) if stage.has_file(table) else ()
        values = (value for utt, value in rows if utt not in summary.listed_ids and value != utt)
        counts[kind] = Counter(filter(None, values))
    return counts
