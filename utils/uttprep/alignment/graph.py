"""The left-to-right state sequence of a transcript, for HMM and CTC topologies."""

from collections.abc import Sequence
from itertools import chain
from typing import Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray

from uttprep.alignment.arrays import Floats, Integers
from uttprep.alignment.kernels import IMPOSSIBLE

type Topology = Literal["hmm", "ctc"]
type Spelling = tuple[int, ...]

# Unit u has the score columns 2u and 2u + 1: its two HMM states. A CTC label uses the first,
# and the CTC blank is silence.
SILENCE_UNIT = 0
GARBAGE_UNIT = -1
STATE_SKIP_PENALTY = 3.0


class Graph(NamedTuple):
    """An optional silence state, then each word's states followed by another optional silence."""

    columns: NDArray[np.uint32]
    """The score column of each state."""
    skip_scores: Floats
    """The score of entering each state from two states before it."""
    boundaries: Integers
    """The silence states. Word w lies between `boundaries[w]` and `boundaries[w + 1]`."""
    units: Integers
    unit_states: Integers
    """The first state of each of `units`."""


def build_graph(words: Sequence[Spelling], unit_count: int, topology: Topology) -> Graph:
    """`words` holds at least one unit per word. Column `2 * unit_count` scores GARBAGE_UNIT."""
    lengths = np.fromiter(map(len, words), np.int64)
    units = np.fromiter(chain.from_iterable(words), np.int64)
    # A word's last CTC blank is the boundary state itself.
    extra = int(topology == "hmm")
    boundaries = np.cumulative_sum(2 * lengths + extra, include_initial=True)
    unit_states = 1 + 2 * np.arange(len(units)) + extra * np.arange(len(words)).repeat(lengths)
    columns = np.zeros(boundaries[-1] + 1, np.uint32)
    for index in (0, 1):
        columns[unit_states + index] = np.where(units < 0, 2 * unit_count, 2 * units + index)
    columns[boundaries] = 2 * SILENCE_UNIT
    if topology == "hmm":
        skip_scores = np.full(len(columns), -STATE_SKIP_PENALTY, np.float32)
    else:
        columns[unit_states + 1] = 2 * SILENCE_UNIT
        skip_scores = np.full(len(columns), IMPOSSIBLE)
        skip_scores[unit_states[1:][units[1:] != units[:-1]]] = 0
    skip_scores[boundaries[:-1] + 1] = 0
    return Graph(columns, skip_scores, boundaries, units, unit_states)
