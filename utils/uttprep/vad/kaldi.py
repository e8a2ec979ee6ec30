"""Kaldi's VAD format: an ark of vectors with a 0 or 1 per frame."""

import math
import os
import re
from collections.abc import Iterable
from typing import BinaryIO

import numpy as np
from numpy.typing import NDArray

from uttprep.errors import DataError

# Seconds. A time that was written with four decimals must not round into the next frame.
_ROUNDING_TOLERANCE = 1.5e-4
# On a short clip, this is several times as fast as the equivalent numpy calls.
_TRUE_RUN = re.compile(b"\x01\x01*")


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


def read_intervals(ark: str, offset: int, rate: int) -> list[tuple[float, float]]:
    """Return the voiced intervals, in seconds, of the vector at `offset`."""
    try:
        voiced = _read_vector(ark, offset)
    except OSError as error:
        raise DataError(
            f"{ark[:300]}:{offset} is not START:END in seconds, and cannot be read as an "
            f"ark offset: {error.strerror}. Relative paths resolve against the working directory"
        ) from None
    if voiced is None or voiced.ndim != 1 or not ((voiced == 0) | (voiced == 1)).all():
        raise DataError(
            f"{ark} has no complete vector of 0s and 1s at byte {offset}. "
            "It is truncated, or does not match this vad.scp: recompute both"
        )
    shift = get_frame_sizes(rate)[1]
    return [
        (first * shift / rate, last * shift / rate) for first, last in find_true_runs(voiced == 1)
    ]


def _read_vector(ark: str, offset: int) -> NDArray[np.float32] | None:
    # kaldiio's general loaders run commands, unpickle, and accept truncated vectors.
    from kaldiio.matio import read_matrix_or_vector

    if os.path.exists(ark) and not os.path.isfile(ark):
        return None
    with open(ark, "rb") as file:
        remaining_bytes = os.fstat(file.fileno()).st_size - offset
        file.seek(offset)
        header = file.read(10)
        if width := {b"\0BFV \4": 4, b"\0BDV \4": 8}.get(header[:6]):
            # This rejects a truncated header too.
            if 10 + width * int.from_bytes(header[6:], "little") > remaining_bytes:
                return None
            file.seek(offset)
            return np.asarray(read_matrix_or_vector(file))
        if not header.lstrip(b" ").startswith(b"["):
            return None
        file.seek(offset)
        fields = file.readline().split()  # written with `ark,t`
        try:
            return np.array(fields[1:-1], np.float32) if fields[-1] == b"]" else None
        except ValueError:
            return None
