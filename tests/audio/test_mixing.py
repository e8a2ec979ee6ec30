import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from sounds import encode_audio, make_noise, save_file
from uttprep.audio.reader import open_audio

RATE = 8000
SIGNAL, OTHER = make_noise(6 * RATE, 2).T / 65536
TIMES = np.arange(6 * RATE) / RATE


def read_mix(directory, *channels, start=0, stop=6 * RATE):
    path = save_file(directory, encode_audio(np.stack(channels, 1), RATE, subtype="FLOAT"))
    with open_audio(str(path)) as audio:
        return audio.select_channel("mix").read(start, stop)[:, 0]


@pytest.mark.parametrize(
    ("channels", "expected"),
    [
        ((SIGNAL, SIGNAL), SIGNAL),
        ((SIGNAL, -SIGNAL), SIGNAL),
        ((SIGNAL, -SIGNAL / 2), 0.75 * SIGNAL),
        ((SIGNAL, OTHER), (SIGNAL + OTHER) / 2),
        ((0 * SIGNAL, SIGNAL), SIGNAL / 2),
        ((SIGNAL + 0.4, 0.4 - SIGNAL), SIGNAL),
        ((SIGNAL + OTHER / 3, OTHER / 3 - SIGNAL), SIGNAL),
        ((SIGNAL, -SIGNAL, -SIGNAL, SIGNAL), SIGNAL),
        ((OTHER, SIGNAL, -SIGNAL), (OTHER + 2 * SIGNAL) / 3),
        ((SIGNAL * (TIMES >= 2), -SIGNAL * (TIMES >= 2)), SIGNAL * (TIMES >= 2)),
    ],
)
def test_mix_is_the_mean_with_opposite_channels_inverted(tmp_path, channels, expected):
    np.testing.assert_allclose(read_mix(tmp_path, *channels), expected, atol=1e-6)


def test_mix_follows_a_change_of_polarity(tmp_path):
    signal = SIGNAL * (abs(TIMES - 3.1) > 0.2)
    mix = read_mix(tmp_path, signal, np.where(TIMES < 3.1, signal, -signal))
    np.testing.assert_allclose(mix, signal, atol=1e-6)


@settings(max_examples=30)
@given(
    gains=st.lists(st.sampled_from([-1, -0.1, 0, 1]), min_size=15, max_size=15),
    bounds=st.tuples(st.integers(0, 6 * RATE), st.integers(0, 6 * RATE)).map(sorted),
)
def test_mix_does_not_depend_on_the_range_read(tmp_path_factory, gains, bounds):
    directory, (start, stop) = tmp_path_factory.mktemp("mix"), bounds
    channels = SIGNAL, SIGNAL * np.repeat(gains, len(SIGNAL) // len(gains))
    part = read_mix(directory, *channels, start=start, stop=stop)
    np.testing.assert_array_equal(part, read_mix(directory, *channels)[start:stop])
