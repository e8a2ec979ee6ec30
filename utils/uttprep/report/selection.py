"""Rank the utterances, and select those that the page lists and those whose audio it embeds."""

from collections import defaultdict
from collections.abc import Sequence
from itertools import chain, islice, zip_longest

import numpy as np

from uttprep.quality.columns import FloatColumn
from uttprep.quality.flags import get_flag, sort_by_severity
from uttprep.report.summary import SetSummary

MAX_LISTED = 200_000
_MAX_EMBEDDED = 100
_MIN_EMBEDDED = 15  # Padded with unflagged utterances, so that every report has audio.
_MIN_PER_FLAG = 3

type Reference = tuple[SetSummary, str]
"""A set, and the id of one of its utterances."""


def rank_utterances(summaries: Sequence[SetSummary], requested: list[Reference]) -> list[Reference]:
    """Those that the page lists: `requested`, flagged or not, and then the most suspect."""
    scores = np.concatenate([_compute_scores(summary) for summary in summaries])
    order = np.argsort(-scores, stable=True)[:MAX_LISTED]
    owners = [summary for summary in summaries for _ in summary.columns.ids]
    ids = [utt for summary in summaries for utt in summary.columns.ids]
    ranked = ((owners[index], ids[index]) for index in order[scores[order] >= 0].tolist())
    return list(islice(dict.fromkeys(chain(requested, ranked)), MAX_LISTED))


def select_embedded(
    summaries: Sequence[SetSummary], requested: list[Reference], listed: list[Reference]
) -> list[Reference]:
    """In the order in which they get audio, while it fits."""
    by_flag = defaultdict[str, list[Reference]](list)
    for summary, utt in listed[len(requested) :]:
        if utt in summary.flags:
            by_flag[summary.flags[utt][0]].append((summary, utt))
    # A frequent flag must not displace the rare ones.
    rounds = zip_longest(*(by_flag[name][:_MIN_PER_FLAG] for name in sort_by_severity(by_flag)))
    count = max(len(requested) + sum(map(len, by_flag.values())), _MIN_EMBEDDED)
    candidates = [*requested, *filter(None, chain(*rounds)), *listed[: min(count, _MAX_EMBEDDED)]]
    embedded = []
    for summary, utt in candidates:
        embedded.append((summary, utt))
        # The page plays a duplicate beside its original.
        set_name, original = summary.originals.get(utt, (None, ""))
        others = (other for other in summaries if other.results.name == set_name)
        embedded += [(other, original) for other in others if other.can_show(original)]
    return list(dict.fromkeys(embedded))[:_MAX_EMBEDDED]


def _compute_scores(summary: SetSummary) -> FloatColumn:
    """The sum of flag severities, plus under 1 for the deviation; -1 if it is in --drop-list."""
    columns, index_by_id = summary.columns, summary.columns.index_by_id
    deviations = np.zeros(len(columns.ids))
    for language, indices in columns.group_by_language().items():
        if baseline := summary.baseline.speaking_rates.get(language):
            indices = indices[columns.speaking_rates[indices] > 0]
            ratios = baseline.compute_ratios(
                columns.letter_counts[indices], columns.seconds[indices]
            )
            deviations[indices] = np.abs(np.log2(ratios))
    deviations = np.fmax(deviations, summary.mismatches).clip(0, 1e3)
    scores: FloatColumn = deviations / (1 + deviations)
    for utt in summary.flags.keys() & index_by_id.keys():
        scores[index_by_id[utt]] += sum(get_flag(name).severity for name in summary.flags[utt])
    scores[[index_by_id[utt] for utt in summary.listed_ids & index_by_id.keys()]] = -1
    return scores
