import io
import math
import subprocess

import kaldiio
import numpy as np
import pytest
import soundfile
import soxr
from hypothesis import given, settings
from hypothesis import strategies as st

from helpers import read_all_files
from sounds import encode_audio, make_noise, make_tone, require_programs
from uttprep import DataError, trim
from uttprep.audio import wav, writer
from uttprep.filesystem.filenames import escape_stems
from uttprep.jobs.task import Job
from uttprep.stage.recordings import Recording, UtteranceSegment
from uttprep.trimming import rendering
from uttprep.trimming.options import TrimRequest, TrimSettings
from uttprep.workers.trimming import trimmer
from uttprep.workers.trimming.trimmer import Trimmer, format_frame_time

RATES = st.sampled_from([8000, 16000, 22050, 44100])
TIMES = st.floats(0, 0.3).map(lambda time: round(time, 4))
INTERVALS = st.lists(st.tuples(TIMES, TIMES).map(sorted), max_size=6)


def slice_samples(samples, rate, intervals):
    kept = np.zeros(len(samples), bool)
    for start, end in intervals:
        reaches_end = start < end and len(samples) - end * rate < rate / 10000 + 1
        kept[round(start * rate) : None if reaches_end else round(end * rate)] = True
    return samples[kept] if kept.any() else samples


def trim_file(directory, content, intervals, audio_format="wav", channel="all", rate=None):
    """The rows of the second of two utterances, so that an ark entry has a predecessor."""
    (directory / "in").write_bytes(content)
    job = Job(TrimSettings("all", audio_format, rate), directory, directory, "job")
    segments = [
        UtteranceSegment("before", 0, 0.01, channel, TrimRequest()),
        UtteranceSegment("utt", 0, -1, channel, TrimRequest(intervals)),
    ]
    [result] = Trimmer(job).trim_recordings([Recording("r", str(directory / "in"), segments)])
    if result.errors:
        raise DataError(result.errors["utt"])
    return {name: rows["utt"] for name, rows in result.rows.items() if "utt" in rows}


def read_entry(entry):
    if ".ark:" not in entry:
        return soundfile.read(entry, dtype="int16", always_2d=True)[0]
    samples = kaldiio.load_mat(entry)[1]
    return samples.reshape(len(samples), -1) * (32768 if samples.dtype.kind == "f" else 1)


