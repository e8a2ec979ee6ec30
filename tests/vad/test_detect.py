import numpy as np
import pytest
import soxr

from benchmarks import vad_quality as quality
from uttprep import DataError, UsageError, detect_speech, trim
from vad.signals import RATE, assert_intervals_match, load_phrase, make_signal

METHODS = pytest.mark.parametrize("method", ["silero", "energy"])
TWO_PHRASES = make_signal(1, 4, seconds=6)


def to_int16(samples):
    return np.rint(samples * 32767).astype(np.int16)


@METHODS
@pytest.mark.parametrize("rate", [8000, 11025, 16000, 22050, 44100, 48000])
def test_detects_speech_at_any_sample_rate(method, rate):
    assert_intervals_match(
        detect_speech(soxr.resample(TWO_PHRASES, RATE, rate), rate, method=method), [1, 4]
    )


@METHODS
@pytest.mark.parametrize("rate", [16000, 22050])
def test_times_are_correct_across_block_boundaries(method, rate):
    starts = [1, 31.5, 63.5, 108]
    samples = soxr.resample(make_signal(*starts, seconds=110), RATE, rate)
    assert_intervals_match(detect_speech(samples, rate, method=method), starts)


def test_sample_types_give_equal_intervals():
    whole = to_int16(TWO_PHRASES)
    forms = [whole.astype(np.int32) << 16, whole / 32768, whole.astype(float), whole[:, None]]
    forms += [(whole / 32768).tolist(), np.stack([whole, whole], 1)]
    assert [detect_speech(form, RATE) for form in forms] == [detect_speech(whole, RATE)] * 6


@METHODS
def test_speech_on_any_channel_counts(method):
    channels = [np.zeros(6 * RATE), make_signal(1, seconds=6), make_signal(4, seconds=6)]
    assert_intervals_match(detect_speech(np.stack(channels, 1), RATE, method=method), [1, 4])
    assert_intervals_match(
        detect_speech(np.stack([TWO_PHRASES, -TWO_PHRASES], 1), RATE, method=method), [1, 4]
    )


def test_channels_may_differ_after_first_block():
    channels = [make_signal(1, seconds=60), make_signal(1, 50, seconds=60)]
    assert_intervals_match(detect_speech(np.stack(channels, 1), RATE), [1, 50])


@pytest.mark.parametrize("click", [0, 1, 1600, 8000])
def test_click_does_not_mask_quiet_speech(click):
    samples = quality.attenuate_40_db(to_int16(make_signal(1, 8, seconds=10)), click)
    actual = detect_speech(samples, RATE)
    assert_intervals_match([actual[0], actual[-1]], [1, 8])


def test_loud_speaker_does_not_mask_quiet_speaker():
    samples = np.concatenate([TWO_PHRASES, TWO_PHRASES / 100, TWO_PHRASES])
    actual = detect_speech(samples, RATE)
    spoken = [(start, start + 1) for start in range(1, 18, 3)]
    assert quality.make_frame_mask(actual, samples, RATE).mean() < 0.5
    assert (
        quality.compute_miss_rate(
            *(quality.make_frame_mask(one, samples, RATE) for one in (actual, spoken))
        )
        < 0.02
    )


def test_dc_offset_is_ignored_and_input_is_unmodified():
    samples = TWO_PHRASES / 100 + 0.2
    assert_intervals_match(detect_speech(samples, RATE), [1, 4])
    assert (samples == TWO_PHRASES / 100 + 0.2).all()


@pytest.mark.parametrize("name", quality.make_stationary_noises(1))
def test_stationary_noise_is_rejected_and_masks_no_speech(name):
    for seconds in 0.5, 6:
        noise = quality.make_stationary_noises(seconds)[name]
        for rms in 1e-4, 1e-3, 1e-2, 1e-1:
            assert detect_speech(to_int16(noise * rms), RATE) == []
    actual = detect_speech(TWO_PHRASES + noise * load_phrase().std() / 3, RATE, max_extension=0)
    assert quality.make_frame_mask(actual, TWO_PHRASES, RATE)[[150, 300, 450]].tolist() == [
        True,
        False,
        True,
    ]


@METHODS
@pytest.mark.parametrize("length", [0, 1, 399, 513, 48_000])
@pytest.mark.parametrize("rate", [16000, 48000])
@pytest.mark.filterwarnings("error")
def test_digital_silence_has_no_intervals(method, length, rate):
    assert detect_speech(np.zeros(length), rate, method=method) == []


def test_intervals_are_valid_input_to_trim():
    samples = load_phrase()[:-7]
    assert np.array_equal(trim(samples, RATE, detect_speech(samples, RATE)), samples)


@pytest.mark.parametrize(
    ("samples", "rate", "options", "error", "cause"),
    [
        (np.zeros((2, RATE)), RATE, {}, DataError, "samples.T"),
        (np.zeros((2, 500)), RATE, {}, DataError, "samples.T"),
        (np.zeros((9, 2, 2)), RATE, {}, DataError, "shape"),
        (np.zeros(9, np.uint8), RATE, {}, DataError, "uint8"),
        (np.full(9, np.nan), RATE, {}, DataError, "NaN"),
        (np.zeros(9), 16, {}, DataError, "sample rate"),
        (np.zeros(9), RATE, {"threshold": 50}, UsageError, "threshold"),
        (np.zeros(9), RATE, {"pad_end": -1}, UsageError, "pad_end"),
        (np.zeros(9), RATE, {"method": "rvad"}, UsageError, "choose from silero, energy"),
        (np.zeros(9), RATE, {"model": "absent.onnx"}, DataError, "no such file"),
    ],
)
def test_invalid_arguments_are_rejected(samples, rate, options, error, cause):
    with pytest.raises(error, match=cause):
        detect_speech(samples, rate, **options)


def detect_masks(clips, **options):
    speech = {name: detect_speech(*clip, **options) for name, clip in clips.items()}
    return quality.concatenate_masks(clips, speech)


def test_detects_every_spoken_digit(test_data):
    for name, (samples, rate) in quality.read_clips(test_data / "speech/digits", "*.wav").items():
        assert detect_speech(samples, rate), name
        assert detect_speech(np.pad(samples, rate), rate), name


@pytest.mark.parametrize("pause", [0.5, 1, 2])
def test_detects_every_word_of_evenly_paced_list(test_data, pause):
    samples, words = quality.make_word_list(
        quality.read_clips(test_data / "speech/digits", "*.wav"), pause
    )
    assert quality.count_missed_words(detect_speech(samples, 8000, min_silence=0), words) == 0


def test_f1_on_meetings(test_data):
    clips = quality.read_clips(test_data / "speech/meetings", "*.flac")
    turns = quality.read_speaker_turns(test_data / "speech/meetings/speech.rttm")
    assert quality.compute_f1(detect_masks(clips), quality.concatenate_masks(clips, turns)) >= 0.91


def test_librispeech_kept_ratio_and_gain_invariance(test_data):
    clips = quality.read_clips(test_data / "speech/librispeech", "*.flac")
    assert 0.75 <= detect_masks(clips).mean() <= 0.93
    speech = detect_masks(clips, pad_start=0, pad_end=0, min_silence=0.1, max_extension=0)
    for click in 0, 16:
        quiet = {
            name: (quality.attenuate_40_db(x, click), rate) for name, (x, rate) in clips.items()
        }
        assert quality.compute_miss_rate(detect_masks(quiet), speech) < 0.02
