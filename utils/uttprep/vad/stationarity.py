"""Detects stationary noise, which the network can misclassify as speech."""

import numpy as np

from uttprep.vad.silero import FRAME_SAMPLES, Floats

# A word may be one sustained vowel, so signals under about 0.4 s are never stationary.
_MIN_FRAMES = 12
_SYLLABLE_FRAMES = 6
_EXCERPT_FRAMES = 32
# Ratios of power: 15 dB between frames, and 5.5 dB between syllables in one band.
_MAX_FRAME_RATIO = 32
_MAX_BAND_RATIO = 3.5
_BANDS, _BINS_PER_BAND = 8, 16
_WINDOW = np.hanning(FRAME_SAMPLES)


def find_stationary_signals(frames: Floats, powers: Floats) -> list[bool]:
    """For each signal, whether no 500 Hz band up to 4 kHz is modulated at the syllable rate."""
    frames, powers = frames[:, :-1], powers[:, :-1]  # The last frame may be zero-padded.
    if frames.shape[1] < _MIN_FRAMES:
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
    spectra = np.fft.rfft(frames * _WINDOW)[:, 1 : 1 + _BANDS * _BINS_PER_BAND]
    bins = spectra.real**2 + spectra.imag**2
    # Normalizing each bin by its total whitens the noise, so that a loud hum masks no speech.
    # The floor makes empty bins stationary.
    bins += 1e-6 * bins.max() + 1e-30
    bins /= bins.sum(axis=0)
    cumulative = bins.reshape(-1, _BANDS, _BINS_PER_BAND).sum(axis=2).cumsum(axis=0)
    syllables = cumulative[_SYLLABLE_FRAMES:] - cumulative[:-_SYLLABLE_FRAMES]
    return bool((syllables.max(axis=0) < _MAX_BAND_RATIO * syllables.min(axis=0)).all())
