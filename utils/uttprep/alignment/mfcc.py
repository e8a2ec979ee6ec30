"""Blocks of samples and their mean-normalised MFCCs, one frame per 20 ms."""

from collections.abc import Iterable, Iterator, Sequence
from functools import cache
from itertools import pairwise

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from uttprep.alignment.arrays import Floats, add_block_context
from uttprep.audio.samples import Audio

SAMPLE_RATE = 16_000
FRAME_RATE = 50
FRAME_SHIFT = SAMPLE_RATE // FRAME_RATE
CEPSTRUM_SIZE = 20
BLOCK_SECONDS = 20

_WINDOW_SIZE = 512
_MEL_COUNT = 32
_PREEMPHASIS = 0.97
_NORMALIZATION_RADIUS = 4 * FRAME_RATE
# Relative to the 95th percentile of frame power.
_POWER_FLOOR = 1e-5
_SPEECH_POWER = 3e-3
_STEADY_POWER_RATIO = 2.0
_SILENCE_ENERGY_DROP = 4.0


def list_block_ranges(start: int, stop: int, rate: int) -> list[tuple[int, int]]:
    """Ranges of BLOCK_SECONDS. A remainder of up to half of that joins the last."""
    step = BLOCK_SECONDS * rate
    return list(pairwise([start, *range(start + step, stop - step // 2, step), stop]))


def read_sample_blocks(audio: Audio, start: int, stop: int) -> Iterator[Floats]:
    """The audio frames `start` to `stop` as mono at SAMPLE_RATE, in blocks of whole seconds."""
    for first, end in list_block_ranges(start, stop, audio.rate):
        samples = audio.select_channel("mix").read(first, end)[:, 0]
        if audio.rate != SAMPLE_RATE:
            import soxr

            samples = soxr.resample(samples, audio.rate, SAMPLE_RATE, "MQ")
        # Float files may store integer sample values, whose power would overflow.
        peak = np.abs(samples).max(initial=1)
        yield np.asarray(samples / peak if len(samples) else [0], np.float32)


def compute_mfccs(sample_blocks: Iterable[Floats], offsets: Sequence[int]) -> Iterator[Floats]:
    """For each block, one row per frame with the MFCCs of the frames at `offsets` from it.

    Each block but the last must be a multiple of FRAME_SHIFT samples.
    """
    spectra = map(_compute_block_power, sample_blocks)
    for power, rows in add_block_context(spectra, _NORMALIZATION_RADIUS):
        indices = np.add.outer(np.arange(rows.start, rows.stop), offsets)
        yield _compute_cepstra(power).take(indices, axis=0, mode="clip").reshape(len(indices), -1)


def compute_mel_power(samples: Floats, window: Floats, shift: int, filters: Floats) -> Floats:
    """`filters` has a row for the real and the imaginary part of each frequency bin."""
    frames = sliding_window_view(samples, len(window))[::shift] * window
    # With the default norm, numpy computes a float32 transform in float64.
    spectrum = np.fft.rfft(frames, norm="ortho").view(np.float32)
    power: Floats = np.square(spectrum, out=spectrum) @ filters
    return power


def _compute_moving_sum(values: Floats, radius: int) -> Floats:
    """The sum of rows `index - radius` to `index + radius`, for each index."""
    sums = np.cumulative_sum(values, axis=0, dtype=np.float64, include_initial=True)
    indices = np.arange(len(values))
    upper = sums.take(indices + radius + 1, axis=0, mode="clip")
    return np.asarray(upper - sums.take(indices - radius, axis=0, mode="clip"), np.float32)


def _compute_block_power(samples: Floats) -> Floats:
    frame_count = -(-len(samples) // FRAME_SHIFT)
    margin = (_WINDOW_SIZE - FRAME_SHIFT) // 2
    padded = np.zeros(frame_count * FRAME_SHIFT + 2 * margin, np.float32)
    padded[margin + 1 : margin + len(samples)] = samples[1:] - _PREEMPHASIS * samples[:-1]
    window, filters, _ = _build_transforms()
    return compute_mel_power(padded, window, FRAME_SHIFT, filters)


def _compute_cepstra(power: Floats) -> Floats:
    frame_power = power.mean(axis=1, keepdims=True)
    ranked = np.sort(frame_power, axis=None) + np.float32(1e-12)
    level = ranked[len(power) * 95 // 100]
    cepstra = np.log(power / level + _POWER_FLOOR) @ _build_transforms()[2]
    # The mean is that of nearby speech frames, so it does not depend on the share of silence.
    weights = (frame_power > level * _SPEECH_POWER) + np.float32(1e-6)
    block_mean = weights.T @ cepstra / weights.sum()
    prior_count = FRAME_RATE // 2
    totals = (
        _compute_moving_sum(cepstra * weights, _NORMALIZATION_RADIUS) + prior_count * block_mean
    )
    counts = _compute_moving_sum(weights, _NORMALIZATION_RADIUS) + prior_count
    normalized: Floats = cepstra - totals / counts
    if len(power) > FRAME_RATE and level < _STEADY_POWER_RATIO * ranked[len(power) // 10]:
        # Silence or steady noise, less its own mean, would resemble average speech.
        normalized[:, 0] -= _SILENCE_ENERGY_DROP
    return normalized


@cache
def _build_transforms() -> tuple[Floats, Floats, Floats]:
    """The window, mel filters over interleaved real and imaginary parts, and a liftered DCT."""
    bins = np.log1p(np.fft.rfftfreq(_WINDOW_SIZE, 1 / SAMPLE_RATE) / 700)
    centers, step = np.linspace(
        np.log1p(60 / 700), np.log1p(7600 / 700), _MEL_COUNT + 2, retstep=True
    )
    filters = np.maximum(0, 1 - np.abs(bins[:, None] - centers[1:-1]) / step).repeat(2, axis=0)
    orders = np.arange(CEPSTRUM_SIZE)
    dct = np.cos(np.pi / _MEL_COUNT * np.outer(np.arange(_MEL_COUNT) + 0.5, orders))
    dct *= (1 + orders) ** 0.75 / 64  # Gives each coefficient a variance near 1.
    window = np.hamming(_WINDOW_SIZE)
    return window.astype(np.float32), filters.astype(np.float32), dct.astype(np.float32)
