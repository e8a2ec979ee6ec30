"""The network's input for each 20 ms frame: MFCCs beside the output of Whisper encoders."""

import zlib
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial
from itertools import tee
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from uttprep.alignment.arrays import Floats, add_block_context
from uttprep.alignment.encoder import CONTEXT_FRAMES, Encoder, locate_weights
from uttprep.alignment.mfcc import CEPSTRUM_SIZE, FRAME_SHIFT, compute_mfccs
from uttprep.errors import DataError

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


def load_encoders(spec: FeatureSpec, provided: Sequence[Encoder]) -> list[Encoder]:
    """The encoders of `spec`: from `provided` where a digest matches, or else by name."""
    by_digest, encoders = {encoder.digest: encoder for encoder in provided}, []
    for name, digest, _ in spec.encoders:
        encoder = by_digest.get(digest) or Encoder(locate_weights(name))
        if encoder.digest != digest:
            raise DataError(
                f"{encoder.path} is not the encoder {name} that the acoustic model was trained "
                f"with: its tensors have SHA-256 {encoder.digest}, expected {digest}. Delete it "
                "to download it again, or give the right one as --encoder"
            )
        encoders.append(encoder)
    return encoders


class FeatureExtractor(NamedTuple):
    spec: FeatureSpec
    encoders: Sequence[Encoder]

    def defer_features(self, sample_blocks: Iterable[Floats]) -> Iterator[Callable[[], Features]]:
        """One function per block. Only calling it runs the encoders, and any thread may do so."""
        blocks, mfcc_blocks = tee(sample_blocks)
        for (samples, kept), mfccs in zip(
            add_block_context(blocks, CONTEXT_FRAMES * FRAME_SHIFT),
            compute_mfccs(mfcc_blocks, self.spec.mfcc_offsets),
            strict=True,
        ):
            yield partial(self._compute_block, samples, kept, mfccs)

    def _compute_block(self, samples: Floats, kept: slice, mfccs: Floats) -> Features:
        columns, projection = [mfccs], self.spec.projection
        for index, encoder in enumerate(self.encoders):
            output = encoder.encode_samples(samples, kept)
            is_first = index == 0
            columns.append(
                output @ projection[:-1] + projection[-1]
                if is_first
                else output[:, encoder.width :]
            )
        fold_hash = zlib.crc32(samples.tobytes()) % FOLD_HASH_RANGE
        return np.hstack([*columns, np.full((len(mfccs), 1), fold_hash)], dtype=np.float16)
