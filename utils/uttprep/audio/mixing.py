"""The mono mix: the mean of the channels, with any of opposite polarity inverted first.

Polarity is decided for each window of a fixed grid. So it follows a recording that was joined from
several sources, and needs no separate pass over the file.
"""

import numpy as np
from numpy.typing import NDArray

type _Floats = NDArray[np.float32]

WINDOW_SECONDS = 0.5
CONTEXT_WINDOWS = 2
"""The windows on each side on which the mix of a window depends."""
# At this correlation, the difference of two channels has twice the energy of their sum.
_MIN_CORRELATION = 1 / 3
_CROSSFADE_RATIO = 0.01  # Of a window.


def mix_channels(frames: _Floats, window_length: int) -> _Floats:
    """Mix frames x channels, which must start at a multiple of `window_length`."""
    mix = frames[:, 0].copy()
    with np.errstate(all="ignore"):  # `Audio.read` rejects samples that are not finite.
        for index in range(1, frames.shape[1]):
            channel = frames[:, index].copy()
            if (is_inverted := _find_inverted_windows(mix, channel, window_length)).any():
                channel *= _interpolate_signs(is_inverted, window_length)[: len(channel)]
            mix += channel
        mix /= frames.shape[1]
    return mix


def _find_inverted_windows(first: _Floats, second: _Floats, length: int) -> NDArray[np.bool]:
    """A window in which the two are uncorrelated, such as a pause, follows its neighbours."""
    whole = len(first) // length * length
    parts = [(first[:whole].reshape(-1, length), second[:whole].reshape(-1, length))]
    if whole < len(first):
        parts.append((first[None, whole:], second[None, whole:]))
    covariance = np.concatenate([2 * _sum_products(a, b) for a, b in parts])
    energy = np.concatenate([_sum_products(a, a) + _sum_products(b, b) for a, b in parts])
    is_correlated = np.abs(covariance) > _MIN_CORRELATION * energy
    is_context_inverted = np.convolve(covariance + _MIN_CORRELATION * energy, [1, 1, 1])[1:-1] < 0
    return np.where(is_correlated, covariance < 0, is_context_inverted)


def _sum_products(first: _Floats, second: _Floats) -> _Floats:
    """For each row, with the means removed, since a DC offset has no polarity of its own."""
    mean_product = np.einsum("ij->i", first) * np.einsum("ij->i", second) / first.shape[1]
    sums: _Floats = np.einsum("ij,ij->i", first, second) - mean_product
    return sums


def _interpolate_signs(is_inverted: NDArray[np.bool], length: int) -> _Floats:
    """A gain for each frame, with a short crossfade where the sign changes, to avoid a click."""
    signs = np.where(is_inverted, -1, 1).astype(np.float32)
    gains = np.repeat(signs[:, None], length, axis=1)
    ramp = np.linspace(-1, 1, round(_CROSSFADE_RATIO * length))
    gains[1:][signs[1:] != signs[:-1], : len(ramp)] *= ramp
    return gains.ravel()
