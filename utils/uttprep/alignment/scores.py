"""The frame scores of an acoustic model, and their storage for the searches."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from copy import copy
from tempfile import SpooledTemporaryFile
from typing import NamedTuple, Protocol, Self

import numpy as np

from uttprep.alignment.arrays import Floats, Integers, Mask
from uttprep.alignment.graph import SILENCE_UNIT, Graph, Spelling, Topology, build_graph
from uttprep.alignment.spelling import Symbols

SCORE_FLOOR = -14.0
_MAX_RESIDENT_BYTES = 64 << 20
# A multiple of the tolerance. Above 1, so that a tag absorbs only a few seconds of speech.
_GARBAGE_LOSS = 1.3


class Calibration(NamedTuple):
    """Losses per frame against unconstrained decoding, which depend on the model's accuracy."""

    tolerance: float
    """The loss above which text does not match."""
    contrast: float
    """The loss of wrong text minus that of matching text."""


class FrameScores(NamedTuple):
    scores: Floats
    """Log-likelihood ratios to unconstrained decoding; two columns per unit."""
    decoded_columns: Integers


class AcousticModel(Protocol):
    units: Sequence[str]
    topology: Topology
    calibration: Calibration
    uses_phones: bool

    def create_speller(self) -> Callable[[Symbols], Spelling]:
        """A function from the letters or phones of a word to indices into `units`."""

    def score_samples(self, sample_blocks: Iterable[Floats]) -> Iterator[FrameScores]:
        """Score every 20 ms frame of 16 kHz audio."""


class _SharedFile(SpooledTemporaryFile[bytes]):
    def __del__(self) -> None:
        self.close()


class StoredScores:
    """A matrix with one row per frame, on disk once it is large, that is read by row slices.

    Its columns are the model's `columns`, of which the last scores GARBAGE_UNIT, and then the
    filler. A CTC model may have thousands, so with `words` only the columns of those are stored.
    """

    def __init__(
        self,
        model: AcousticModel,
        blocks: Iterable[FrameScores],
        words: list[Spelling] | None = None,
    ) -> None:
        self.model, self.columns = model, np.arange(2 * len(model.units) + 1)
        if words is not None:
            self.columns = np.union1d(self.build_graph(words).columns, self.columns[-1:])
        self._file, self._first_row = _SharedFile(_MAX_RESIDENT_BYTES), 0
        # The filler matches any speech as well as a barely matching word does.
        limits = (model.calibration.tolerance * np.array([-_GARBAGE_LOSS, -1])).astype(np.float32)
        decoded_blocks = []
        for scores, decoded_columns in blocks:
            garbage_and_filler = np.maximum(scores[:, 2 * SILENCE_UNIT, None], limits)
            garbage_and_filler[:, 0] -= 0.01  # A pause next to a tag stays a pause.
            selected = scores.take(self.columns[:-1], axis=1)
            self._file.write(np.hstack([selected, garbage_and_filler]).tobytes())
            decoded_blocks.append(decoded_columns)
        self.decoded_columns = np.concatenate(decoded_blocks)

    def __len__(self) -> int:
        return len(self.decoded_columns)

    def __getitem__(self, rows: slice) -> Floats:
        start, stop, _ = rows.indices(len(self))
        block = np.empty((stop - start, len(self.columns) + 1), np.float32)
        self._file.seek((self._first_row + start) * block.shape[1] * block.itemsize)
        self._file.readinto(block.data)
        return block

    def select_frames(self, start: int, stop: int) -> Self:
        view = copy(self)
        view._first_row += start
        view.decoded_columns = self.decoded_columns[start:stop]
        return view

    def build_graph(self, words: Sequence[Spelling]) -> Graph:
        """A graph whose columns index this matrix."""
        graph = build_graph(words, len(self.model.units), self.model.topology)
        return graph._replace(columns=self.columns.searchsorted(graph.columns).astype(np.uint32))

    def detect_speech(self) -> Mask:
        """For each frame, whether unconstrained decoding has a unit other than silence."""
        return np.asarray(self.decoded_columns // 2 != SILENCE_UNIT)
