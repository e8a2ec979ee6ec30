"""The bins of the report's histograms."""

from collections.abc import Mapping
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from uttprep.inspection.timeline import round_step
from uttprep.quality.baseline import compute_median
from uttprep.quality.columns import FloatColumn

_MAX_BINS = 40
_MAX_LABELS = 8


class Bin(NamedTuple):
    range_text: str
    counts: list[int]
    """One per series."""
    label: str
    """The axis label at the bin's lower edge; may be empty."""


class Histogram(NamedTuple):
    medians: dict[str, float]
    """By series name."""
    bins: list[Bin]
    max_count: int


def build_histogram(series: Mapping[str, FloatColumn]) -> Histogram | None:
    """Bins of a round width from zero. Outliers go into an overflow bin; NaN is ignored."""
    series = {name: known for name, all_ in series.items() if len(known := all_[np.isfinite(all_)])}
    if not series:
        return None
    maximum = max(v[v <= 2 * np.quantile(v, 0.95, method="lower")].max() for v in series.values())
    step = round_step((maximum or 1) / min(_MAX_BINS, 10 + max(map(len, series.values())) // 2))
    bin_count = int((maximum or 1) / step) + 1
    stride = next(stride for stride in (1, 2, 5, 10) if bin_count <= stride * _MAX_LABELS)
    edges = [round(index * step, 9) for index in range(bin_count + 1)]
    counts = np.transpose([np.histogram(v, [*edges, np.inf])[0] for v in series.values()]).tolist()
    # The overflow bin's label needs space.
    last_label = bin_count - stride * any(counts[-1])
    bins = [
        Bin(f"{low:g} to {high:g}", counts[i], "" if i % stride or i > last_label else f"{low:g}")
        for i, (low, high) in enumerate(pairwise(edges))
    ]
    if any(counts[-1]):
        bins.append(Bin(f"{edges[-1]:g} or more", counts[-1], f"{edges[-1]:g}+"))
    medians = {name: compute_median(values) for name, values in series.items()}
    return Histogram(medians, bins, max(map(max, counts)))
