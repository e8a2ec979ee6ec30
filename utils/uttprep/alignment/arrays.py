"""Array types, and a matrix that is stored on disk once it is large."""

from collections.abc import Iterable, Iterator
from itertools import chain, pairwise
from tempfile import SpooledTemporaryFile
from typing import Self

import numpy as np
from numpy.typing import NDArray

type Floats = NDArray[np.float32]
type Integers = NDArray[np.int64]
type Mask = NDArray[np.bool_]
type Matrix = Floats | SpooledMatrix

MAX_RESIDENT_BYTES = 64 << 20


class SpooledMatrix:
    """A float32 matrix that is written by blocks of rows and read by row slices."""

    def __init__(self, blocks: Iterable[Floats]) -> None:
        self._file = SpooledTemporaryFile(MAX_RESIDENT_BYTES)  # noqa: SIM115
        self._row_count = self._column_count = 0
        for block in blocks:
            self._file.write(block.tobytes())
            self._row_count += len(block)
            self._column_count = block.shape[1]

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._file.close()

    def __len__(self) -> int:
        return self._row_count

    def __getitem__(self, rows: slice) -> Floats:
        start, stop, _ = rows.indices(self._row_count)
        block = np.empty((stop - start, self._column_count), np.float32)
        self._file.seek(start * block.strides[0])
        self._file.readinto(block.data)
        return block


def add_block_context(blocks: Iterable[Floats], size: int) -> Iterator[tuple[Floats, slice]]:
    """Each block between up to `size` rows of each neighbour, and the slice that it occupies."""
    before: list[Floats] = []
    for block, following in pairwise(chain(blocks, [None])):
        assert block is not None
        after = [] if following is None else [following[:size]]
        start = sum(map(len, before))
        yield np.concatenate([*before, block, *after]), slice(start, start + len(block))
        before = [block[-size:]]
