"""Extends the network's speech over audio that there is no evidence to cut.

In noise, reverberation and whispers the network misses whole words, so a low probability alone
does not justify a cut. A frame is cut if it is also much quieter than the speech, or far from it.
"""

import numpy as np
from numpy.typing import NDArray

from uttprep.vad.inference import SpeechScores, compute_moving_sum, get_percentile
from uttprep.vad.kaldi import find_true_runs
from uttprep.vad.silero import FRAME_SAMPLES, RATE, Floats, Span

type Mask = NDArray[np.bool_]

_FRAMES_PER_SECOND = RATE / FRAME_SAMPLES
# Reference levels are estimated for each 10 s, from that and the neighbouring windows.
_WINDOW_FRAMES = 320
# Decibels below the mean level of speech frames, which is 2 to 8 dB under their mean power.
_LOUD_DECIBELS = 13.5
_FAINT_DECIBELS = 30
# Faint sound, such as a whisper, must be above the noise floor and have some speech probability.
_FAINT_DECIBELS_ABOVE_FLOOR = 6
_FAINT_THRESHOLD_RATIO = 1 / 6
_FAINT_FRAMES, _FAINT_RADIUS = 3, 8
# Certain speech has 0.5 s of this probability within 2 s. False positives in noise rarely do.
_CERTAIN_PROBABILITY = 0.9
_CERTAIN_FRAMES, _CERTAIN_RADIUS = 16, 30
# 7 s with no certain speech and a low mean probability are evidence of music or noise. There, the
# extension is shorter, and much shorter from the network's isolated detections.
_BACKGROUND_FRAMES = 220
_BACKGROUND_PROBABILITY = 0.2
_BACKGROUND_RATIO, _ISOLATED_RATIO = 0.625, 0.1
# With no certain speech and less contrast than this, the signal-to-noise ratio is too low to cut.
_MIN_CONTRAST_DECIBELS = 5
# An audible event is above the noise floor, or so loud that it may be the floor.
_EVENT_DECIBELS_ABOVE_FLOOR = 6
_LOUD_EVENT_DECIBELS, _FAINT_EVENT_DECIBELS = 20, 40


def extend_speech(
    scores: SpeechScores, spans: list[Span], threshold: float, max_extension: float
) -> list[Span]:
    """Add the loud or speech-like frames within `max_extension` seconds of `spans`."""
    probabilities, levels, _ = scores
    speech = _make_mask(spans, len(levels))
    radius = int(min(max_extension * _FRAMES_PER_SECOND, len(levels)))
    is_certain = speech & (
        compute_moving_sum(probabilities > _CERTAIN_PROBABILITY, _CERTAIN_RADIUS) >= _CERTAIN_FRAMES
    )
    speech_level, floor = _estimate_levels(levels, speech, floor_percentile=10)
    is_audible = levels > np.maximum(
        floor + _FAINT_DECIBELS_ABOVE_FLOOR, speech_level - _FAINT_DECIBELS
    )
    is_possible = is_audible & (probabilities > threshold * _FAINT_THRESHOLD_RATIO)
    kept = is_audible & (compute_moving_sum(is_possible, _FAINT_RADIUS) >= _FAINT_FRAMES)
    kept |= levels > speech_level - _LOUD_DECIBELS
    if is_certain.any() or (
        levels[speech].mean() > get_percentile(np.sort(levels), 30) + _MIN_CONTRAST_DECIBELS
    ):
        kept &= _find_nearby_frames(probabilities, speech, is_certain, radius)
    return find_true_runs(kept | speech)


def find_audible_events(levels: Floats, spans: list[Span]) -> list[Span]:
    """Return the frames that contain any audible sound, however far from the speech in `spans`."""
    speech = _make_mask(spans, len(levels))
    speech_level, floor = _estimate_levels(levels, speech, floor_percentile=2)
    # The lowest floor applies everywhere, because a long event is its own local floor.
    bounds = speech_level - _FAINT_EVENT_DECIBELS, speech_level - _LOUD_EVENT_DECIBELS
    return find_true_runs(levels > np.clip(floor.min() + _EVENT_DECIBELS_ABOVE_FLOOR, *bounds))


def _find_nearby_frames(probabilities: Floats, speech: Mask, is_certain: Mask, radius: int) -> Mask:
    is_nearby = compute_moving_sum(speech, radius) > 0
    background = [
        (start, stop)
        for start, stop in find_true_runs(~is_certain)
        if stop - start > _BACKGROUND_FRAMES
        and probabilities[start:stop].mean() < _BACKGROUND_PROBABILITY
    ]
    if background:
        is_nearby &= (
            ~_make_mask(background, len(speech))
            | (compute_moving_sum(is_certain, int(radius * _BACKGROUND_RATIO)) > 0)
            | (compute_moving_sum(speech, int(radius * _ISOLATED_RATIO)) > 0)
        )
    return is_nearby


def _estimate_levels(levels: Floats, speech: Mask, floor_percentile: int) -> tuple[Floats, Floats]:
    """Return the local speech level and noise floor of each frame. `speech` is not all False."""
    speech_level, floor = np.empty_like(levels), np.empty_like(levels)
    global_level = np.add.reduce(levels[speech]) / np.count_nonzero(speech)
    for start in range(0, len(levels), _WINDOW_FRAMES):
        window = slice(start, start + _WINDOW_FRAMES)
        context = slice(max(start - _WINDOW_FRAMES, 0), start + 2 * _WINDOW_FRAMES)
        local = levels[context][speech[context]]
        speech_level[window] = np.add.reduce(local) / len(local) if len(local) else global_level
        floor[window] = get_percentile(np.sort(levels[context]), floor_percentile)
    return speech_level, floor


def _make_mask(spans: list[Span], frame_count: int) -> Mask:
    mask = np.zeros(frame_count, bool)
    for start, stop in spans:
        mask[start:stop] = True
    return mask
