"""Speech for tests, from the demo corpus."""

from functools import cache

import numpy as np
import soundfile
import soxr

from helpers import ROOT

RATE = 16_000


@cache
def load_sentences():
    paths = sorted((ROOT / "local/demo_corpus").glob("*.flac"))
    clips = (soundfile.read(path, dtype="float32") for path in paths)
    return [soxr.resample(samples, rate, RATE) for samples, rate in clips]


@cache
def load_phrase():
    """One second with no pause in it."""
    samples = load_sentences()[-1]
    energy = np.cumsum(np.minimum(np.abs(samples), 0.02))
    first = (energy[RATE:] - energy[:-RATE]).argmax()
    return samples[first : first + RATE]


def make_signal(*starts, seconds):
    """Low-level white noise, with the phrase added at each time in `starts`."""
    samples = np.random.default_rng(0).normal(0, 1e-4, round(seconds * RATE)).astype(np.float32)
    for start in starts:
        samples[round(start * RATE) :][:RATE] += load_phrase()
    return samples


def assert_intervals_match(actual, starts):
    """Each phrase lies within its interval, which is at most 0.4 s wider on each side."""
    assert len(actual) == len(starts), actual
    for (first, last), start in zip(actual, starts, strict=True):
        assert start - 0.4 <= first <= start and start + 1 <= last <= start + 1.4, actual
