import io
import shlex
import subprocess

import kaldiio
import numpy as np
import pytest
import soundfile
from hypothesis import given, settings
from hypothesis import strategies as st

from sounds import encode_audio, make_noise, make_tone, read_all, require_programs, save_file
from uttprep.audio import ffmpeg, frames, sequential, sndfile
from uttprep.audio.reader import get_frame_range, open_audio
from uttprep.errors import DataError

SAMPLES = make_noise(8000, 2)
WAV = encode_audio(SAMPLES)
EXACT_FORMATS = [
    *[("WAV", kind) for kind in ("PCM_U8", "PCM_16", "PCM_24", "PCM_32", "FLOAT", "DOUBLE")],
    *[("WAV", "ULAW"), ("WAV", "ALAW"), ("WAV", "IMA_ADPCM"), ("WAVEX", "PCM_24")],
    *[("WAVEX", "FLOAT"), ("RF64", "PCM_16"), ("W64", "PCM_16"), ("AIFF", "PCM_16")],
    *[("FLAC", "PCM_16"), ("FLAC", "PCM_24"), ("NIST", "PCM_16"), ("NIST", "ULAW")],
    *[("AU", "PCM_16"), ("CAF", "PCM_16")],
]
LOSSY_FORMATS = [("MP3", None), ("OGG", "VORBIS"), ("OGG", "OPUS")]


@pytest.mark.parametrize("fits_window", [True, False])
@pytest.mark.parametrize(("container", "subtype"), EXACT_FORMATS + LOSSY_FORMATS)
def test_read_matches_libsndfile_for_ranges_in_any_order(
    tmp_path, monkeypatch, container, subtype, fits_window
):
    if not fits_window:
        monkeypatch.setattr(sequential, "WINDOW_SAMPLES", 100)
        monkeypatch.setattr(ffmpeg, "MAX_CLIP_SAMPLES", 100)
        for module in frames, sndfile:
            monkeypatch.setattr(module, "BLOCK_SAMPLES", 3000)
    path = save_file(
        tmp_path, encode_audio(make_noise(40000, 2) / 32768, 16000, container, subtype)
    )
    expected = soundfile.read(path, dtype="float32")[0]
    with open_audio(str(path)) as audio:
        assert (audio.rate, audio.channels, audio.frames) == (16000, 2, len(expected))
        assert audio.lossy == ((container, subtype) in LOSSY_FORMATS)
        for start, stop in [(9000, 9500), (20000, 39000), (3, 9100), (5, 5), (0, audio.frames)] * 4:
            np.testing.assert_allclose(audio.read(start, stop), expected[start:stop], atol=1e-5)


@pytest.mark.parametrize("fraction", [0.3, 0.9, 0.95])
@pytest.mark.parametrize(("container", "subtype"), EXACT_FORMATS + LOSSY_FORMATS)
def test_open_audio_rejects_truncated_file(tmp_path, container, subtype, fraction):
    content = encode_audio(
        make_noise(40000, 2), 16000, container, subtype if subtype != "FLOAT" else None
    )
    path = save_file(tmp_path, content[: int(len(content) * fraction)])
    with pytest.raises(DataError, match=f"{path}: .*truncated"):
        read_all(path)


def replace_data_size(size):
    return WAV[:40] + size.to_bytes(4, "little") + WAV[44:]


@pytest.mark.parametrize(
    "content",
    [
        *map(replace_data_size, [0, 0x7FFFF000, 0x7FFFFFFF, 0xFFFFFFFF]),
        WAV + b"LIST\4\0\0\0INFO",
        WAV + b"id3 \0\x20\0\0" + b"\xff" * 8192,
        WAV + bytes(8192),
        WAV[:36] + b"note\3\0\0\0abc\0" + WAV[36:],
        WAV[:36] + b"note\3\0\0\0abc" + WAV[36:],
        WAV[:12] + b"JUNK\0\x10\0\0" + bytes(4096) + WAV[12:],
    ],
    ids=range(10),
)
def test_read_accepts_wav_header_variants(tmp_path, content):
    np.testing.assert_array_equal(read_all(save_file(tmp_path, content)), SAMPLES)


@require_programs("sox", "ffmpeg", "flac")
@pytest.mark.parametrize(
    "command",
    [
        "cat {} |",
        "sox {} -t raw - | sox -t raw -r 16000 -c 2 -b 16 -e signed - -t wav - | cat |",
        "sox {} -b 24 -t wav - | cat |",
        "sox {} -t sph - |",
        "ffmpeg -v error -i {} -f wav - |",
        "ffmpeg -v error -i {} -f flac - |",
        "ffmpeg -v error -i {} -rf64 always -f wav - |",
        "ffmpeg -v error -i {} -f au - |",
        "flac -cs {} | flac -cds - |",
    ],
)
def test_read_pipe_output(tmp_path, command):
    path = save_file(tmp_path, WAV, "it's here.wav")
    np.testing.assert_array_equal(read_all(command.format(shlex.quote(str(path)))), SAMPLES)


