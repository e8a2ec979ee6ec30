"""The network's input for each 20 ms frame: MFCCs beside the output of Whisper encoders."""

import zlib
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial
from itertools import tee
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from uttprep.alignment.arrays import Floats, add_block_context
from uttprep.alignment.encoder import CONTEXT_FRAMES, Encoder
from uttprep.alignment.mfcc import CEPSTRUM_SIZE, FRAME_SHIFT, compute_mfccs

type Features = NDArray[np.float16]
"""One row per frame. The last column is no input: it is a hash of the frame's block, under
FOLD_HASH_RANGE, which selects the network that was not trained on that block."""

FOLD_HASH_RANGE = 840  # A multiple of every fold count up to 8.


class EncoderRecord(NamedTuple):
    name: str
    digest: str
    width: int


class FeatureSpec(NamedTuple):
    mfcc_offsets: Sequence[int]
    encoders: Sequence[EncoderRecord]
    projection: Floats
    """An affine map, bias last, of the first encoder's output. Any other adds its last layer."""

    def count_inputs(self) -> int:
        mfcc_count = CEPSTRUM_SIZE * len(self.mfcc_offsets)
        projected_count: int = self.projection.shape[1]
        return mfcc_count + projected_count + sum(each.width for each in self.encoders[1:])

    def defer_features(
        self, encoders: Sequence[Encoder], sample_blocks: Iterable[Floats]
    ) -> Iterator[Callable[[], Features]]:
        """One function per block. Only calling it runs `encoders`, and any thread may do so."""

        def compute_block(samples: Floats, kept: slice, mfccs: Floats) -> Features:
            outputs = [encoder.encode_samples(samples, kept) for encoder in encoders]
            projected = [each @ self.projection[:-1] + self.projection[-1] for each in outputs[:1]]
            last_layers = [np.hsplit(each, 2)[1] for each in outputs[1:]]
            fold_hashes = np.full((len(mfccs), 1), zlib.crc32(samples.tobytes()) % FOLD_HASH_RANGE)
            return np.hstack([mfccs, *projected, *last_layers, fold_hashes], dtype=np.float16)

        blocks, mfcc_blocks = tee(sample_blocks)
        windows = add_block_context(blocks, CONTEXT_FRAMES * FRAME_SHIFT)
        for window, mfccs in zip(
            windows, compute_mfccs(mfcc_blocks, self.mfcc_offsets), strict=True
        ):
            yield partial(compute_block, *window, mfccs)
