"""Find the utterances that have the same audio, in near-linear time.

A row of utt2fingerprint has an entry for each utterance that segment_data made it from:
`VERSION:BASE64`, followed for a cut by `@START-END` in seconds of that utterance.
"""

import math
from array import array
from binascii import a2b_base64
from bisect import bisect_left, insort
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from itertools import groupby
from operator import itemgetter
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from uttprep.audio.fingerprint import POINT_COUNT, RECORD_TYPE, VERSION
from uttprep.datadir.table import stream_rows
from uttprep.errors import DataError

_BAND_COUNT = 24
_MIN_BAND_BITS = 8
_CHUNK_ROWS = 1 << 14
_MAX_SPREAD_RATIO = 1.03
_MAX_DURATION_DIFFERENCE = 1.0
# The minimum cosine similarity by spread in seconds: the envelopes of single words are all alike.
_SPREADS, _MIN_SIMILARITIES = (0.05, 0.12, 0.3), (0.99, 0.95, 0.89)
# Neighbouring cuts may share their padding.
_MIN_SHARED_SECONDS = 0.5
_SUFFIX_BY_VERSION = {"1": np.array(np.nan, "<f4").tobytes(), VERSION: b""}  # 1 has no centroid.


class UtteranceReference(NamedTuple):
    table_index: int
    utterance_id: str


def find_duplicates(
    tables: Sequence[Path], get_rank: Callable[[str], int] = lambda _: 0, every_match: bool = False
) -> Iterator[tuple[UtteranceReference, UtteranceReference]]:
    """Each utterance whose audio an earlier one has, with that original, which is no duplicate.

    The order is that of `tables`, then in the last of `get_rank`, then of ids. A joined utterance
    is a duplicate if all its parts are, or if another table has one. With `every_match`, the pairs
    connect all utterances that share a source with matching audio, however it was cut or joined.
    """
    content, ids, times = bytearray(), [], array("f")
    table_indices, entry_counts = array("i"), array("i")
    for table_index, path in enumerate(tables):
        for utt, value in stream_rows(path):
            entries = [each for text in value.split() if (each := _parse_entry(text, path, utt))[0]]
            for record, start, end in entries:
                content += record
                table_indices.append(table_index)
                entry_counts.append(len(entries))
                ids.append(utt)
                times.extend((start, end))
    labels = _cluster_records(records := np.frombuffer(content, RECORD_TYPE))
    # Copies may differ in leading silence, so the times of cuts count from the centroid.
    has_centroids = np.isfinite(np.bincount(labels, records["centroid"]))[labels]
    spans = np.reshape(times, (-1, 2)) - np.where(has_centroids, records["centroid"], 0)[:, None]
    del content, records

    def get_reference(index: int) -> UtteranceReference:
        return UtteranceReference(table_indices[index], ids[index])

    def match_entries(indices: list[int]) -> Iterator[tuple[int, int]]:
        originals: dict[int, list[tuple[float, float, int]]] = defaultdict(list)
        for (table, _), group in groupby(indices, get_reference):
            entries, matches = {index: spans[index].tolist() for index in group}, {}
            for index, (start, end) in entries.items():
                margin = min(_MIN_SHARED_SECONDS, (end - start) / 2)
                known = originals[labels[index]]
                position = bisect_left(known, end - margin, key=itemgetter(0))
                if position and known[position - 1][1] > start + margin:
                    matches[index] = known[position - 1][2]
            is_whole = every_match or len(matches) == entry_counts[min(entries)]
            if matches and (is_whole or table_indices[min(matches.values())] < table):
                yield min(matches.items(), key=itemgetter(1))
            else:
                for index in entries.keys() - matches.keys():
                    start, end = entries[index]
                    insort(originals[labels[index]], (start, end, index))

    indices = np.flatnonzero(np.bincount(labels)[labels] > 1).tolist()
    if every_match:
        # The cuts of a source that has no copy are distinct audio, and stay unconnected.
        copied = {labels[index] for index, _ in match_entries(indices)}
        copied.update(labels[index] for index in indices if spans[index, 1] == math.inf)
        indices = [index for index in indices if labels[index] in copied]
        return ((get_reference(index), get_reference(labels[index])) for index in indices)
    indices.sort(key=lambda i: get_rank(ids[i]) if table_indices[i] == len(tables) - 1 else 0)
    return ((get_reference(a), get_reference(b)) for a, b in match_entries(indices))