@pytest.mark.parametrize(
    ("command", "cause"),
    [
        ("cat {}; echo broke >&2; exit 3 |", "exit status 3; stderr: broke"),
        ("cat {}.gone | cat |", "exit status 1"),
        ("no-such-decoder {} |", "not found"),
        ("true |", "output is empty"),
        ("head -c 9000 {} |", "truncated"),
    ],
)
def test_open_audio_reports_failed_pipe(tmp_path, command, cause):
    with pytest.raises(DataError, match=cause):
        read_all(command.format(save_file(tmp_path, WAV)))


@pytest.mark.parametrize("codec", [None, "wav", "flac"])
def test_read_kaldiio_ark(tmp_path, codec):
    waveforms = {f"u{n}": (16000, make_noise(3000 + n, seed=n)[:, 0]) for n in range(3)}
    scp = io.StringIO()
    options = {"write_function": "soundfile", "write_kwargs": {"format": codec}} if codec else {}
    kaldiio.save_ark(str(tmp_path / "a b.ark"), waveforms, scp, **options)
    for line, (_, samples) in zip(scp.getvalue().splitlines(), waveforms.values(), strict=True):
        np.testing.assert_array_equal(read_all(line.split(" ", 1)[1])[:, 0], samples)


def test_read_ark_of_unframed_flac(tmp_path):
    first = b"a " + encode_audio(SAMPLES, container="FLAC")
    ark = save_file(tmp_path, first + b"b " + encode_audio(SAMPLES[:99], container="FLAC"))
    np.testing.assert_array_equal(read_all(f"{ark}:2"), SAMPLES)
    np.testing.assert_array_equal(read_all(f"{ark}:{len(first) + 2}"), SAMPLES[:99])


@pytest.mark.parametrize(
    ("content", "suffix", "cause"),
    [
        (b"", "", "empty"),
        (encode_audio(SAMPLES[:0]), "", "empty"),
        (b"<html>Not found</html>", "", "not audio"),
        (b"\0\0\0\x20ftypM4A " + bytes(99), "", "truncated or damaged"),
        (b"NIST_1A\n   1024\nsample_coding -s26 pcm,embedded-shorten-v2.00\n", "", "sph2pipe"),
        (encode_audio(np.array([0, np.nan]), subtype="FLOAT"), "", "NaN"),
        (encode_audio(np.array([0, 1e300]), subtype="DOUBLE"), "", "infinite"),
        (encode_audio(np.zeros(2), subtype="DOUBLE")[:-8] + b"\1\0\0\0\0\0\xf0\x7f", "", "NaN"),
        (WAV + WAV, "", "header declares 32,000 bytes"),
        (replace_data_size(400), "", "header declares 400 bytes"),
        (WAV, ".gone", "no such file"),
        (b"u PKL\x80\4K\1.", ":2", "pickle"),
        (b"u \0BFM \4", ":2", "matrix"),
        (b"u " + WAV, ":3", "no audio starts"),
        (b"u " + WAV[:999], ":2", "truncated"),
    ],
    ids=range(15),
)
def test_open_audio_error_names_cause(tmp_path, content, suffix, cause):
    with pytest.raises(DataError, match=cause):
        read_all(f"{save_file(tmp_path, content)}{suffix}")


@require_programs("ffmpeg")
@pytest.mark.parametrize("options", ["-q:a 4", "-q:a 4 -write_xing 0", "-b:a 64k -write_xing 0"])
@pytest.mark.parametrize("copies", [1, 2])
def test_read_complete_mp3_regardless_of_xing_header(tmp_path, options, copies):
    waveform = np.concatenate([make_noise(48000)[:, 0] / 32768, make_tone(2, 48000)])
    command = f"ffmpeg -v error -i - {options} {tmp_path}/one.mp3"
    subprocess.run(command.split(), input=encode_audio(waveform, 48000), check=True)
    samples = read_all(save_file(tmp_path, (tmp_path / "one.mp3").read_bytes() * copies))
    assert 0 <= len(samples) - copies * len(waveform) < copies * 2500


@require_programs("ffmpeg")
def test_read_mp3_inside_wav(tmp_path):
    command = f"ffmpeg -v error -i - -c:a mp3 {tmp_path}/a.wav"
    subprocess.run(command.split(), input=WAV, check=True)
    assert 0 <= len(read_all(tmp_path / "a.wav")) - len(SAMPLES) < 2500


