"""Kaldi's VAD: its energy rule, and its format, an ark of vectors with a 0 or 1 per frame."""

import math
import os
import re
from collections.abc import Iterable
from contextlib import suppress
from typing import BinaryIO

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from uttprep.audio.samples import BLOCK_SAMPLES, Audio
from uttprep.datadir.scp import ScpEntry
from uttprep.errors import DataError

# Seconds. A time that was written with four decimals must not round into the next frame.
_ROUNDING_TOLERANCE = 1.5e-4
# On a short clip, this is several times as fast as the equivalent numpy calls.
_TRUE_RUN = re.compile(b"\x01\x01*")
_ENERGY_MEAN_SCALE = 0.5
_INT16_POWER = 32768.0**2


def get_frame_sizes(rate: int) -> tuple[int, int]:
    """Return the 25 ms frame length and 10 ms frame shift in samples, truncated as in Kaldi."""
    return max(int(rate * 0.001 * 25), 1), max(int(rate * 0.001 * 10), 1)


def count_frames(samples: int, rate: int) -> int:
    """Return the frame count of Kaldi's default features (`--snip-edges=true`)."""
    length, shift = get_frame_sizes(rate)
    return max((samples - length) // shift + 1, 0)


def find_true_runs(mask: NDArray[np.bool_]) -> list[tuple[int, int]]:
    """Return the half-open index range of each run of True."""
    return [run.span() for run in _TRUE_RUN.finditer(mask.tobytes())]


def find_voiced_spans(
    audio: Audio, start: int, stop: int, threshold: float
) -> list[tuple[int, int]]:
    """In samples from `start`, as `compute-mfcc-feats | compute-vad` finds them on any channel."""
    length, shift = get_frame_sizes(audio.rate)
    step, energies = max(1, BLOCK_SAMPLES // audio.channels // shift) * shift, []
    for first in range(start, stop - length + 1, step):
        samples = audio.read(first, min(first + step - shift + length, stop))
        windows = sliding_window_view(np.ascontiguousarray(samples.T), length, axis=1)[:, ::shift]
        squares = np.einsum("cfs,cfs->cf", windows, windows)
        centered_energy = np.maximum(squares - np.einsum("cfs->cf", windows) ** 2 / length, 0)
        # Kaldi adds random dither of variance 1. Adding its expected energy is deterministic.
        energies.append(np.log(centered_energy * _INT16_POWER + length))
    if not energies:
        return []
    energy = np.hstack(energies)
    means = energy.mean(axis=1, keepdims=True, dtype=np.float64)
    runs = find_true_runs((energy > threshold + _ENERGY_MEAN_SCALE * means).any(axis=0))
    return [(first * shift, last * shift) for first, last in runs]


def intervals_to_frames(
    intervals: Iterable[tuple[float, float]], samples: int, rate: int
) -> NDArray[np.float32]:
    """Return 1 for each frame whose first 10 ms overlap an interval."""
    step = get_frame_sizes(rate)[1] / rate
    voiced = np.zeros(count_frames(samples, rate), np.float32)
    for start, end in intervals:
        first = int((start + _ROUNDING_TOLERANCE) / step)
        voiced[first : math.ceil((end - _ROUNDING_TOLERANCE) / step)] = 1
    return voiced


def append_vector(ark: BinaryIO, key: str, voiced: NDArray[np.float32]) -> int:
    """Write `voiced` to `ark` and return its byte offset for vad.scp."""
    from kaldiio.matio import write_array

    ark.write(f"{key} ".encode())
    offset = ark.tell()
    write_array(ark, voiced)
    return offset


def read_intervals(pointer: ScpEntry, rate: int) -> list[tuple[float, float]]:
    """Return the voiced intervals, in seconds, of a vector in an ark."""
    ark, _, offset, matrix_range = pointer
    if matrix_range is not None:
        raise DataError(f"range [{matrix_range}] is not supported. Copy the vector to an ark")
    try:
        voiced = _read_vector(ark, offset or 0)
    except OSError as error:
        raise DataError(
            f"{ark[:300]}:{offset} is not START:END in seconds, and cannot be read as an "
            f"ark offset: {error.strerror}. Relative paths resolve against the working directory"
        ) from None
    if voiced is None or not ((voiced == 0) | (voiced == 1)).all():
        raise DataError(
            f"{ark} has no complete vector of 0s and 1s at byte {offset}. "
            "It is truncated, or does not match this vad.scp: recompute both"
        )
    shift, runs = get_frame_sizes(rate)[1], find_true_runs(voiced == 1)
    return [(first * shift / rate, last * shift / rate) for first, last in runs]


def _read_vector(ark: str, offset: int) -> NDArray[np.floating] | None:
    """kaldiio's loaders run commands, unpickle, and accept truncated vectors."""
    if os.path.exists(ark) and not os.path.isfile(ark):
        return None
    with suppress(ValueError), open(ark, "rb") as file:
        end = os.fstat(file.fileno()).st_size
        file.seek(min(offset, end))
        header = file.read(10)
        if width := {b"\0BFV \4": 4, b"\0BDV \4": 8}.get(header[:6]):
            size = width * int.from_bytes(header[6:], "little")
            if offset + 10 + size <= end:  # This rejects a truncated header too.
                return np.frombuffer(file.read(size), f"<f{width}")
        elif header.lstrip(b" ").startswith(b"["):  # Written with `ark,t`.
            file.seek(offset)
            if (fields := file.readline().split())[-1] == b"]":
                return np.array(fields[1:-1], float)
    return None
