import os
import resource
import subprocess
import sys
from pathlib import Path

import kaldiio
import numpy as np
import pytest
import soundfile

from helpers import load_table, make_directory, read_all_files, run_uttprep
from sounds import encode_audio, make_noise, require_programs
from uttprep.audio.reader import open_audio
from uttprep.steps.trim_silence import trim_silence

A, B = make_noise(16000, seed=1), make_noise(32000, seed=2)
EXPECTED = {"a": np.r_[A[1600:4800], A[8000:14400]], "b": B[16000:]}


@pytest.fixture
def src(tmp_path):
    directory = tmp_path / "it's a corpus"
    return make_directory(
        directory,
        {
            "a.wav": encode_audio(A),
            "b.flac": encode_audio(B, container="FLAC"),
            "data/wav.scp": f"a {directory}/a.wav\nb {directory}/b.flac\n",
            "data/vad.scp": "a 0.5:0.9 0.1:0.3\nb 1:2.05\n",
        },
    ).joinpath("data")


def read_audio(directory):
    waveforms = {}
    for utt, entry in load_table(directory / "wav.scp").items():
        with open_audio(entry) as audio:
            waveforms[utt] = audio.read(0, audio.frames, "int16")
    return waveforms


def add_segments(src):
    files = {"segments": "a1 a 0.1 0.5\na2 a 0.4 -1\nb1 b 1 2.3\n", "reco2x": "a 1\nb 2\n"}
    return make_directory(src, files | {"vad.scp": "a1 0:0.1 0.2:0.3\na2\nb1 0.5:1.3\n"})


@pytest.mark.parametrize("audio_format", ["wav", "flac", "wav.ark", "flac.ark"])
def test_trim_silence_writes_audio_and_tables(src, tmp_path, audio_format):
    stale = dict.fromkeys(["feats.scp", "utt2dur", "reco2dur", "utt2num_frames"], "a 9\nb 9\n")
    make_directory(src, stale | {"text": "a one\nb two\n", "spk1.scp": "a x.wav\nb y.wav\n"})
    before, dst = read_all_files(src.parent), tmp_path / 'o"ut $x'
    run_uttprep("trim_silence", "--audio-format", audio_format, src, dst.name, cwd=tmp_path)
    np.testing.assert_equal(read_audio(dst), EXPECTED)
    assert all(entry.startswith(f"{dst}/audio/") for entry in load_table(dst / "wav.scp").values())
    assert load_table(dst / "utt2dur") == {"a": "0.6", "b": "1"}
    assert load_table(dst / "utt2num_samples") == {"a": "9600", "b": "16000"}
    assert load_table(dst / "time_map")["a"] == "1 a 16000 16000 0 16000 1600:4800 8000:14400"
    assert load_table(dst / "text") == {"a": "one", "b": "two"}
    assert not {"vad.scp", "feats.scp", "reco2dur", "utt2num_frames"} & set(os.listdir(dst))
    assert not (dst / "spk1.scp").exists()
    assert read_all_files(src.parent) == before
    if audio_format.endswith("ark"):
        (ark,) = (dst / "audio").iterdir()
        assert [(utt, len(x)) for utt, (_, x) in kaldiio.load_ark(str(ark))] == [
            ("a", 9600),
            ("b", 16000),
        ]


def test_mode_edges_channel_and_fs(src, tmp_path):
    make_directory(
        src.parent, {"a.wav": encode_audio(np.c_[A * 0, A]), "b.flac": encode_audio(np.c_[B, B])}
    )
    run_uttprep("trim_silence", "--mode=edges", "--channel=1", src, tmp_path / "edges")
    np.testing.assert_equal(read_audio(tmp_path / "edges")["a"], A[1600:14400])
    run_uttprep("trim_silence", "--fs=8k", "--channel=all", src, tmp_path / "slow")
    info = soundfile.info(tmp_path / "slow/audio/a.wav")
    assert (info.samplerate, info.channels, info.frames) == (8000, 2, 4800)
    stderr = run_uttprep("trim_silence", "--channel=2", src, tmp_path / "none", status=1).stderr
    assert "has 2 channels, so there is no channel 2" in stderr


def test_pipe_runs_once_for_all_segments(src, tmp_path):
    scp = "a echo >> runs; cat \"it's a corpus/a.wav\" |\nb it's a corpus/b.flac\n"
    make_directory(add_segments(src), {"wav.scp": scp})
    run_uttprep("trim_silence", src, "out", cwd=tmp_path)
    expected = {"a1": np.r_[A[1600:3200], A[4800:6400]], "a2": A[6400:], "b1": B[24000:]}
    np.testing.assert_equal(read_audio(tmp_path / "out"), expected)
    assert (tmp_path / "runs").read_text() == "\n"
    assert load_table(tmp_path / "out/flags.audio") == {"a2": "no_speech"}
    assert not {"segments", "reco2x"} & set(os.listdir(tmp_path / "out"))


