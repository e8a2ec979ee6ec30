import subprocess
from fractions import Fraction

import av
import numpy as np
import pytest
import soxr
from hypothesis import given, settings
from hypothesis import strategies as st

from sounds import encode_audio, make_noise, read_all, require_programs, save_file
from uttprep.audio import ffmpeg, frames, sequential
from uttprep.audio.reader import open_audio
from uttprep.errors import DataError

pytestmark = require_programs("ffmpeg")

RATE = 48000
SIGNAL = soxr.resample(make_noise(12000)[:, 0] / 65536, 4000, RATE)
ID3_TAG = b"ID3\4\0\0\0\0\0\x20" + bytes(32)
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
        monkeypatch.setattr(ffmpeg, "MAX_CLIP_SAMPLES", 100)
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
    monkeypatch.setattr(ffmpeg, "_open_stream", None)
    with open_audio(str(media / name)) as audio:
        assert len(audio.read(0, audio.frames)) == 3 * audio.rate


def run_ffmpeg(directory, arguments, content=None):
    command = ["ffmpeg", "-v", "fatal", *arguments.split()]
    return subprocess.check_output(command, input=content, cwd=directory)


@pytest.mark.parametrize("is_long", [False, True])
@pytest.mark.parametrize("name", ["joined.m4a", "joined.mkv"])
def test_joined_clips_follow_presentation_time(tmp_path, monkeypatch, name, is_long):
    run_ffmpeg(tmp_path, "-i - clip.m4a", encode_audio(SIGNAL[:24480], RATE))
    (tmp_path / "list").write_text("file clip.m4a\n" * 20)
    run_ffmpeg(tmp_path, f"-f concat -i list -c copy {name}")
    if is_long:
        monkeypatch.setattr(ffmpeg, "WINDOW_SAMPLES", 100)
    samples = read_all(tmp_path / name, "float32")[:, 0]
    expected = np.frombuffer(run_ffmpeg(tmp_path, f"-ss 9.85 -i {name} -t 0.2 -f f32le -"), "<f4")
    start = round(9.8 * RATE)
    correlation = np.correlate(samples[start : start + len(expected) + RATE // 10], expected)
    assert (start + correlation.argmax()) / RATE == pytest.approx(9.85, abs=0.003)
    # No clip loses its first or last samples.
    clip = read_all(tmp_path / "clip.m4a", "float32")[:24400, 0]
    start = np.correlate(samples[24000:28000], clip[:2000]).argmax() + 24000
    assert np.corrcoef(samples[start : start + len(clip)], clip)[0, 1] > 0.999


def retime_packets(source, path, get_milliseconds):
    """Copy the packets of `source`, with timestamps that are a function of their index."""
    with av.open(source) as reader, av.open(path, "w") as writer:
        stream = writer.add_stream_from_template(reader.streams.audio[0])
        for index, packet in enumerate(each for each in reader.demux() if each.size):
            packet.time_base, packet.stream = Fraction(1, 1000), stream
            packet.pts = packet.dts = get_milliseconds(index)
            writer.mux(packet)
    return path


def test_timestamp_jitter_removes_no_samples(media, tmp_path):
    path = retime_packets(media / "a.webm", tmp_path / "a.webm", lambda index: index // 5 * 100)
    np.testing.assert_array_equal(read_all(path), read_all(media / "a.webm"))


@pytest.mark.parametrize(
    ("step", "cause"), [(3_500_000, "4 h in total"), (10**9, "1 h each"), (0, "timestamps stop")]
)
def test_open_audio_rejects_implausible_timestamps(media, tmp_path, step, cause):
    path = retime_packets(media / "a.webm", tmp_path / "a.webm", lambda index: index * step)
    with pytest.raises(DataError, match=cause), open_audio(str(path)):
        pass


@pytest.mark.parametrize(
    ("first", "second"),
    [
        *[(name, name) for name in ("a.m4a", "faststart.m4a", "fragmented.m4a", "stereo.mp4")],
        *[(name, name) for name in ("a.webm", "live.webm", "aac.mkv", "a.wma")],
        *[("a.m4a", "a.mp3"), ("a.m4a", "a.webm"), ("a.webm", "a.m4a"), ("a.mp3", "a.m4a")],
    ],
)
def test_open_audio_rejects_concatenated_containers(media, tmp_path, first, second):
    content = (media / first).read_bytes() + (media / second).read_bytes()
    with pytest.raises(DataError, match="joined with cat"):
        read_all(save_file(tmp_path, content))


@pytest.mark.parametrize("container", ["AIFF", "AU", "CAF", "NIST", "W64", "WAV"])
def test_open_audio_rejects_concatenated_pcm_files(tmp_path, container):
    content = encode_audio(SIGNAL, RATE, container)
    if container == "WAV":  # With a chunk after its samples.
        content += b"LIST\4\0\0\0INFO"
        content = b"RIFF" + (len(content) - 8).to_bytes(4, "little") + content[8:]
    assert len(read_all(save_file(tmp_path, content))) == len(SIGNAL)
    with pytest.raises(DataError, match="joined with cat"):
        read_all(save_file(tmp_path, content * 2))


@pytest.mark.parametrize("container", ["WAV", "FLAC", "AIFF", "OGG"])
def test_id3_tag_before_a_container_is_skipped(tmp_path, container):
    content = encode_audio(SIGNAL, RATE, container)
    expected = read_all(save_file(tmp_path, content))
    np.testing.assert_array_equal(read_all(save_file(tmp_path, ID3_TAG + content)), expected)
    with pytest.raises(DataError, match="truncated"):
        read_all(save_file(tmp_path, ID3_TAG + content[: len(content) // 2]))


@pytest.mark.parametrize("name", ["a.m4a", "a.webm"])
def test_id3_tag_after_a_container_is_ignored(media, tmp_path, name):
    tagged = save_file(tmp_path, (media / name).read_bytes() + ID3_TAG)
    np.testing.assert_array_equal(read_all(tagged), read_all(media / name))