def _parse_entry(entry: str, path: Path, utt: str) -> tuple[bytes, float, float]:
    version, _, payload = entry.partition(":")
    encoded, _, span = payload.partition("@")
    try:
        record, suffix = a2b_base64(encoded, strict_mode=True), _SUFFIX_BY_VERSION[version]
        start, end = map(float, span.split("-")) if span else (-math.inf, math.inf)
        if not record or len(record + suffix) == RECORD_TYPE.itemsize:
            return record and record + suffix, start, end
    except KeyError, ValueError:
        pass
    raise DataError(
        f"{path}: {utt}: {entry[:20]!r} is not a fingerprint of format version 1 to {VERSION}. "
        "Upgrade uttprep, or delete the file."
    )


def _cluster_records(records: NDArray[Any]) -> NDArray[np.intp]:
    """Label each record with the first index of its connected component of matches.

    Each band sorts by a locality-sensitive hash and then by spread, and compares only neighbours.
    Any number of copies thus forms a chain, and never a quadratic number of pairs.
    """
    labels = np.arange(len(records))
    if len(records) < 2:
        return labels
    bit_count = max(len(records).bit_length() - 2, _MIN_BAND_BITS)
    spread_bits = records["spread"].view("<u2")  # Positive floats sort as their bits do.
    spreads, bit_values = records["spread"].astype(np.float32), 1 << np.arange(bit_count)
    random = np.random.RandomState(0)  # Unlike Generator's, its stream is the same in any numpy.
    for _ in range(_BAND_COUNT):
        planes = random.randn(POINT_COUNT, bit_count).astype(np.float32)
        chunks = _split_rows(records["slopes"])
        hashes = np.concatenate([(chunk @ planes > 0) @ bit_values for chunk in chunks])
        order = np.argsort(hashes << 16 | spread_bits, stable=True)
        hashes, sorted_spreads = hashes[order], spreads[order]
        for distance in 1, 2:
            is_candidate = hashes[:-distance] == hashes[distance:]
            is_candidate &= (
                sorted_spreads[distance:] < _MAX_SPREAD_RATIO * sorted_spreads[:-distance]
            )
            pairs = np.column_stack([order[:-distance], order[distance:]])[is_candidate]
            pairs = pairs[labels[pairs[:, 0]] != labels[pairs[:, 1]]]
            pairs = np.concatenate([_select_matches(records, each) for each in _split_rows(pairs)])
            while (np.diff(roots := np.sort(labels[pairs]))).any():
                np.minimum.at(labels, roots[:, 1], roots[:, 0])
                while (labels != labels[labels]).any():
                    labels = labels[labels]
    return labels


def _split_rows(rows: NDArray[Any]) -> list[NDArray[Any]]:
    return np.array_split(rows, len(rows) // _CHUNK_ROWS + 1)


def _select_matches(records: NDArray[Any], pairs: NDArray[np.intp]) -> NDArray[np.intp]:
    left, right = records[pairs[:, 0]], records[pairs[:, 1]]
    x, y = left["slopes"].astype(np.float32), right["slopes"].astype(np.float32)
    minimum = np.interp(left["spread"], _SPREADS, _MIN_SIMILARITIES)
    is_match: NDArray[np.bool] = np.abs(left["excess"] - right["excess"]) < _MAX_DURATION_DIFFERENCE
    is_match &= np.vecdot(x, y) > minimum * np.sqrt(np.vecdot(x, x) * np.vecdot(y, y))
    return pairs[is_match]
