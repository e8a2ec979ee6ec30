"""Resamples, frames, levels and screens the network's input. The output audio is unaffected."""

from collections.abc import Sequence
from functools import cache, lru_cache

import numpy as np
from numpy.typing import NDArray

from uttprep.vad.silero import FRAME_SAMPLES, RATE, Floats

_CONTEXT_SAMPLES = 64
_OUTPUTS_PER_ROW = 16
_KAISER_BETA = 5.0  # About 55 dB of attenuation from 9.6 kHz up.
# Mean squares: the block level is scaled to -20 dBFS, the level of each 2 s window to at least
# -50 dBFS, and every frame is limited to -10 dBFS.
_TARGET_POWER = 1e-2
_MIN_LOCAL_POWER = 1e-5
_MAX_POWER = 1e-1
_POWER_EPSILON = 1e-18
# Level estimates exclude this many of the loudest frames, which may be a click or a transient.
_CLICK_FRAMES = 6
_TRANSIENT_FRAMES = 20
_WINDOW_FRAMES = 64
_WINDOW_SHIFT = 16

# A word may be one sustained vowel, so signals under about 0.4 s are never stationary.
_MIN_STATIONARY_FRAMES = 12
_SYLLABLE_FRAMES = 6
_EXCERPT_FRAMES = 32
# Ratios of power: 15 dB between frames, and 5.5 dB between syllables in one band.
_MAX_FRAME_RATIO = 32
_MAX_BAND_RATIO = 3.5
_BANDS, _BINS_PER_BAND = 8, 16
_HANN_WINDOW = np.hanning(FRAME_SAMPLES)


