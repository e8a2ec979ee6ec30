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

# For matching transcripts, the 98th percentile is about this many times as far above the upper
# quartile as that is above the median. Wrong transcripts barely move those two.
_TAIL_FACTOR = 4.0
_THRESHOLD_RANGE = 0.7, 1.5
_SMALL_CORPUS_THRESHOLD = 1.5


def compute_confidence(mismatch: float) -> float:
    return 1 / (1 + mismatch * mismatch)


def compute_mismatch(confidence: float) -> float:
    """The inverse of `compute_confidence`."""
    return math.sqrt(1 / min(max(confidence, compute_confidence(MAX_MISMATCH)), 1) - 1)


def compute_flag_threshold(scores: Collection[float]) -> float:
    """The score that an estimated 2% of the corpus's matching transcripts exceed.

    It is kept near 1, so that a corpus of wrong transcripts is still flagged.
    """
    if len(scores) < MIN_DISTRIBUTION_SIZE:
        return _SMALL_CORPUS_THRESHOLD
    _, median, upper = quantiles(scores, n=4, method="inclusive")
    estimate = upper + _TAIL_FACTOR * (upper - median)
    return min(max(estimate, _THRESHOLD_RANGE[0]), _THRESHOLD_RANGE[1])
