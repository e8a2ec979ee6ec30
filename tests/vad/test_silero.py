"""The optimized graphs against the upstream model, and their independence of batching."""

import numpy as np
import onnxruntime
import pytest

from benchmarks.vad_quality import read_clips
from uttprep.vad.frontend import build_input_rows
from uttprep.vad.model import load_optimized_graph, load_upstream_model
from uttprep.vad.silero import FRAME_SAMPLES, SileroNetwork
from vad.signals import load_sentences


@pytest.fixture(scope="module")
def network():
    return SileroNetwork(load_optimized_graph())


@pytest.fixture(scope="module")
def noisy_speech():
    speech = np.concatenate(load_sentences())
    return speech + np.random.default_rng(0).normal(0, 0.003, len(speech))


def split_into_frames(samples):
    samples = samples[: len(samples) // FRAME_SAMPLES * FRAME_SAMPLES].astype(np.float32)
    return build_input_rows(samples.reshape(-1, FRAME_SAMPLES), np.float32(1))


def encode_frames(network, frames):
    return [np.concatenate(parts) for parts in zip(*network.encode_frames(frames), strict=True)]


def assert_matches_upstream(network, frames):
    state = np.zeros((1, 1, 128), np.float32)
    inputs = {"input": frames, "h": state, "c": state}
    [expected] = onnxruntime.InferenceSession(load_upstream_model()).run(["speech_probs"], inputs)
    [actual] = network.decode_sequences(encode_frames(network, frames)[0], [(0, len(frames))])
    np.testing.assert_allclose(actual, expected, atol=1e-4)


@pytest.mark.parametrize("gain", [1, 0.01])
@pytest.mark.parametrize("frame_count", [1, 2, 17, 129, None])
def test_probabilities_match_upstream(network, noisy_speech, gain, frame_count):
    assert_matches_upstream(network, split_into_frames(noisy_speech * gain)[:frame_count])


def test_probabilities_match_upstream_on_meetings(network, test_data):
    for samples, _ in read_clips(test_data / "speech/meetings", "*.flac").values():
        assert_matches_upstream(network, split_into_frames(samples / 32768))


def test_encoder_is_bit_identical_in_any_batch(network, noisy_speech):
    frames = split_into_frames(noisy_speech)
    expected = encode_frames(network, frames)
    for count in [*range(1, 70), 127, 129, 255, 479, 481]:
        for actual, whole in zip(encode_frames(network, frames[3:][:count]), expected, strict=True):
            assert np.array_equal(actual, whole[3:][:count]), count


def test_decoder_is_bit_identical_in_any_batch(network, noisy_speech):
    features, _ = encode_frames(network, split_into_frames(noisy_speech))
    generator = np.random.default_rng(0)
    lengths = [1, 1, 2, *generator.integers(14, 18, 70), *generator.integers(1, 400, 40)]
    spans = [(index, index + int(length)) for index, length in enumerate(lengths)]
    for span, actual in zip(spans, network.decode_sequences(features, spans), strict=True):
        assert np.array_equal(actual, *network.decode_sequences(features, [span])), span


def test_power_excludes_rumble(network):
    tones = np.sin(2 * np.pi * np.outer([50, 400, 4000], np.arange(16_000) / 16_000))
    rumble, low, high = (encode_frames(network, split_into_frames(x))[1][1:].mean() for x in tones)
    assert rumble < low / 100 and low == pytest.approx(high, rel=0.02)
