"""Sampling and partitioning of utterances. Those that Kaldi's scripts have give Kaldi's result."""

import hashlib
from collections.abc import Iterable, Mapping, Sequence
from functools import cache
from itertools import compress, pairwise


def sample_evenly(total: int, count: int) -> list[int]:
    """`count` indices below `total`: half of them from each half, recursively."""

    @cache
    def build_mask(total: int, count: int) -> bytes:
        if count in (0, total):
            return (b"\1" if count else b"\0") * total
        first_half = build_mask(total // 2, count // 2)
        return first_half + build_mask(total - total // 2, count - count // 2)

    return list(compress(range(total), build_mask(total, count)))


def sample_with_stride(indices: Sequence[int], max_count: int) -> Sequence[int]:
    return indices[:: max(1, len(indices) // max_count)][:max_count]


def partition_equally(total: int, part_count: int) -> list[range]:
    """Consecutive ranges, the longer ones first."""
    size, remainder = divmod(total, part_count)
    edges = (part * size + min(part, remainder) for part in range(part_count + 1))
    return [range(*pair) for pair in pairwise(edges)]


def partition_by_size(sizes: Sequence[int], part_count: int) -> list[range]:
    """Non-empty consecutive ranges of `sizes` with nearly equal sums.

    The ranges start with equal lengths. Each then moves its last item to the next range, and its
    first item to the previous one, if that reduces their difference, until nothing moves.
    """
    edges = [-(-part * len(sizes) // part_count) for part in range(part_count + 1)]
    totals = [sum(sizes[start:stop]) for start, stop in pairwise(edges)]
    moved = True
    while moved:
        moved = False
        for part, total in enumerate(totals):
            size = sizes[edges[part + 1] - 1]
            if part + 1 < part_count and total - totals[part + 1] > size:
                edges[part + 1] -= 1
                totals[part + 1] += size
                total, moved = total - size, True
            if part and total - totals[part - 1] > (size := sizes[edges[part]]):
                edges[part] += 1
                totals[part - 1] += size
                total, moved = total - size, True
            totals[part] = total
    return [range(*pair) for pair in pairwise(edges)]


def shuffle_keys(keys: Iterable[bytes], seed: int) -> list[bytes]:
    """Sort by hash, so that the order depends neither on the Python version nor on other keys."""
    return sorted(keys, key=lambda key: hashlib.sha256(b"%d %b" % (seed, key)).digest())


def select_by_weight[Key](weights: Mapping[Key, float], target: float, min_left: int) -> list[Key]:
    """Greedily select at least one key, with a total near `target`, leaving `min_left` keys."""
    selected: list[Key] = []
    remaining = target
    for key, weight in weights.items():
        if len(selected) < len(weights) - min_left and weight <= remaining:
            selected.append(key)
            remaining -= weight
    if len(selected) < len(weights) - min_left:
        taken = set(selected)
        lightest = min((key for key in weights if key not in taken), key=weights.__getitem__)
        if not selected or weights[lightest] < 2 * remaining:
            selected.append(lightest)
    return selected