@given(RATES, INTERVALS, st.sampled_from(["int16", "float32", "float64"]))
def test_trim_equals_slicing(rate, intervals, dtype):
    samples = make_noise(rate // 4, 2).astype(dtype)
    for array in samples, samples[:, 0]:
        expected = slice_samples(array, rate, intervals)
        np.testing.assert_array_equal(trim(array, rate, intervals), expected, strict=True)


@pytest.mark.parametrize("audio_format", ["wav", "flac", "wav.ark", "flac.ark"])
@settings(max_examples=50)
@given(
    rate=RATES,
    intervals=INTERVALS,
    channels=st.integers(1, 3),
    source=st.sampled_from([("WAV", "PCM_16"), ("WAV", "PCM_24"), ("FLAC", None), ("NIST", None)]),
    block=st.sampled_from([300, 1 << 20]),
)
def test_trimmed_file_equals_slicing(
    tmp_path_factory, audio_format, rate, intervals, channels, source, block
):
    samples, directory = make_noise(rate // 4, channels), tmp_path_factory.mktemp("cut")
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(rendering, "BLOCK_SAMPLES", block)
        patch.setattr(writer, "MAX_QUEUED_SAMPLES", block // 2)
        rows = trim_file(directory, encode_audio(samples, rate, *source), intervals, audio_format)
    expected = slice_samples(samples, rate, intervals)
    np.testing.assert_array_equal(read_entry(rows["wav.scp"]), expected)
    assert int(rows["utt2num_samples"]) == int(float(rows["utt2dur"]) * rate) == len(expected)


@pytest.mark.parametrize(
    "interval", [(0, 1.11), (0.5, 0.4), (-0.1, 0.5), (0, math.nan), (0, math.inf), (8000, 16000)]
)
def test_trim_rejects_invalid_interval(interval):
    with pytest.raises(DataError, match="the interval"):
        trim(np.zeros(16000), 16000, [interval])


def test_trim_clamps_small_overshoot():
    assert len(trim(np.zeros(16000), 16000, [(0.5, 1.1)])) == 8000


def test_trim_rejects_channels_first_array():
    with pytest.raises(DataError, match=r"samples\.T"):
        trim(np.zeros((2, 16000)), 16000, [])


@pytest.mark.parametrize("audio_format", ["wav", "flac"])
@pytest.mark.parametrize("rate", [8000, 16000, 96000])
def test_blockwise_resampling_equals_one_shot(tmp_path, monkeypatch, rate, audio_format):
    monkeypatch.setattr(rendering, "BLOCK_SAMPLES", 1000)
    samples, intervals = make_noise(44100, 2) // 2, [(0.1, 0.4), (0.6, 0.9)]
    rows = trim_file(tmp_path, encode_audio(samples, 44100), intervals, audio_format, 1, rate)
    expected = soxr.resample(
        slice_samples(samples, 44100, intervals)[:, 1].astype(float), 44100, rate
    )
    np.testing.assert_allclose(read_entry(rows["wav.scp"])[:, 0], expected, atol=0.6)
    assert rows["utt2dur"] == "0.6"


def test_float_above_full_scale_is_clipped_and_flagged(tmp_path):
    samples = np.zeros(1000)
    samples[[500, 600, 700]] = 1.5, -1.5, 1.0
    rows = trim_file(tmp_path, encode_audio(samples, subtype="FLOAT"), None)
    assert read_entry(rows["wav.scp"])[[500, 600, 700], 0].tolist() == [32767, -32768, 32767]
    assert rows["flags.audio"] == "clipping"


@pytest.mark.parametrize(
    ("samples", "container", "clipped"),
    [
        (make_tone(1, 16000, 2).clip(-1, 1), "WAV", True),
        (make_tone(1, 16000, 2).clip(-1, 1) / 3, "WAV", True),
        (make_tone(1, 16000, 0.9).clip(-0.5, 1), "FLAC", True),
        (make_tone(1, 16000, 3).clip(-1, 1), "MP3", True),
        (make_tone(1, 16000, 1, frequency=1000), "WAV", False),
        (make_tone(1, 16000, 0.99, frequency=100), "WAV", False),
        (np.r_[make_tone(1, 16000), 1, 1, 1], "WAV", False),
        (np.zeros(16000), "WAV", False),
    ],
)
def test_clipping_flag_ignores_loud_audio(tmp_path, samples, container, clipped):
    rows = trim_file(tmp_path, encode_audio(samples, container=container), None)
    assert rows.get("flags.audio") == ("clipping" if clipped else None)


def test_clipping_flag_on_real_speech(tmp_path_factory, test_data):
    for path in sorted((test_data / "speech/librispeech").rglob("*.flac"))[::8]:
        speech = soundfile.read(path)[0]
        for gain, clipped in (1, False), (8, True):
            content = encode_audio((speech * gain / abs(speech).max()).clip(-1, 1))
            rows = trim_file(tmp_path_factory.mktemp("real"), content, None)
            assert ("flags.audio" in rows) == clipped, path


@pytest.mark.parametrize("audio_format", ["wav", "wav.ark"])
def test_failed_write_is_rolled_back(tmp_path, monkeypatch, audio_format):
    monkeypatch.setattr(wav, "MAX_DATA_BYTES", 1000)
    monkeypatch.setattr(trimmer, "MAX_QUEUED_SAMPLES", 300)
    monkeypatch.setattr(rendering, "BLOCK_SAMPLES", 300)
    with pytest.raises(DataError, match="too long for a WAV"):
        trim_file(tmp_path, encode_audio(make_noise(4000)), None, audio_format)
    (remaining,) = (tmp_path / "audio").iterdir()
    content = remaining.read_bytes().removeprefix(b"before ")
    assert len(content) == 44 + 320 == 44 + 2 * soundfile.info(io.BytesIO(content)).frames


@given(st.integers(0, 10**10), st.integers(1000, 768000))
def test_format_frame_time_survives_rounding_and_truncation(frame, rate):
    position = float(format_frame_time(frame, rate)) * rate
    assert int(position) == round(position) == frame


@given(st.sets(st.text("aA./\\_~-é'$", min_size=1, max_size=4) | st.just("x" * 300)))
def test_escape_stems_gives_safe_distinct_names(ids):
    escaped = escape_stems(ids)
    stems = [escaped.get(name, name) for name in ids]
    assert len({stem.lower() for stem in stems}) == len(ids)
    assert all(stem.isascii() and "/" not in stem and stem[0] not in ".-" for stem in stems)
    assert all(len(stem) < 240 for stem in stems)


@given(st.integers(1000, 100000), st.sampled_from([8000, 16000, 22050, 44100, 48000, 96000]))
def test_end_rounded_down_to_four_decimals_keeps_last_sample(length, rate):
    end = math.floor(length / rate * 1e4) / 1e4
    assert len(trim(np.zeros(length), rate, [(0, end)])) == length
    assert len(trim(np.zeros(length), rate, [(0, end - 0.001)])) < length


@pytest.mark.parametrize(
    ("subtype", "scale"),
    [("PCM_32", 2.0**-31), ("PCM_24", 2.0**-23), ("FLOAT", 1), ("FLOAT", 2.0**-15)],
)
def test_misscaled_16_bit_values_are_restored_exactly(tmp_path, subtype, scale):
    samples = make_noise(16000)
    rows = trim_file(tmp_path, encode_audio(samples * float(scale), subtype=subtype), None)
    np.testing.assert_array_equal(read_entry(rows["wav.scp"]), samples)
    assert "flags.audio" not in rows


@pytest.mark.parametrize("click_level", [0, 1])
@pytest.mark.parametrize("level", [1e-5, 1e-12, 40, 2.0**31])
def test_float_at_any_level_survives_conversion(tmp_path, level, click_level):
    samples = np.r_[make_tone(1, 16000, level), click_level]
    rows = trim_file(tmp_path, encode_audio(samples, subtype="FLOAT"), None)
    output = read_entry(rows["wav.scp"])[:-1, 0]
    assert np.corrcoef(output, samples[:-1])[0, 1] > 0.9999


@pytest.mark.parametrize("subtype", ["PCM_24", "FLOAT"])
def test_gain_ignores_quiet_utterance_in_normal_recording(tmp_path, subtype):
    samples = np.r_[make_tone(1, 16000, 2.0**-12), make_tone(1, 16000)]
    rows = trim_file(tmp_path, encode_audio(samples, subtype=subtype), [(0, 1)])
    assert read_entry(rows["wav.scp"]).max() == 8


@pytest.mark.parametrize(
    ("scales", "channel", "flags"),
    [
        ((0, 1), 0, "no_speech"),
        ((0.003, 1), 0, "no_speech"),
        ((-1, 1), "mix", None),
        ((0.2, 1), 0, None),
        ((0, 1), "mix", None),
        ((0, 1), None, None),
        ((0, 1), "all", "multichannel"),
    ],
)
def test_channel_flags(tmp_path, scales, channel, flags):
    content = encode_audio((make_noise(8000) * scales).astype(np.int16))
    assert trim_file(tmp_path, content, [(0.1, 0.4)], channel=channel).get("flags.audio") == flags


@pytest.mark.parametrize("audio_format", ["wav", "flac", "wav.ark", "flac.ark"])
def test_requeued_job_writes_same_bytes(tmp_path, audio_format):
    attempts = []
    for _ in range(2):
        rows = trim_file(tmp_path, encode_audio(make_noise(4000)), None, audio_format)
        attempts.append((rows, read_all_files(tmp_path)))
    assert attempts[0] == attempts[1]


def test_clipped_channel_is_flagged_in_the_mix(tmp_path):
    samples = np.c_[make_tone(1, 16000, 2).clip(-1, 1), make_noise(16000) / 1e6]
    rows = trim_file(tmp_path, encode_audio(samples), [(0, 1)], channel=None)
    assert rows["flags.audio"] == "clipping"


@require_programs("ffmpeg")
@pytest.mark.parametrize("container", ["wav", "flac", "mp3", "adts", "webm"])
def test_file_of_undeclared_length_is_flagged_if_it_ends_during_speech(tmp_path, container):
    def get_flags(samples, intervals=None):
        command = ["ffmpeg", "-v", "error", "-i", "-", "-f", container, "-"]
        content = subprocess.check_output(command, input=encode_audio(samples, 48000))
        return trim_file(tmp_path, content, intervals).get("flags.audio")

    tone = make_tone(1, 48000, frequency=443)
    assert get_flags(tone) == "abrupt_end"
    assert get_flags(tone, [(0.1, 0.5)]) is None
    assert get_flags(np.r_[tone, np.zeros(9600)]) is None
