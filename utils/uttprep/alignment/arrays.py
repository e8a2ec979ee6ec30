"""Array types, and context for the blocks of a stream."""

from collections.abc import Iterable, Iterator
from itertools import chain, pairwise

import numpy as np
from numpy.typing import NDArray

type Floats = NDArray[np.float32]
type Integers = NDArray[np.int64]
type Mask = NDArray[np.bool_]
type Features = NDArray[np.float16]
"""The network's input, one row per frame. The last column is no input: it is a hash of the frame's
block, which selects the network that was not trained on that block."""


def add_block_context(blocks: Iterable[Floats], size: int) -> Iterator[tuple[Floats, slice]]:
    """Each block between up to `size` rows of each neighbour, and the slice that it occupies."""
    before: list[Floats] = []
    for block, following in pairwise(chain(blocks, [None])):
        assert block is not None
        after = [] if following is None else [following[:size]]
        start = sum(map(len, before))
        yield np.concatenate([*before, block, *after]), slice(start, start + len(block))
        before = [block[-size:]]
