import numpy as np
import pytest
import soxr

from uttprep.vad.frontend import resample_for_network


def make_tones(frequencies, rate, length):
    return np.sin(2 * np.pi * np.outer(np.arange(length) / rate, frequencies)).astype(np.float32)


@pytest.mark.parametrize("rate", [32000, 48000, 96000])
def test_decimation_matches_soxr_in_passband(rate):
    tones = make_tones([100, 1000, 6000], rate, rate // 10 + 7)
    actual, expected = resample_for_network(tones, rate), soxr.resample(tones, rate, 16000)
    np.testing.assert_allclose(actual[100:1500], expected[100:1500], atol=0.005)


def test_decimation_attenuates_aliases():
    tones = make_tones([10_000, 15_000, 23_000], 48000, 4800)
    assert np.abs(resample_for_network(tones, 48000)[20:-20]).max() < 0.003


def test_output_length_is_rounded_down():
    for length in range(1, 150):
        assert resample_for_network(np.ones((length, 2), "f4"), 48000).shape == (length // 3, 2)
