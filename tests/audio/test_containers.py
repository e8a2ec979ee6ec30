import subprocess

import numpy as np
import pytest
import soxr
from hypothesis import given, settings
from hypothesis import strategies as st

from sounds import encode_audio, make_noise, read_all, require_programs, save_file
from uttprep.audio import ffmpeg, frames, sequential, short_clips
from uttprep.audio.reader import open_audio
from uttprep.errors import DataError

pytestmark = require_programs("ffmpeg")

RATE = 48000
SIGNAL = soxr.resample(make_noise(12000)[:, 0] / 65536, 4000, RATE)
VIDEO = "-f lavfi -i color=s=32x32:d=4"
# The ffmpeg arguments that create each file, with `-` for SIGNAL.
COMMANDS = {
    "a.m4a": "-i - a.m4a",
    "faststart.m4a": "-i - -movflags faststart faststart.m4a",
    "fragmented.m4a": "-i - -movflags empty_moov -frag_duration 500000 fragmented.m4a",
    "alac.m4a": "-i - -c:a alac -movflags faststart alac.m4a",
    "stereo.mp4": f"{VIDEO} -i - -ac 2 -c:v mpeg4 stereo.mp4",
    "delayed.mp4": f"{VIDEO} -itsoffset 0.5 -i - -c:v mpeg4 delayed.mp4",
    "delayed.mkv": f"{VIDEO} -itsoffset 0.5 -i - -c:v mpeg4 -c:a flac delayed.mkv",
    "edited.m4a": "-ss 1.01 -i a.m4a -c copy edited.m4a",
    "a.webm": "-i - a.webm",
    "live.webm": "-i - -live 1 live.webm",
    "gap.mka": "-i - -af asetpts=PTS+gte(T\\,1)/TB -c:a pcm_s16le gap.mka",
    "aac.mkv": "-i - -c:a aac aac.mkv",
    "a.wma": "-i - a.wma",
    "a.aac": "-i - a.aac",
    "a.mp3": "-i - a.mp3",
    "stereo.mp3": "-i - -ac 2 -ar 22050 -q:a 4 -write_id3v1 1 -metadata title=a stereo.mp3",
    "tracks.mkv": "-i - -map 0 -map 0 tracks.mkv",
    "mute.mp4": f"{VIDEO} -c:v mpeg4 mute.mp4",
}


@pytest.fixture(scope="module")
def media(tmp_path_factory):
    directory, content = tmp_path_factory.mktemp("media"), encode_audio(SIGNAL, RATE)
    for arguments in COMMANDS.values():
        command = ["ffmpeg", "-v", "error", *arguments.split()]
        subprocess.run(command, input=content, cwd=directory, check=True)
    return directory


def measure_delay(samples, start, stop):
    """Seconds by which the part of SIGNAL from `start` to `stop` is late in `samples`."""
    spectra = [np.fft.rfft(each, 1 << 19) for each in (samples, SIGNAL[start * RATE : stop * RATE])]
    return np.argmax(np.fft.irfft(spectra[0] * spectra[1].conj())) / RATE - start


@pytest.mark.parametrize("is_long", [False, True])
@pytest.mark.parametrize(
    ("name", "delay", "tolerance"),
    [
        *[(name, 0, 0) for name in ("a.m4a", "alac.m4a", "stereo.mp4", "a.webm", "live.webm")],
        ("a.mp3", 0, 0),
        ("delayed.mp4", 0.5, 0.001),
        ("delayed.mkv", 0.5, 0.001),
        ("edited.m4a", -1.01, 0),
        ("gap.mka", 1, 0.001),
        # These declare no encoder delay.
        *[(name, 0, 0.05) for name in ("fragmented.m4a", "aac.mkv", "a.aac", "a.wma")],
    ],
)
def test_samples_follow_presentation_timeline(media, monkeypatch, name, delay, tolerance, is_long):
    if is_long:
        expected = read_all(media / name, "float32")
        monkeypatch.setattr(short_clips, "MAX_CLIP_SAMPLES", 100)
        monkeypatch.setattr(frames, "BLOCK_SAMPLES", 10000)
        for module in ffmpeg, sequential:
            monkeypatch.setattr(module, "WINDOW_SAMPLES", 100)
        actual = read_all(media / name, "float32")
        length = min(len(actual), len(expected))  # The last packet's padding may differ.
        np.testing.assert_array_equal(actual[:length], expected[:length])
        assert length / RATE >= min(3 + delay, len(expected) / RATE) - 0.001
    samples = read_all(media / name, "float32")[:, 0]
    assert measure_delay(samples, 2, 3) == pytest.approx(delay, abs=tolerance + 1e-9)
    assert len(samples) / RATE == pytest.approx(3 + delay, abs=tolerance + 0.022)