def test_read_an4_sphere(test_data):
    path = min((test_data / "speech/an4").rglob("*.sph"))
    np.testing.assert_array_equal(read_all(path)[:, 0], soundfile.read(path, dtype="int16")[0])


@settings(max_examples=300)
@given(
    st.sampled_from(
        [WAV[:400], encode_audio(SAMPLES[:50], container="RF64"), replace_data_size(0)[:400]]
    ),
    st.dictionaries(st.integers(0, 110), st.integers(0, 255), max_size=5),
    st.integers(1, 400),
)
def test_corrupt_wav_header_gives_samples_or_data_error(tmp_path_factory, content, changes, size):
    damaged = bytes(changes.get(index, byte) for index, byte in enumerate(content[:size]))
    path = save_file(tmp_path_factory.getbasetemp(), damaged)
    try:
        assert len(read_all(path))
    except DataError as error:
        assert str(error).startswith(f"{path}: ")


def test_get_frame_range_checks_segment_times(tmp_path):
    with open_audio(str(save_file(tmp_path, WAV))) as audio:
        assert get_frame_range(audio, 0.1, -1) == get_frame_range(audio, 0.1, 0.9) == (1600, 8000)
        for start, end in (0.1, 1.01), (0.5, 0.6), (0.2, 0.1), (0.1, 0.10001):
            with pytest.raises(DataError, match="the segment from"):
                get_frame_range(audio, start, end)


@settings(max_examples=60)
@given(st.integers(0, 2**20), st.integers(0, 7))
def test_read_rejects_flipped_bit_in_flac_frame(tmp_path_factory, index, bit):
    data = bytearray(encode_audio(SAMPLES, container="FLAC"))
    data[200 + index % (len(data) - 200)] ^= 1 << bit
    with pytest.raises(DataError, match="truncated or damaged"):
        read_all(save_file(tmp_path_factory.mktemp("flac"), bytes(data)))


@require_programs("ffmpeg")
def test_open_audio_rejects_partial_mp3_frame_without_xing_header(tmp_path):
    command = f"ffmpeg -v error -i - -q:a 4 -write_xing 0 {tmp_path}/a.mp3"
    subprocess.run(command.split(), input=WAV, check=True)
    content = (tmp_path / "a.mp3").read_bytes()
    with pytest.raises(DataError, match="last MP3 frame is incomplete"):
        read_all(save_file(tmp_path, content[:-10]))
    tagged = save_file(tmp_path, content + b"TAG" + bytes(125))
    np.testing.assert_array_equal(read_all(tagged), read_all(tmp_path / "a.mp3"))


@pytest.mark.parametrize(
    ("container", "subtype"), [("WAV", "ULAW"), ("NIST", None), ("AIFF", None)]
)
def test_shortfall_up_to_100_ms_is_read(tmp_path, container, subtype):
    content = encode_audio(make_noise(16000), 16000, container, subtype)
    frame_bytes = 1 if subtype else 2
    with open_audio(str(save_file(tmp_path, content[: -720 * frame_bytes]))) as audio:
        assert (len(audio.read(0, audio.frames)), audio.has_short_data) == (15280, True)
    with pytest.raises(DataError, match="truncated"):
        read_all(save_file(tmp_path, content[: -1700 * frame_bytes]))


@pytest.mark.parametrize("is_same_file", [True, False])
@pytest.mark.parametrize(
    ("container", "subtype"), [("FLAC", "PCM_16"), ("FLAC", "PCM_24"), *LOSSY_FORMATS[1:]]
)
def test_open_audio_rejects_concatenated_streams(tmp_path, container, subtype, is_same_file):
    first, second = (encode_audio(each, 16000, container, subtype) for each in (SAMPLES, -SAMPLES))
    with pytest.raises(DataError, match="several streams"):
        read_all(save_file(tmp_path, first + (first if is_same_file else second)))


@pytest.mark.parametrize("container", ["WAV", "FLAC"])
def test_select_channel(tmp_path, container):
    with open_audio(str(save_file(tmp_path, encode_audio(SAMPLES, 8000, container)))) as audio:
        right = audio.select_channel(1)
        np.testing.assert_array_equal(right.read(5, 900, "int16"), SAMPLES[5:900, 1:])
        mix = audio.select_channel("mix").read(0, 8000)
        np.testing.assert_array_equal(mix * 32768, SAMPLES.mean(axis=1, keepdims=True))
        assert right.select_channel(0) is right
        assert right.unselected is audio.select_channel(None) is audio
        with pytest.raises(DataError, match="has 2 channels, so there is no channel 2"):
            audio.select_channel(2)