def test_mode_segments_writes_no_audio(src, tmp_path):
    make_directory(add_segments(src), {"wav.scp": "a a.wav\nb b.flac\n"})
    run_uttprep("trim_silence", "--mode=segments", src, dst := tmp_path / "out", cwd=src.parent)
    assert load_table(dst / "segments") == {"a1": "a 0.1 0.4", "a2": "a 0.4 1", "b1": "b 1.5 2"}
    assert load_table(dst / "wav.scp")["a"] == str(src.parent / "a.wav")
    assert load_table(dst / "reco2x") == {"a": "1", "b": "2"}
    assert not (dst / "audio").exists()


@require_programs("extract-segments", "wav-copy")
@pytest.mark.parametrize("option", ["--mode=edges", "--audio-format=wav.ark", "--mode=segments"])
def test_kaldi_reads_identical_samples(src, tmp_path, option):
    make_directory(src.parent, {"a.wav": encode_audio(A, 22050), "b.flac": encode_audio(B)})
    make_directory(src, {"vad.scp": "a 0.1234:0.5677\nb 0.0013:2\n"})
    run_uttprep("trim_silence", option, src, dst := tmp_path / "out dir")
    tool = ["extract-segments", "scp:wav.scp", "segments"] if "segments" in option else []
    subprocess.run([*(tool or ["wav-copy", "scp:wav.scp"]), "ark:../read"], cwd=dst, check=True)
    read = {utt: samples for utt, (_, samples) in kaldiio.load_ark(str(tmp_path / "read"))}
    np.testing.assert_equal(read, {"a": A[2721:12518, 0], "b": B[21:, 0]})


def test_kaldi_vad_frames_depend_on_rate_and_ark_content(src, tmp_path):
    make_directory(src.parent, {"a.wav": encode_audio(A, 22050)})
    vad = tmp_path / "vad.scp"
    for first in 10, 20:
        voiced = np.float32([0] * first + [1] * (70 - first))
        kaldiio.save_ark(str(tmp_path / "vad.ark"), {"a": voiced, "b": voiced}, str(vad))
        run_uttprep("trim_silence", "--vad", vad, src, tmp_path / "out")
        expected = {"a": A[first * 220 : 70 * 220], "b": B[first * 160 : 70 * 160]}
        np.testing.assert_equal(read_audio(tmp_path / "out"), expected)


def test_bad_utterances_are_all_reported_or_skipped(src, tmp_path):
    make_directory(src.parent, {"half.wav": encode_audio(A)[:9000], "empty.wav": b""})
    causes = {
        "half": ("half.wav", "0:1", "truncated"),
        "empty": ("empty.wav", "0:1", "empty"),
        "dead": ("exit 4 |", "0:1", "exit status 4"),
        "late": ("a.wav", "0:1.2", "ends after the audio"),
        "typo": ("a.wav", "7.0000:9:0000", "line 6: typo"),
        "unlisted": ("a.wav", None, "--missing-vad keep"),
    }
    rows = {"a": ("a.wav", "0:1", "")} | causes
    scp = "".join(f"{utt} {row[0]}\n" for utt, row in rows.items())
    vad = "".join(f"{utt} {row[1]}\n" for utt, row in rows.items() if row[1])
    make_directory(src, {"wav.scp": scp, "vad.scp": vad})
    dst = tmp_path / "out"
    stderr = run_uttprep("trim_silence", src, dst, status=1, cwd=src.parent).stderr
    assert not dst.exists()
    run_uttprep("trim_silence", "--on-error=skip", src, dst, cwd=src.parent)
    assert load_table(dst / "dropped").keys() == causes.keys()
    for utt, reason in load_table(dst / "dropped").items():
        assert causes[utt][2] in reason
        assert f"{utt}: {reason}" in stderr
    assert os.listdir(dst / "audio") == ["a.wav"]


def test_missing_vad_keep(src, tmp_path):
    make_directory(src, {"vad.scp": "b 1:2\nother 0:1\n"})
    process = run_uttprep("trim_silence", "--missing-vad=keep", src, tmp_path / "out")
    np.testing.assert_equal(read_audio(tmp_path / "out"), EXPECTED | {"a": A})
    assert "kept 1 utterance untrimmed" in process.stderr
    assert load_table(tmp_path / "out/flags.audio") == {}


