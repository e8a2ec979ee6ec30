"""Mean-normalised MFCCs, one frame per 20 ms, computed block by block."""

from collections.abc import Iterable, Iterator
from functools import cache

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from uttprep.alignment.arrays import Floats, Integers, add_block_context
from uttprep.audio.samples import Audio

SAMPLE_RATE = 16_000
FRAME_RATE = 50
FRAME_SHIFT = SAMPLE_RATE // FRAME_RATE
CEPSTRUM_SIZE = 20
CONTEXT_OFFSETS = np.array([-6, -4, -3, -2, -1, 0, 1, 2, 3, 4, 6])
CONTEXT = int(CONTEXT_OFFSETS.max())
INPUT_SIZE = CEPSTRUM_SIZE * len(CONTEXT_OFFSETS)

_BLOCK_SECONDS = 20
_WINDOW_SIZE = 512
_MEL_COUNT = 32
_PREEMPHASIS = 0.97
_NORMALIZATION_RADIUS = 4 * FRAME_RATE
# Relative to the 95th percentile of frame power.
_POWER_FLOOR = 1e-5
_SPEECH_POWER = 3e-3
_STEADY_POWER_RATIO = 2.0
_SILENCE_ENERGY_DROP = 4.0


def read_sample_blocks(audio: Audio, start: int, stop: int) -> Iterator[Floats]:
    """The audio frames `start` to `stop` as mono at SAMPLE_RATE, in blocks of whole seconds."""
    step = _BLOCK_SECONDS * audio.rate
    while start < stop:
        end = start + step if stop - start > 1.5 * step else stop
        samples = audio.select_channel("mix").read(start, end)[:, 0]
        if audio.rate != SAMPLE_RATE:
            import soxr

            samples = soxr.resample(samples, audio.rate, SAMPLE_RATE, "MQ")
        # Float files may store integer sample values, whose power would overflow.
        peak = np.abs(samples).max(initial=1)
        yield np.asarray(samples / peak if len(samples) else [0], np.float32)
        start = end


def compute_features(sample_blocks: Iterable[Floats]) -> Iterator[Floats]:
    """One feature block per block of 16 kHz samples, with CONTEXT extra frames at each end.

    Each block but the last must be a multiple of FRAME_SHIFT samples.
    """
    spectra = map(_compute_mel_power, sample_blocks)
    for power, rows in add_block_context(spectra, _NORMALIZATION_RADIUS):
        indices = np.arange(rows.start - CONTEXT, rows.stop + CONTEXT)
        yield _compute_cepstra(power).take(indices, axis=0, mode="clip")


def join_feature_blocks(blocks: Iterable[Floats]) -> Floats:
    """Concatenate the output of `compute_features`, keeping the outer context frames."""
    parts = list(blocks)
    inner = [part[CONTEXT:-CONTEXT] for part in parts]
    return np.concatenate([parts[0][:CONTEXT], *inner, parts[-1][-CONTEXT:]])


def splice_frames(features: Floats, indices: Integers | None = None) -> Floats:
    """The network's input at the row `indices`; by default at every row but the outer context."""
    if indices is None:
        indices = np.arange(CONTEXT, len(features) - CONTEXT)
    frames: Floats = features.take(indices[:, None] + CONTEXT_OFFSETS, axis=0)
    return frames.reshape(-1, INPUT_SIZE)


def compute_moving_sum(values: Floats, radius: int) -> Floats:
    """The sum of rows `index - radius` to `index + radius`, for each index."""
    sums = np.cumulative_sum(values, axis=0, dtype=np.float64, include_initial=True)
    indices = np.arange(len(values))
    upper = sums.take(indices + radius + 1, axis=0, mode="clip")
    return np.asarray(upper - sums.take(indices - radius, axis=0, mode="clip"), np.float32)


def _compute_mel_power(samples: Floats) -> Floats:
    frame_count = -(-len(samples) // FRAME_SHIFT)
    margin = (_WINDOW_SIZE - FRAME_SHIFT) // 2
    padded = np.zeros(frame_count * FRAME_SHIFT + 2 * margin, np.float32)
    padded[margin + 1 : margin + len(samples)] = samples[1:] - _PREEMPHASIS * samples[:-1]
    window, filters, _ = _build_transforms()
    frames = sliding_window_view(padded, _WINDOW_SIZE)[::FRAME_SHIFT] * window
    # With the default norm, numpy computes a float32 transform in float64.
    spectrum = np.fft.rfft(frames, norm="ortho").view(np.float32)
    power: Floats = np.square(spectrum, out=spectrum) @ filters
    return power


def _compute_cepstra(power: Floats) -> Floats:
    frame_power = power.mean(axis=1, keepdims=True)
    ranked = np.sort(frame_power, axis=None) + np.float32(1e-12)
    level = ranked[len(power) * 95 // 100]
    cepstra = np.log(power / level + _POWER_FLOOR) @ _build_transforms()[2]
    # The mean is that of nearby speech frames, so it does not depend on the share of silence.
    weights = (frame_power > level * _SPEECH_POWER) + np.float32(1e-6)
    block_mean = weights.T @ cepstra / weights.sum()
    prior_count = FRAME_RATE // 2
    totals = compute_moving_sum(cepstra * weights, _NORMALIZATION_RADIUS) + prior_count * block_mean
    counts = compute_moving_sum(weights, _NORMALIZATION_RADIUS) + prior_count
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
