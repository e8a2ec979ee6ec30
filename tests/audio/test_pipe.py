import subprocess

import pytest

from sounds import encode_audio, make_noise, read_all, require_programs
from uttprep.audio.reader import open_audio
from uttprep.errors import DataError

pytestmark = require_programs("sox", "ffmpeg")

FFMPEG = "ffmpeg -v error -i a.mp3 -f wav -"


@pytest.fixture(scope="module")
def media(tmp_path_factory):
    """5 s of audio in several formats, and the first half of each file."""
    directory = tmp_path_factory.mktemp("media")
    content = encode_audio(make_noise(80000) // 2)
    (directory / "a.wav").write_bytes(content)
    (directory / "short.wav").write_bytes(content[:-1440])
    outputs = "a.flac a.mp3 a.ogg a.webm -movflags faststart a.m4a"
    subprocess.run(f"ffmpeg -v error -i a.wav {outputs}".split(), cwd=directory, check=True)
    for path in list(directory.glob("a.*")):
        path.with_stem("half").write_bytes(path.read_bytes()[: path.stat().st_size // 2])
        path.with_name(f"half_{path.suffix[1:]}").hardlink_to(path.with_stem("half"))
    (directory / "tagged.mp3").write_bytes((directory / "a.mp3").read_bytes() + b"APETAGEX" * 99)
    (directory / "script").write_text("cat a.wav\n")
    (directory / "script").chmod(0o755)
    return directory


@pytest.fixture(autouse=True)
def change_directory(media, monkeypatch):
    monkeypatch.chdir(media)


@pytest.mark.parametrize(
    ("command", "duration"),
    [
        (f"{FFMPEG} | sox -t wav - -t wav - speed 0.9", 5 / 0.9),
        (f"{FFMPEG} | sox -t wav - -r 8000 -t wav - | cat", 5),
        (f"{FFMPEG} | sox -t wav - -t wav - trim 0 1", 1),
        (f"{FFMPEG} | sox -t wav - -t wav - trim 0 10", 5),
        (f"{FFMPEG} | sox -t wav - -t wav - trim 0 1 | sox -t wav - -t wav - speed 2", 0.5),
        ("ffmpeg -v quiet -i a.mp3 -f wav - | sox -t wav - -t wav - trim 0 1", 1),
        ("ffmpeg -i a.m4a -t 4 -f wav - | sox -t wav - -t wav - speed 2", 2),
        ("sox a.wav -t wav - speed 0.5 | ffmpeg -i - -f wav -", 10),
        ("ffmpeg -i tagged.mp3 -f wav -", 5),
        ("sox a.wav -t wav - vol 20", 5),
        ("sox --ignore-length half.wav -t wav -", 2.5),
        ("./script", 5),
        ("A=a.wav; cat $A # comment", 5),
    ],
)
def test_read_accepts_complete_pipe(command, duration):
    with open_audio(f"{command} |") as audio:
        assert audio.frames / audio.rate == pytest.approx(duration, abs=0.01)
        assert not audio.has_short_data


@pytest.mark.parametrize(
    "command",
    [
        *[f"sox half.{suffix} -t wav -" for suffix in ("wav", "flac", "ogg")],
        *[f"ffmpeg -v quiet -i half.{suffix} -f wav -" for suffix in ("wav", "flac", "mp3", "m4a")],
        *[f"ffmpeg -i half_{suffix} -f wav -" for suffix in ("flac", "m4a", "webm")],
        "sox -t flac half_flac -t wav -",
        "head -c 50000 a.wav | sox -t wav - -t wav - speed 0.9",
        "ffmpeg -v error -i half.m4a -f wav - | sox -t wav - -t wav - speed 0.9",
        # A file size limit stands in for a full TMPDIR.
        "(ulimit -f 100; trap '' XFSZ; sox a.wav -t wav - norm) | cat",
    ],
)
def test_read_rejects_partial_output_of_pipe_that_exits_with_zero(command):
    with pytest.raises(DataError, match="truncated"):
        read_all(f"{command} |")


@pytest.mark.parametrize(
    "command",
    [
        "ffmpeg -v error -i missing.mp3 -f wav - | sox -t wav - -t wav - trim 0 1",
        f"{FFMPEG} | (head -c 9000; exit 1)",
        f"{FFMPEG} | (head -c 9000; exit 1) | cat",
    ],
)
def test_broken_pipe_does_not_excuse_other_failure(command):
    with pytest.raises(DataError, match="exit status"):
        read_all(f"{command} |")


@pytest.mark.parametrize("command", ["sox short.wav -t wav - |", "cat short.wav |", "short.wav"])
def test_small_shortfall_is_reported_through_pipe(command):
    with open_audio(command) as audio:
        assert (audio.frames, audio.has_short_data) == (79280, True)
