"""Cut untranscribed audio at its pauses, from speech intervals and short-term energy."""

from collections.abc import Sequence
from itertools import pairwise

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from uttprep.audio.samples import Audio
from uttprep.segmentation.cuts import PADDING, Cut, SegmentLimits, create_pause_cut, select_cuts
from uttprep.vad.scp import Interval

_FRAME_RATE = 100
_BLOCK_FRAMES = 3000
_CANDIDATE_SPACING_FRAMES = 40
# A stop closure inside a word is quiet for about 0.1 s, so longer windows decide.
_WINDOW_FRAMES = 7, 17, 31
_LEVEL_RANGE_DB = 40


def cut_at_pauses(
    audio: Audio, first: int, stop: int, speech: Sequence[Interval], limits: SegmentLimits
) -> list[Interval]:
    """Segments, in seconds from frame `first`, that cover all of the sorted `speech` intervals."""
    duration = (stop - first) / audio.rate
    speech = [(start, min(end, duration)) for start, end in speech if start < duration]
    speech = speech or [(0, duration)]
    hop = round(audio.rate / _FRAME_RATE)
    block_starts = range(first, stop, hop * _BLOCK_FRAMES)
    costs = np.concatenate([_compute_cut_costs(audio, stop, start, hop) for start in block_starts])
    frame_rate = audio.rate / hop
    candidates = [Cut(0, max(0, speech[0][0] - PADDING))]
    for (start, end), (next_start, _) in pairwise([*speech, (duration, duration)]):
        last_frame = int(end * frame_rate) - 1
        for left in range(int(start * frame_rate) + 1, last_frame, _CANDIDATE_SPACING_FRAMES):
            window = costs[left : min(left + _CANDIDATE_SPACING_FRAMES, last_frame)]
            time = (left + int(window.argmin()) + 0.5) / frame_rate
            candidates.append(Cut(time, time, float(window.min())))
        cost = 0.5 - min(PADDING, (next_start - end) / 2)
        candidates.append(create_pause_cut(end, next_start, cost))
    candidates[-1] = Cut(min(duration, speech[-1][1] + PADDING), duration)
    selected = [candidates[index] for index in select_cuts(candidates, limits)]
    return [(left.start, right.end) for left, right in pairwise(selected)]


def _compute_cut_costs(audio: Audio, stop: int, start: int, hop: int) -> NDArray[np.float64]:
    """The cost of a cut at each frame of one block: about 1 in silence, and 100 in speech."""
    # Reading is sequential, which compressed audio needs, so block edges are padded instead.
    block = audio.select_channel("mix").read(start, min(stop, start + hop * _BLOCK_FRAMES))
    samples = block[:, 0].astype(np.float64)
    # Differencing removes hum and rumble, and keeps weak fricatives above the noise.
    samples[1:] -= 0.95 * samples[:-1]
    frames = np.pad(samples, (0, -len(samples) % hop)).reshape(-1, hop)
    power = np.square(frames).mean(axis=1) + 1e-14
    low, high = np.percentile(10 * np.log10(power), [3, 90])
    low = max(low, high - _LEVEL_RANGE_DB)
    loudness = np.zeros(len(power))
    for size in _WINDOW_FRAMES:
        padded = np.pad(power, size // 2, constant_values=power.max())
        levels = 10 * np.log10(sliding_window_view(padded, size).mean(axis=1))
        loudness += ((levels - low) / max(high - low, 3)).clip(0, 1.2) / len(_WINDOW_FRAMES)
    return 0.6 + 100 * loudness**3