def resample_for_network(samples: Floats, rate: int) -> Floats:
    """`samples` is frames x channels.

    For a multiple of 16 kHz, a short FIR filter as two matrix products takes a third of soxr's
    time. tests/vad/test_resampling.py verifies that the two agree below 6 kHz.
    """
    if rate % RATE:
        import soxr

        resampled: Floats = soxr.resample(samples, rate, RATE, "MQ")
        return resampled
    first_taps, second_taps = _design_filter(rate // RATE)
    row_length, (frame_count, channel_count) = len(first_taps), samples.shape
    padded = np.zeros((channel_count, (frame_count // row_length + 2) * row_length), np.float32)
    padded[:, row_length // 2 :][:, :frame_count] = samples.T
    rows = padded.reshape(channel_count, -1, row_length)
    filtered: Floats = rows[:, :-1] @ first_taps
    filtered += rows[:, 1:] @ second_taps
    return filtered.reshape(channel_count, -1)[:, : frame_count * RATE // rate].T


@cache
def _design_filter(factor: int) -> list[Floats]:
    """Return the halves of a Toeplitz matrix with a windowed sinc filter in each column."""
    row_length = factor * _OUTPUTS_PER_ROW
    times = np.arange(-row_length // 2, row_length // 2 + 1) / factor
    taps = np.sinc(times) * np.kaiser(len(times), _KAISER_BETA)
    matrix = np.zeros((2 * row_length, _OUTPUTS_PER_ROW), np.float32)
    for index in range(_OUTPUTS_PER_ROW):
        matrix[index * factor :][: len(taps), index] = taps / taps.sum()
    return np.split(matrix, 2)


def split_into_frames(signals: Sequence[Floats], frame_count: int) -> Floats:
    """Return signals x frames x samples, without each signal's DC offset and zero-padded."""
    padded = np.empty((len(signals), frame_count * FRAME_SAMPLES), np.float32)
    padded[:, -FRAME_SAMPLES:] = 0
    for row, signal in zip(padded, signals, strict=True):
        np.subtract(signal, np.einsum("i->", signal) / len(signal), out=row[: len(signal)])
    return padded.reshape(len(signals), frame_count, FRAME_SAMPLES)


def compute_gains(frames: Floats) -> tuple[Floats, Floats]:
    """Return the gain of each frame as a ratio of powers, and the frame's power after it."""
    frame_count = frames.shape[1]
    powers = np.vecdot(frames, frames) / FRAME_SAMPLES + _POWER_EPSILON
    gains = _TARGET_POWER / np.sort(powers)[:, -1 - min(_CLICK_FRAMES, frame_count // 4), None]
    if frame_count > _WINDOW_FRAMES:
        local_levels = np.array([*map(_estimate_local_level, powers)])
        gains = np.maximum(gains, _MIN_LOCAL_POWER / local_levels)
    gains = np.minimum(gains, _MAX_POWER / powers)
    return gains, powers * gains


def build_input_rows(frames: Floats, amplitudes: Floats) -> Floats:
    """Return one row per frame: the last samples of the previous frame, then the scaled frame."""
    rows = np.empty((*frames.shape[:-1], _CONTEXT_SAMPLES + FRAME_SAMPLES), np.float32)
    np.einsum("...i,...->...i", frames, amplitudes, out=rows[..., _CONTEXT_SAMPLES:])
    rows[..., 0, :_CONTEXT_SAMPLES] = 0
    rows[..., 1:, :_CONTEXT_SAMPLES] = rows[..., :-1, -_CONTEXT_SAMPLES:]
    return rows.reshape(-1, rows.shape[-1])


def _estimate_local_level(powers: Floats) -> Floats:
    """Return a level per frame, so that a quiet speaker is amplified next to a loud one."""
    indices, centers = _get_windows(len(powers))
    levels = np.log(np.sort(powers.take(indices))[:, -1 - _TRANSIENT_FRAMES])
    return np.exp(np.interp(np.arange(len(powers)), centers, levels).astype(np.float32))


@lru_cache(maxsize=512)
def _get_windows(frame_count: int) -> tuple[NDArray[np.int64], NDArray[np.float64]]:
    """Return the frame indices and the centre of each window."""
    last = frame_count - _WINDOW_FRAMES
    starts = np.array([*range(0, last, _WINDOW_SHIFT), last])
    return np.add.outer(starts, np.arange(_WINDOW_FRAMES)), starts + _WINDOW_FRAMES / 2


def find_stationary_signals(frames: Floats, powers: Floats) -> list[bool]:
    """For each signal, whether no 500 Hz band up to 4 kHz is modulated at the syllable rate."""
    frames, powers = frames[:, :-1], powers[:, :-1]  # The last frame may be zero-padded.
    if frames.shape[1] < _MIN_STATIONARY_FRAMES:
        return [False] * len(frames)
    has_constant_power = (powers.max(axis=1) <= _MAX_FRAME_RATIO * powers.min(axis=1)).tolist()
    return [
        is_constant and _is_stationary(frames[i], powers[i])
        for i, is_constant in enumerate(has_constant_power)
    ]


def _is_stationary(frames: Floats, powers: Floats) -> bool:
    if len(frames) > 2 * _EXCERPT_FRAMES:  # Speech in noise is usually evident near its peak.
        start = max(int(powers.argmax()) - _EXCERPT_FRAMES // 2, 0)
        start = min(start, len(frames) - _EXCERPT_FRAMES)
        if not _has_constant_bands(frames[start : start + _EXCERPT_FRAMES]):
            return False
    return _has_constant_bands(frames)


def _has_constant_bands(frames: Floats) -> bool:
    spectra = np.fft.rfft(frames * _HANN_WINDOW)[:, 1 : 1 + _BANDS * _BINS_PER_BAND]
    bins = spectra.real**2 + spectra.imag**2
    # Normalizing each bin by its total whitens the noise, so that a loud hum masks no speech.
    # The floor makes empty bins stationary.
    bins += 1e-6 * bins.max() + 1e-30
    bins /= bins.sum(axis=0)
    cumulative = bins.reshape(-1, _BANDS, _BINS_PER_BAND).sum(axis=2).cumsum(axis=0)
    syllables = cumulative[_SYLLABLE_FRAMES:] - cumulative[:-_SYLLABLE_FRAMES]
    return bool((syllables.max(axis=0) < _MAX_BAND_RATIO * syllables.min(axis=0)).all())
