"""The detector cuts only what there is evidence to cut."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from benchmarks import word_loss
from benchmarks.word_loss import compute_overlap
from uttprep import detect_speech
from uttprep.vad.detect import find_intervals
from uttprep.vad.inference import SpeechScores
from uttprep.vad.settings import DEFAULTS
from vad.signals import RATE, load_phrase, make_signal


def add_noise_burst(samples, start, end, decibels):
    """White noise at `decibels` relative to the phrase."""
    rms = load_phrase().std() * 10 ** (decibels / 20)
    burst = samples[round(start * RATE) : round(end * RATE)]
    burst += np.random.default_rng(1).normal(0, rms, len(burst))
    return samples


@pytest.mark.parametrize("max_extension", [0, 0.5, 2])
def test_loud_audio_is_kept_up_to_max_extension(max_extension):
    samples = add_noise_burst(make_signal(1, seconds=7), 2, 7, decibels=0)
    [(start, end)] = detect_speech(samples, RATE, max_extension=max_extension)
    assert start > 0.6
    assert end - max_extension == pytest.approx(2.2, abs=0.2)


def test_long_noise_between_phrases_is_cut():
    samples = add_noise_burst(make_signal(1, 17, seconds=19), 2, 17, decibels=0)
    assert compute_overlap(detect_speech(samples, RATE), 2, 17) < 0.25 * 15


def test_sustained_filler_is_kept():
    samples, times = make_signal(1, 6, seconds=8), np.arange(RATE * 4 // 5) / RATE
    hum = sum(np.sin(2 * np.pi * 120 * harmonic * times) for harmonic in (1, 2, 3))
    samples[int(3.6 * RATE) :][: len(hum)] += hum * load_phrase().std() / 4
    assert compute_overlap(detect_speech(samples, RATE), 3.6, 4.4) == pytest.approx(0.8)


@pytest.mark.parametrize("decibels", [0, -10, -20])
def test_whisper_after_normal_speech_is_kept(decibels):
    samples = make_signal(1, seconds=6)
    whisper = word_loss.make_whisper(load_phrase(), np.random.default_rng(0))
    samples[3 * RATE : 4 * RATE] += whisper * 10 ** (decibels / 20)
    assert compute_overlap(detect_speech(samples, RATE), 3, 4) > 0.9


@pytest.mark.parametrize(
    ("start", "end", "decibels"), [(7, 8, 0), (7, 8, -30), (7, 7.01, 0), (2, 13, -15), (3, 12, 10)]
)
def test_audible_event_is_kept_on_request(start, end, decibels):
    samples = add_noise_burst(make_signal(1, 13, seconds=18), start, end, decibels)
    assert compute_overlap(detect_speech(samples, RATE), start, end) < (end - start) * 0.6
    intervals = detect_speech(samples, RATE, keep_events=True)
    assert compute_overlap(intervals, start, end) == pytest.approx(end - start)
    assert intervals[-1][1] < 14.5


def test_long_quiet_event_is_not_taken_for_the_noise_floor():
    samples = add_noise_burst(make_signal(2, 63, seconds=66), 3, 63, decibels=-30)
    [(start, end)] = detect_speech(samples, RATE, keep_events=True)
    assert 1.6 < start < 2 and 64 < end < 64.4


@given(
    st.lists(st.tuples(st.floats(0, 1), st.floats(-200, 60), st.integers(1, 300)), min_size=1),
    st.sampled_from([0.01, 2, 1e308]),
    st.booleans(),
)
def test_extension_only_adds_to_network_decision(runs, max_extension, keep_events):
    probabilities, levels, lengths = zip(*runs, strict=True)
    values = (np.repeat(np.float32(each), lengths) for each in (probabilities, levels))
    scores, duration = SpeechScores(*values, False), sum(lengths) * 0.032
    network = find_intervals(scores, duration, DEFAULTS._replace(max_extension=0), False)
    settings = DEFAULTS._replace(max_extension=max_extension)
    extended = find_intervals(scores, duration, settings, keep_events)
    edges = [time for interval in extended for time in interval]
    assert edges == sorted(set(edges)) and all(0 <= time <= duration for time in edges)
    assert bool(extended) == bool(network)
    for start, end in network:
        assert any(first <= start and end <= last for first, last in extended)


@pytest.fixture(scope="module")
def librispeech(test_data):
    paths = (test_data / "speech/librispeech").rglob("*.flac")
    return word_loss.read_corpus(paths, test_data / "speech/librispeech_words.ctm")


@pytest.fixture(scope="module")
def noises(test_data):
    return [word_loss.read_signal(path) for path in sorted((test_data / "noise").glob("*.flac"))]


@pytest.mark.parametrize("condition", word_loss.CONDITIONS)
def test_word_loss_on_librispeech(librispeech, noises, condition):
    degradation, limit = word_loss.CONDITIONS[condition]
    utterances = word_loss.degrade_corpus(librispeech, noises, **degradation)
    losses = [word_loss.loses_word(detect_speech(x, RATE), words) for x, words in utterances]
    assert np.mean(losses) <= limit


def test_recorded_noise_between_utterances_is_cut(librispeech, noises):
    gaps = word_loss.make_noise_gaps(librispeech, noises)
    assert np.mean([compute_overlap(detect_speech(x, RATE), *gap) for x, gap in gaps]) <= 0.35 * 15