def test_short_mp3_fast_path_equals_demuxer(media, tmp_path):
    for name in "a.mp3", "stereo.mp3":
        padded = save_file(tmp_path, (media / name).read_bytes() + bytes(7))
        np.testing.assert_array_equal(
            read_all(media / name, "float32"), read_all(padded, "float32")
        )


@pytest.mark.parametrize("name", ["a.m4a", "a.webm", "live.webm", "aac.mkv"])
def test_long_file_is_opened_without_decoding(media, monkeypatch, name):
    monkeypatch.setattr(ffmpeg, "WINDOW_SAMPLES", 100)
    monkeypatch.setattr(ffmpeg, "join_frames", None)
    with open_audio(str(media / name)) as audio:
        assert 0 <= audio.frames - len(SIGNAL) <= 2048


@pytest.mark.parametrize("fraction", [0.02, 0.3, 0.61, 0.9])
@pytest.mark.parametrize("name", list(COMMANDS)[:-2])
def test_open_audio_rejects_truncated_container(media, tmp_path, name, fraction):
    content = (media / name).read_bytes()
    with (
        pytest.raises(DataError, match="truncated"),
        open_audio(str(save_file(tmp_path, content[: int(len(content) * fraction)]))),
    ):
        pass


@pytest.mark.parametrize(
    ("name", "cause"),
    [("tracks.mkv", "2 audio tracks.*-map 0:a:0"), ("mute.mp4", "no audio track")],
)
def test_open_audio_requires_exactly_one_track(media, name, cause):
    with pytest.raises(DataError, match=cause):
        read_all(media / name)


@pytest.mark.parametrize("padding", [1, 300, 20000])
def test_read_mp3_with_padding_after_id3_tag(media, tmp_path, padding):
    content = (media / "a.mp3").read_bytes()
    offset = 10 + content[9]
    padded = save_file(tmp_path, content[:offset] + bytes(padding) + content[offset:])
    np.testing.assert_array_equal(read_all(padded), read_all(media / "a.mp3"))
    padded = save_file(tmp_path, padded.read_bytes() + bytes(7))  # Not the fast path.
    np.testing.assert_array_equal(read_all(padded), read_all(media / "a.mp3"))


@pytest.mark.parametrize("has_xing_header", [True, False])
def test_read_rejects_mp3_with_overwritten_frames(media, tmp_path, has_xing_header):
    content = (media / "a.mp3").read_bytes()
    content = content if has_xing_header else content.replace(b"Info", bytes(4))
    with pytest.raises(DataError, match="truncated or damaged"):
        read_all(save_file(tmp_path, content[:8000] + bytes(6000) + content[14000:]))


@settings(max_examples=150)
@given(
    name=st.sampled_from(["faststart.m4a", "live.webm", "a.wma", "a.mp3", "a.aac"]),
    changes=st.dictionaries(st.integers(0, 1500), st.integers(0, 255), max_size=6),
)
def test_corrupt_container_gives_samples_or_data_error(media, name, changes):
    content = bytearray((media / name).read_bytes())
    for index, value in changes.items():
        content[index] = value
    path = save_file(media, content, "corrupt")
    try:
        assert len(read_all(path))
    except DataError as error:
        assert str(error).startswith(f"{path}: ")


def test_open_audio_rejects_mp4_whose_index_exceeds_open_ended_data(media, tmp_path):
    content = (media / "faststart.m4a").read_bytes()
    size_offset = content.index(b"mdat") - 4
    content = content[:size_offset] + bytes(4) + content[size_offset + 4 :]
    assert len(read_all(save_file(tmp_path, content))) == len(read_all(media / "faststart.m4a"))
    with pytest.raises(DataError, match="truncated: the index declares"):
        read_all(save_file(tmp_path, content[:-3000]))


def test_read_rejects_format_change_within_stream(media, tmp_path):
    content = (media / "a.mp3").read_bytes() + (media / "stereo.mp3").read_bytes()
    with pytest.raises(DataError, match="sample rate or channels change"):
        read_all(save_file(tmp_path, content))


@pytest.mark.parametrize("name", ["a.mp3", "stereo.mp3"])
def test_short_mp3_is_decoded_without_demuxer(media, monkeypatch, name):
    monkeypatch.setattr(ffmpeg, "_open_container", None)
    with open_audio(str(media / name)) as audio:
        assert len(audio.read(0, audio.frames)) == 3 * audio.rate
