"""Count the out-of-vocabulary words of each line without creating an object per word."""

from collections.abc import Iterable

import numpy as np
from numpy.typing import NDArray

type Indices = NDArray[np.intp]

_HASH_BITS = 20
_HASH_MULTIPLIER = np.uint64(0x9E3779B97F4A7C15)
_PREFIX_MASKS = np.array([(1 << 8 * length) - 1 for length in range(9)], np.uint64)


class UnknownWordCounter:
    """A hash table rejects most known words; a set lookup decides the rest, so counts are exact."""

    def __init__(self, unknown_words: Iterable[bytes]) -> None:
        self._words = set(unknown_words)
        self._is_candidate = np.zeros(1 << _HASH_BITS, bool)
        self._is_candidate[_hash_words(b"\n".join([*self._words, b""]))[2]] = True

    def count_words(self, text: bytes) -> tuple[Indices, Indices]:
        """The number of words and of unknown words on each newline-terminated line of `text`."""
        starts, stops, hashes = _hash_words(text)
        candidates = np.flatnonzero(self._is_candidate.take(hashes))
        ranges = zip(starts[candidates].tolist(), stops[candidates].tolist(), strict=True)
        unknown = candidates[[text[start:stop] in self._words for start, stop in ranges]]
        line_ends = np.flatnonzero(np.frombuffer(text, np.uint8) == ord("\n"))
        totals = [np.searchsorted(offsets, line_ends) for offsets in (starts, starts[unknown])]
        return np.diff(totals[0], prepend=0), np.diff(totals[1], prepend=0)


def _hash_words(text: bytes) -> tuple[Indices, Indices, Indices]:
    """The byte range of each word, and a hash of its length and first 8 bytes."""
    is_letter = np.frombuffer(b" " + text, np.uint8) > ord(" ")
    starts, stops = np.flatnonzero(is_letter[1:] != is_letter[:-1]).reshape(-1, 2).T.copy()
    lengths = stops - starts
    prefixes = np.ndarray(len(text), "<u8", text + bytes(8), strides=(1,))[starts]
    prefixes &= _PREFIX_MASKS.take(lengths, mode="clip")
    hashes = (prefixes + lengths.view(np.uint64)) * _HASH_MULTIPLIER >> np.uint64(64 - _HASH_BITS)
    return starts, stops, hashes.view(np.intp)