def test_audio_paths_are_distinct_and_inside_dst(src, tmp_path):
    ids = ["../../up", "..", "a/b", "a_b", "A_B", "-n", "é", "$(x)", "x" * 300, "a.wav:12"]
    scp = "".join(f"{utt} {src.parent}/a.wav\n" for utt in ids)
    vad = "".join(f"{utt} 0:0.{number + 10}\n" for number, utt in enumerate(ids))
    make_directory(src, {"wav.scp": scp, "vad.scp": vad})
    run_uttprep("trim_silence", src, dst := tmp_path / "deep/dst")
    expected = {utt: A[: (number + 10) * 160] for number, utt in enumerate(ids)}
    np.testing.assert_equal(read_audio(dst), expected)
    assert {Path(path).parent for path in load_table(dst / "wav.scp").values()} == {dst / "audio"}


def test_output_is_independent_of_nj_and_rerun_is_incremental(src, tmp_path):
    dst = tmp_path / "out"
    run_uttprep("trim_silence", "--fs=8000", src, dst)
    dst.rename(tmp_path / "single")
    run_uttprep("trim_silence", "--fs=8000", "--nj=2", src, dst)
    assert read_all_files(dst) == read_all_files(tmp_path / "single")
    untouched = (dst / "audio/a.wav").stat().st_ino
    make_directory(src, {"vad.scp": "a 0.5:0.9 0.1:0.3\nb 1:1.5\n"})
    run_uttprep("trim_silence", "--fs=8000", src, dst)
    assert (dst / "audio/a.wav").stat().st_ino == untouched
    assert load_table(dst / "utt2dur")["b"] == "0.5"


@pytest.mark.parametrize("audio_format", ["wav", "flac", "flac.ark"])
@pytest.mark.parametrize("limit", [9000, 31000])
def test_full_disk_fails_the_stage(src, tmp_path, audio_format, limit):
    options = ["--on-error=skip", f"--audio-format={audio_format}"]
    process = subprocess.run(
        [sys.executable, "-B", "-m", "uttprep", "trim_silence", *options, src, tmp_path / "out"],
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (limit, limit)),
        capture_output=True,
        text=True,
    )
    assert process.returncode == 1
    assert "Traceback" not in process.stderr
    assert not (tmp_path / "out").exists()


@pytest.mark.parametrize(
    "options", ["--fs=16", "--fs=nan", "--channel=-1", "--mode=segments --channel=0"]
)
def test_invalid_options_are_usage_errors(src, tmp_path, options):
    stderr = run_uttprep("trim_silence", *options.split(), src, tmp_path / "out", status=2).stderr
    assert options.split("=")[0] in stderr


def make_call(directory, **tables):
    """A stereo recording, with one speaker on each channel."""
    files = {
        "call.wav": encode_audio(np.c_[B, -B]),
        "wav.scp": f"call {directory}/call.wav\n",
        "segments": "a call 0.5 1 0\nb call 0.75 2 1\n",
        "vad.scp": "a 0.25:0.5\nb 0.25:1\n",
    }
    return make_directory(directory, files | tables)


def test_each_utterance_gets_its_own_channel(tmp_path):
    trim_silence(make_call(tmp_path / "src"), dst := tmp_path / "dst", channel="mix")
    np.testing.assert_equal(read_audio(dst), {"a": B[12000:16000], "b": -B[16000:28000]})
    assert load_table(dst / "utt2file_and_channel") == {"a": "call 1", "b": "call 2"}
    assert load_table(dst / "flags.audio") == {}


def test_utt2channel_is_omitted_once_audio_is_mono(tmp_path):
    tables = {"segments": "a call 0.5 1\nb call 0.75 2\n", "utt2channel": "b 1\n"}
    run_uttprep("trim_silence", make_call(tmp_path / "src", **tables), dst := tmp_path / "dst")
    np.testing.assert_equal(read_audio(dst), {"a": B[12000:16000], "b": -B[16000:28000]})
    assert not (dst / "utt2channel").exists()
    assert load_table(dst / "flags.audio") == {}


def test_mode_segments_warns_of_audio_that_it_cannot_mix(tmp_path):
    src = make_call(tmp_path / "src", segments="a call 0.5 1\nb call 0.75 2 1\n")
    process = run_uttprep("trim_silence", "--mode=segments", src, tmp_path / "dst")
    assert load_table(tmp_path / "dst/flags.audio") == {"a": "multichannel"}
    assert "--mode edges" in process.stderr


