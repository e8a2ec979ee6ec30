"""A fingerprint of an utterance that does not depend on its gain, sample rate or codec.

It is the slope of the amplitude envelope at 250 to 700 Hz, which every codec preserves. The points
lie around the envelope's centroid, in units of its standard deviation in time, so that neither a
codec's delay nor silence at the edges moves them.
"""

import math
import struct
from binascii import b2a_base64
from functools import cache

import numpy as np

from uttprep.audio.samples import BLOCK_SAMPLES, Audio, Samples
from uttprep.errors import DataError

VERSION = "2"
POINT_COUNT = 64
RECORD_TYPE = np.dtype(
    [("spread", "<f2"), ("excess", "<f4"), ("slopes", "i1", POINT_COUNT), ("centroid", "<f4")]
)
"""In seconds, except for the points. `excess` is the duration past `_MAX_SECONDS`."""

# A sequential decoder buffers this much 48 kHz stereo, so the caller's read needs no second pass.
_MAX_SECONDS = 80
_HOP_SECONDS = 0.008
_FREQUENCY_BINS = np.arange(4, 12)
_SMOOTHING_WINDOW = np.array([1.0, 2.0, 1.0])
_NOISE_GATE_RATIO = 0.2
# A constant envelope ends at 1.73 standard deviations, so a steady tone has no slope in this range.
_CELL_EDGES = np.linspace(-1.65, 1.65, POINT_COUNT + 3)
_MIN_SPREAD_SECONDS = 0.03
_MIN_RELATIVE_SLOPE = 0.02


def compute_fingerprint(audio: Audio, start: int, stop: int) -> str:
    """`VERSION:BASE64` for these frames. BASE64 is empty for silence, a click or a steady tone."""
    hop, last = round(_HOP_SECONDS * audio.rate), min(stop, start + _MAX_SECONDS * audio.rate)
    try:
        powers = _measure_powers(audio.select_channel("mix"), start, last, hop)
    except DataError:  # The caller reports bad samples if it needs them.
        return f"{VERSION}:"
    record = _encode_envelope(powers, hop / audio.rate, (stop - last) / audio.rate)
    return f"{VERSION}:{b2a_base64(record, newline=False).decode()}"


@cache
def _build_basis(hop: int) -> Samples:
    """A windowed DFT over two hops, as hop x (half, bin, real or imaginary), blind to DC offset."""
    phases = np.pi * (np.arange(2 * hop)[:, None] + 0.5) / (2 * hop)
    basis = np.sin(phases) * np.exp(2j * phases * _FREQUENCY_BINS) / (4 * hop)
    return np.hstack(np.split((basis - basis.mean(axis=0)).view(float), 2)).astype(np.float32)


def _measure_powers(audio: Audio, start: int, stop: int, hop: int) -> Samples:
    if stop - start < 2 * hop:
        return np.zeros(1)
    step, products = BLOCK_SAMPLES // hop * hop, []
    for first in range(start, stop, step):
        block = audio.read_ranges([(first, min(first + step, stop))]).astype(np.float32, copy=False)
        products.append(block[: len(block) // hop * hop].reshape(-1, hop) @ _build_basis(hop))
    halves = np.concatenate(products).reshape(-1, 2, 2 * len(_FREQUENCY_BINS))
    spectra = np.add(halves[:-1, 0], halves[1:, 1], dtype=float)  # Squares may overflow float32.
    return np.convolve(np.vecdot(spectra, spectra), _SMOOTHING_WINDOW)


def _encode_envelope(powers: Samples, hop_seconds: float, excess_seconds: float) -> bytes:
    weights = np.cbrt(powers)
    if not (total := weights.sum()):
        return b""
    weights = np.maximum(weights - _NOISE_GATE_RATIO * (weights @ weights) / total, 0)
    times, total = np.arange(len(powers), dtype=float), weights.sum()
    centroid = weights @ times / total
    spread = math.sqrt(weights @ (times - centroid) ** 2 / total)
    integral = np.interp(centroid - 0.5 + spread * _CELL_EDGES, times, np.sqrt(powers).cumsum())
    levels = np.sqrt(np.abs(integral[2:] - integral[:-2]))
    slopes = levels[1:] - levels[:-1]
    peak = np.abs(slopes).max()
    if spread * hop_seconds < _MIN_SPREAD_SECONDS or peak <= _MIN_RELATIVE_SLOPE * levels.max():
        return b""
    header = struct.pack("<ef", spread * hop_seconds, excess_seconds)
    points = bytes((slopes * (127 / peak)).astype(np.int8))
    return header + points + struct.pack("<f", centroid * hop_seconds)
