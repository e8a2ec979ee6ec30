"""The loops that numba compiles."""

import numpy as np
from numpy.typing import NDArray

from uttprep.alignment.arrays import Floats, Integers
from uttprep.alignment.compilation import compile_kernel

IMPOSSIBLE = np.float32(-1e30)
# Bits 0 and 1 of a backpointer are the number of states advanced, or _FROM_FILLER. At a word
# boundary, the next two bits describe that boundary's filler state.
_FROM_FILLER = 3
_FILLER_ENTERED = 4
_FILLER_SKIPPED_WORD = 8


@compile_kernel
def advance_viterbi(
    scores: Floats,
    columns: NDArray[np.uint32],
    skip_scores: Floats,
    boundaries: Integers,
    lower: Integers,
    upper: Integers,
    filler_penalty: float,
    totals: Floats,
    filler_totals: Floats,
) -> NDArray[np.uint8]:
    """Update `totals` and `filler_totals` over the frames of `scores`; return the backpointers.

    Frame t visits states `lower[t]` to `upper[t]`, and neither bound may decrease.
    `totals[s + 2]` belongs to state s. The last column of `scores` is the filler's.
    """
    backpointers = np.empty((upper - lower).sum(), np.uint8)
    updated = np.empty((upper - lower).max(), np.float32)
    offset = first_boundary = cleared = 0
    for frame in range(len(scores)):
        row, start, stop = scores[frame], lower[frame], upper[frame]
        width = stop - start
        # Slices indexed from 0 have no negative-index check, which lets LLVM vectorise the loop.
        two_back, one_back, same = totals[start:], totals[start + 1 :], totals[start + 2 :]
        skips, band_columns = skip_scores[start:], columns[start:]
        pointers = backpointers[offset:]
        for index in range(width):
            stay, step, skip = same[index], one_back[index], two_back[index] + skips[index]
            best = max(stay, step)
            pointers[index] = 2 if skip > best else 1 if step > stay else 0
            updated[index] = max(best, skip)
        if filler_penalty < np.inf:
            while first_boundary < len(boundaries) and boundaries[first_boundary] < start:
                first_boundary += 1
            preceding = IMPOSSIBLE
            for boundary in range(first_boundary, len(boundaries)):
                index = boundaries[boundary] - start
                if index >= width:
                    break
                total, code = filler_totals[boundary], 0
                if total > updated[index]:
                    updated[index], pointers[index] = total, _FROM_FILLER
                entered = np.float32(same[index] - filler_penalty)
                if entered > total:
                    total, code = entered, _FILLER_ENTERED
                if preceding > total:
                    total, code = preceding, _FILLER_SKIPPED_WORD
                preceding = total
                filler_totals[boundary] = total + row[-1]
                pointers[index] |= code
        for index in range(width):
            same[index] = updated[index] + row[band_columns[index]]
        while cleared < start + 2:
            totals[cleared] = IMPOSSIBLE
            cleared += 1
        offset += width
    return backpointers


@compile_kernel
def trace_viterbi(
    backpointers: NDArray[np.uint8],
    boundaries: Integers,
    lower: Integers,
    upper: Integers,
    state: int,
    path: Integers,
) -> int:
    """Fill `path` backwards from `state`, and return the state that precedes its first frame.

    The filler state at word boundary b is numbered `~b`.
    """
    offset = len(backpointers)
    for frame in range(len(path) - 1, -1, -1):
        offset -= upper[frame] - lower[frame]
        origin = offset - lower[frame]
        path[frame] = state
        if state < 0:
            while backpointers[origin + boundaries[~state]] & _FILLER_SKIPPED_WORD:
                state += 1
            if backpointers[origin + boundaries[~state]] & _FILLER_ENTERED:
                state = int(boundaries[~state])
        elif backpointers[origin + state] & 3 != _FROM_FILLER:
            state -= backpointers[origin + state] & 3
        else:
            state = ~int(np.searchsorted(boundaries, state))
    return state


@compile_kernel
def compute_boundary_totals(
    scores: Floats, columns: NDArray[np.uint32], skip_scores: Floats, boundaries: Integers
) -> Floats:
    """Element [t, b] is the best score of the first b words over the first t frames."""
    result = np.full((len(scores) + 1, len(boundaries)), IMPOSSIBLE)
    totals, updated = np.full(len(columns) + 2, IMPOSSIBLE), np.empty(len(columns), np.float32)
    result[0, 0] = totals[2] = 0
    one_back, same = totals[1:], totals[2:]
    for frame in range(len(scores)):
        row = scores[frame]
        for state in range(len(columns)):
            updated[state] = max(same[state], one_back[state], totals[state] + skip_scores[state])
        for state in range(len(columns)):
            same[state] = updated[state] + row[columns[state]]
        for index, state in enumerate(boundaries):
            result[frame + 1, index] = max(same[state], one_back[state])
    return result


@compile_kernel
def decode_unit_loop(scores: Floats, transitions: Floats) -> Integers:
    """The best column for each frame when any unit may follow any other.

    Unit u has columns 2u and 2u + 1. `transitions[a, b]` scores unit b after unit a.
    """
    unit_count = len(transitions)
    backpointers = np.empty((len(scores), 2 * unit_count), np.int16)
    totals = np.zeros(2 * unit_count, np.float32)
    entries, sources = np.empty(unit_count, np.float32), np.empty(unit_count, np.int32)
    for frame in range(len(scores)):
        for unit in range(unit_count):
            entries[unit], sources[unit] = totals[2 * unit], 2 * unit
        for source in range(unit_count):
            total, row = totals[2 * source + 1], transitions[source]
            for unit in range(unit_count):
                candidate = total + row[unit]
                is_better = candidate > entries[unit]
                sources[unit] = 2 * source + 1 if is_better else sources[unit]
                entries[unit] = candidate if is_better else entries[unit]
        for unit in range(unit_count):
            first, second = 2 * unit, 2 * unit + 1
            backpointers[frame, first] = sources[unit]
            backpointers[frame, second] = first if totals[first] > totals[second] else second
            totals[second] = max(totals[first], totals[second]) + scores[frame, second]
            totals[first] = entries[unit] + scores[frame, first]
    path, column = np.empty(len(scores), np.int64), totals.argmax()
    for frame in range(len(scores) - 1, -1, -1):
        path[frame] = column
        column = backpointers[frame, column]
    return path


@compile_kernel
def score_maximal_subarrays(values: Floats) -> Floats:
    """For each index, the sum of the maximal positive subarray that contains it, or 0."""
    sums = np.zeros(len(values), np.float32)
    start = 0
    while start < len(values):
        total, peak, stop = 0.0, 0.0, start + 1
        for index in range(start, len(values)):
            total += values[index]
            if total <= 0:
                break
            if total > peak:
                peak, stop = total, index + 1
        for index in range(start, stop):
            sums[index] = peak
        start = stop
    return sums
