"""Rank the utterances, and select those that the page lists and those whose audio it embeds."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, islice, zip_longest
from typing import NamedTuple

import numpy as np

from uttprep.quality.columns import FloatColumn
from uttprep.quality.flags import get_flag, sort_by_severity
from uttprep.quality.id_resolver import IdResolver
from uttprep.report.summary import SetSummary

MAX_LISTED = 200_000
_MAX_EMBEDDED = 100
_MIN_EMBEDDED = 15  # Padded with unflagged utterances, so that every report has audio.
_MIN_PER_FLAG = 3
_REQUESTED_SCORE = 1e9


class RowReference(NamedTuple):
    set_index: int
    row: int
    """An index into the set's `columns`."""


class Selection(NamedTuple):
    listed: list[RowReference]
    """Most suspect first."""
    embedded: list[RowReference]
    """In the order in which they get audio, while it fits."""
    unmatched_ids: list[str]
    """The requested ids that no set has."""


def select_utterances(summaries: Sequence[SetSummary], requested_ids: Sequence[str]) -> Selection:
    """`requested_ids` come first, flagged or not."""
    scores = [_compute_scores(summary) for summary in summaries]
    unmatched = dict.fromkeys(requested_ids)
    for summary, set_scores in zip(summaries, scores, strict=True):
        resolver = IdResolver(summary.columns.data, summary.columns.index_by_id)
        for rank, name in enumerate(requested_ids):
            for utt in set().union(*resolver.resolve_id(name).values()) - summary.listed_ids:
                set_scores[summary.columns.index_by_id[utt]] = 2 * _REQUESTED_SCORE - rank
                unmatched.pop(name, None)
    all_scores = np.concatenate(scores)
    order = np.argsort(-all_scores, stable=True)[:MAX_LISTED]
    order = order[all_scores[order] >= 0]
    set_starts = np.cumsum([0, *map(len, scores)])
    set_indices = np.searchsorted(set_starts, order, "right") - 1
    rows = order - set_starts[set_indices]
    listed = list(map(RowReference, set_indices.tolist(), rows.tolist()))

    # A frequent flag must not displace the rare ones from the embedded audio.
    flagged = listed[: np.count_nonzero(all_scores >= 1)]
    examples: dict[str, list[RowReference]] = {}
    for reference in flagged:
        summary = summaries[reference.set_index]
        for name in summary.flags.get(summary.columns.ids[reference.row], ())[:1]:
            examples.setdefault(name, []).append(reference)
    groups = (examples[name][:_MIN_PER_FLAG] for name in sort_by_severity(examples))
    embedded = chain(
        listed[: np.count_nonzero(all_scores > _REQUESTED_SCORE)],
        filter(None, chain.from_iterable(zip_longest(*groups))),
        listed[: min(max(len(flagged), _MIN_EMBEDDED), _MAX_EMBEDDED)],
    )
    paired = dict.fromkeys(_add_originals(summaries, embedded))
    return Selection(listed, list(islice(paired, _MAX_EMBEDDED)), list(unmatched))


def _add_originals(
    summaries: Sequence[SetSummary], references: Iterable[RowReference]
) -> Iterator[RowReference]:
    """Follow each duplicate by its original, so that the page can play both."""
    for reference in references:
        yield reference
        summary = summaries[reference.set_index]
        if original := summary.originals.get(summary.columns.ids[reference.row]):
            for index, other in enumerate(summaries):
                row = other.columns.index_by_id.get(utt := original[1])
                if (
                    other.results.name == original[0]
                    and row is not None
                    and utt not in other.listed_ids
                ):
                    yield RowReference(index, row)


def _compute_scores(summary: SetSummary) -> FloatColumn:
    """The sum of flag severities, plus under 1 for the deviation; -1 if it is in --drop-list."""
    deviations = np.fmax(summary.rate_deviations, summary.mismatches)
    scores: FloatColumn = deviations.clip(0, 1e3) / (1 + deviations.clip(0, 1e3))
    index_by_id = summary.columns.index_by_id
    for utt, names in summary.flags.items():
        if utt in index_by_id:
            scores[index_by_id[utt]] += sum(get_flag(name).severity for name in names)
    scores[[index_by_id[utt] for utt in summary.listed_ids & index_by_id.keys()]] = -1
    return scores