def test_mode_segments_keeps_channels(tmp_path):
    trim_silence(make_call(tmp_path / "src"), dst := tmp_path / "dst", mode="segments")
    assert load_table(dst / "segments") == {"a": "call 0.75 1 0", "b": "call 1 1.75 1"}
    assert load_table(dst / "utt2channel") == {"a": "0", "b": "1"}


def test_mode_none_converts_without_vad(src, tmp_path):
    (src / "vad.scp").unlink()
    tables = {"stm": "a A x 0 1 one\n", "reco2file_and_channel": "a a A\nb b A\n"}
    options = {"mode": "none", "audio_format": "flac"}
    trim_silence(make_directory(src, tables), dst := tmp_path / "dst", **options)
    np.testing.assert_equal(read_audio(dst), {"a": A, "b": B})
    assert {name: (dst / name).read_text() for name in tables} == tables
    assert load_table(dst / "flags.audio") == {}


def test_mode_none_writes_one_file_per_segment(tmp_path):
    trim_silence(make_call(tmp_path / "src"), dst := tmp_path / "dst", mode="none")
    np.testing.assert_equal(read_audio(dst), {"a": B[8000:16000], "b": -B[12000:]})
    assert not (dst / "segments").exists()


def test_mode_none_keeps_timeline_of_scoring_files(tmp_path):
    tables = {
        "segments": "a call-A 0.5 1\nb call-B 0.75 2\n",
        "reco2file_and_channel": "call-A call A\ncall-B call B\n",
        "stm": "call A x 0.5 1 one\ncall B y 0.75 2 two\n",
    }
    scp = "".join(f"call-{side} {tmp_path}/src/call.wav\n" for side in "AB")
    src = make_call(tmp_path / "src", **tables, **{"wav.scp": scp, "utt2channel": "a 0\nb 1\n"})
    trim_silence(src, dst := tmp_path / "dst", mode="none")
    np.testing.assert_equal(read_audio(dst), {"call-A": B, "call-B": -B})
    assert {name: (dst / name).read_text() for name in tables} == tables
    assert not (dst / "utt2channel").exists()
    trim_silence(src, dst, mode="none", fs=8000)
    assert load_table(dst / "utt2num_samples") == {"a": "4000", "b": "10000"}
    assert (dst / "segments").read_text() == tables["segments"]
    trim_silence(src, dst)
    assert not set(tables) & set(os.listdir(dst))
    assert load_table(dst / "utt2file_and_channel") == {"a": "call A", "b": "call B"}


@pytest.mark.parametrize("is_of_utterances", [True, False])
def test_ctm_is_mapped_or_omitted(src, tmp_path, is_of_utterances):
    ctm = "a 1 0.20 0.40 across 0.9\na 1 0.92 0.05 removed 0\nb 1 1.50 0.25 late 1\n"
    ctm += "" if is_of_utterances else "other 1 0 1 word\n"
    make_directory(src, {"ctm": ctm, "utt2untranscribed": "a 0:1\n", "utt2mismatch": "a 1\n"})
    trim_silence(src, dst := tmp_path / "dst")
    assert {"utt2untranscribed", "utt2mismatch"} & set(os.listdir(dst)) == {"utt2mismatch"}
    expected = "a 1 0.10 0.20 across 0.9\na 1 0.60 0.00 removed 0\nb 1 0.50 0.25 late 1\n"
    assert (dst / "ctm").read_text() == expected if is_of_utterances else not (dst / "ctm").exists()


def test_short_data_is_flagged_and_gain_is_logged(src, tmp_path):
    quiet = encode_audio(B.astype(np.int32), subtype="PCM_32")
    make_directory(src.parent, {"a.wav": encode_audio(A)[:-1440], "b.flac": quiet})
    process = run_uttprep("trim_silence", src, dst := tmp_path / "dst")
    np.testing.assert_equal(read_audio(dst), EXPECTED)
    assert load_table(dst / "flags.audio") == {"a": "short_data"}
    assert "b: +96.3 dB" in process.stdout


@pytest.mark.parametrize("options", [[], ["--fs=8000"]])
def test_mixed_sample_rates_cause_a_warning_unless_resampled(tmp_path, options):
    files = {"a.wav": encode_audio(A, 16000), "b.wav": encode_audio(A, 8000)}
    files["wav.scp"] = f"a {tmp_path}/src/a.wav\nb {tmp_path}/src/b.wav\n"
    src = make_directory(tmp_path / "src", files)
    stderr = run_uttprep("trim_silence", "--mode=none", *options, src, tmp_path / "dst").stderr
    assert ("sample rates differ (8000, 16000 Hz)" in stderr) == (not options)
