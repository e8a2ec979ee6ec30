"""The relation between mismatch scores, word confidences and the transcript_mismatch flag."""

import math
from collections.abc import Collection
from statistics import quantiles

MISMATCH_FLAG = "transcript_mismatch"
DOUBTFUL_CONFIDENCE = 0.5
"""The confidence of a word whose mismatch score is 1."""
MAX_STRICT_SECONDS = 30.0
"""Up to this duration all words are forced onto the audio. Above it, some may be left out."""
MAX_MISMATCH = 100.0
MIN_DISTRIBUTION_SIZE = 20

_SPREAD_FACTOR = 10.0
_THRESHOLD_RANGE = 0.6, 2.0


def compute_confidence(mismatch: float) -> float:
    return 1 / (1 + mismatch * mismatch)


def compute_mismatch(confidence: float) -> float:
    """The inverse of `compute_confidence`."""
    return math.sqrt(1 / min(max(confidence, compute_confidence(MAX_MISMATCH)), 1) - 1)


def compute_outlier_limit(scores: Collection[float], factor: float = _SPREAD_FACTOR) -> float:
    """A limit far above the bulk of `scores`, from quantiles that wrong transcripts do not move."""
    lower, _, upper = quantiles(scores, n=4, method="inclusive")
    return upper + factor * (upper - lower)


def compute_flag_threshold(scores: Collection[float]) -> float:
    """The outlier limit, kept near 1 so that a corpus of wrong transcripts is still flagged."""
    if len(scores) < MIN_DISTRIBUTION_SIZE:
        return 1.0
    return min(max(compute_outlier_limit(scores), _THRESHOLD_RANGE[0]), _THRESHOLD_RANGE[1])
