"""Runs the optimized graphs: 16 kHz samples in, one speech probability per 32 ms frame out."""

import math
from collections.abc import Iterator, Sequence

import numpy as np
from numpy.typing import NDArray

from uttprep.onnx_session import create_session

type Floats = NDArray[np.float32]
type Span = tuple[int, int]

RATE = 16_000
FRAME_SAMPLES = 512
ENCODER_BATCH_FRAMES = 256
# The matrix kernel computes 6 rows at a time. Shorter sequences are padded to the longest.
_KERNEL_ROWS = 6
_DECODER_BATCH_FRAMES = 768
_MIN_LENGTH_RATIO = 0.75


class SileroNetwork:
    def __init__(self, graph: bytes) -> None:
        boundary = 4 + int.from_bytes(graph[:4])
        self._encoder, self._decoder = map(create_session, (graph[4:boundary], graph[boundary:]))

    def encode_frames(self, frames: Floats) -> Iterator[tuple[Floats, Floats]]:
        """Yield, in batches, the 128 features and the power of each row of the front end."""
        batch_length = math.ceil(len(frames) / max(round(len(frames) / ENCODER_BATCH_FRAMES), 1))
        for start in range(0, len(frames), batch_length):
            batch = frames[start : start + batch_length]
            # A product with one column takes a kernel that rounds differently.
            inputs = {"frames": batch if len(batch) > 1 else np.tile(batch, (2, 1))}
            features, powers = self._encoder.run(None, inputs)
            yield features[: len(batch)], powers[0, : len(batch)]

    def decode_sequences(self, features: Floats, spans: Sequence[Span]) -> list[Floats]:
        """Return the probabilities of each span of `features`, starting from a zero LSTM state."""
        results: dict[Span, Floats] = {}
        for batch in _group_by_length(spans):
            starts = [start for start, _ in batch]
            indices = np.add.outer(np.arange(batch[0][1] - batch[0][0]), starts)
            inputs = {"features": features.take(indices, axis=0, mode="clip")}
            output = self._decoder.run(None, inputs)[0].reshape(indices.shape).T.copy()
            for (start, stop), probabilities in zip(batch, output, strict=True):
                results[start, stop] = probabilities[: stop - start]
        return [results[span] for span in spans]


def _group_by_length(spans: Sequence[Span]) -> Iterator[list[Span]]:
    """Yield batches of spans of similar length, each with its longest span first."""
    batch: list[Span] = []
    length = 0
    for start, stop in sorted(spans, key=lambda span: span[0] - span[1]):
        is_full = len(batch) % _KERNEL_ROWS == 0 and len(batch) * length >= _DECODER_BATCH_FRAMES
        if is_full or stop - start < length * _MIN_LENGTH_RATIO:
            yield batch
            batch = []
        if not batch:
            length = stop - start
        batch.append((start, stop))
    if batch:
        yield batch
