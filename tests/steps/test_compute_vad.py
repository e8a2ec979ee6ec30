import os
import shutil
import subprocess

import kaldiio
import numpy as np
import pytest
import soundfile
import soxr

from helpers import load_table, make_directory, read_all_files, run_uttprep
from uttprep import VADScpReader, detect_speech, trim
from uttprep.jobs.task import Task
from uttprep.stage.recordings import Recording, UtteranceSegment
from uttprep.steps.compute_vad import compute_vad
from uttprep.vad.model import load_upstream_model
from uttprep.vad.scp import load_intervals
from uttprep.workers.detection import DetectionRequest, tasks
from vad.signals import RATE, assert_intervals_match, load_phrase, load_sentences, make_signal


def make_corpus(directory, clips, **files):
    """Each clip is samples at 16 kHz, or samples and a rate."""
    directory.mkdir()
    for name, clip in clips.items():
        soundfile.write(
            directory / f"{name}.wav", *(clip if isinstance(clip, tuple) else (clip, RATE))
        )
    listing = "".join(f"{name} {directory / name}.wav\n" for name in clips)
    return make_directory(directory, {"wav.scp": listing, **files})


@pytest.fixture
def src(tmp_path):
    clips = {
        "a": make_signal(1, 4, seconds=6),
        "b": (soxr.resample(make_signal(2, seconds=4), RATE, 22050), 22050),
        "hiss": make_signal(seconds=2),
    }
    return make_corpus(tmp_path / "src", clips, text="a one\nb two\nhiss\n")


@pytest.fixture
def dst(tmp_path):
    return tmp_path / "dst"


@pytest.fixture
def offline(tmp_path):
    """The environment of a new user with no package index."""
    home = {"HOME": str(tmp_path / "home"), "XDG_CACHE_HOME": str(tmp_path / "home")}
    return home | {"PIP_CONFIG_FILE": os.devnull, "PIP_NO_INDEX": "1", "PIP_FIND_LINKS": ""}


def test_writes_intervals_and_flags(src, dst):
    assert "no speech in 1 utterance" in run_uttprep("compute_vad", src, dst).stderr
    speech = VADScpReader(dst / "vad.scp")
    assert_intervals_match(speech["a"], [1, 4])
    assert_intervals_match(speech["b"], [2])
    assert speech.data["hiss"] == "0.0000:2.0000"
    assert load_table(dst / "flags.vad") == {"hiss": "no_speech"}
    assert load_table(dst / "text") == load_table(src / "text")
    assert [path.name for path in dst.glob(".*")] == [".uttprep"]
    for utt in "ab":
        assert speech[utt] == detect_speech(*soundfile.read(src / f"{utt}.wav"))


def test_options_reach_the_detector(src, dst):
    options = {"threshold": 0.9, "min_speech": 0.2, "min_silence": 3, "pad_start": 0, "pad_end": 1}
    run_uttprep("compute_vad", *(f"--{name}={value}" for name, value in options.items()), src, dst)
    [interval] = VADScpReader(dst / "vad.scp")["a"]
    assert [interval] == detect_speech(*soundfile.read(src / "a.wav"), **options)
    assert (
        "between 0 and 1" in run_uttprep("compute_vad", "--threshold=50", src, dst, status=2).stderr
    )


def test_option_of_other_method_logs_warning(src, dst):
    done = run_uttprep("compute_vad", "--method=energy", "--threshold=0.9", src, dst)
    assert "--threshold has no effect" in done.stderr


def test_end_is_within_espnets_samples_and_keeps_our_last_sample(tmp_path, dst):
    generator = np.random.default_rng(0)
    speech = np.tile(load_phrase(), 3)
    rates = [8000, 16000, 22050, 44100]
    clips = {f"r{rate}": (soxr.resample(speech, RATE, rate)[:-7], rate) for rate in rates}
    segments = {
        f"{name}-{index:03}": (name, round(generator.uniform(0, 1), 5), end)
        for name in clips
        for index, end in enumerate([-1, 3.2, *generator.uniform(1.5, 2.9, 98).round(5).tolist()])
    }
    lines = "".join(f"{key} {name} {start} {end}\n" for key, (name, start, end) in segments.items())
    compute_vad(make_corpus(tmp_path / "src", clips, segments=lines), dst, pad_end=9)
    for key, intervals in VADScpReader(dst / "vad.scp").items():
        name, start, end = segments[key]
        (samples, rate), (first, last) = clips[name], intervals[-1]
        end = 9 if end == -1 else end
        espnet_count = len(samples[int(start * rate) : int(end * rate)])
        for output_rate in rates:
            needed = int(first * output_rate) + int((last - first) * output_rate)
            assert needed <= espnet_count * output_rate // rate
        segment = samples[round(start * rate) : round(end * rate)]
        assert np.array_equal(trim(segment, rate, intervals)[-3:], segment[-3:])


def test_event_token_keeps_audible_event_and_only_that_utterance_is_redone(
    tmp_path, dst, monkeypatch
):
    monkeypatch.setenv("CALLS", str(tmp_path / "calls"))
    samples = make_signal(1, 12, seconds=14)
    samples[6 * RATE : 7 * RATE] += np.random.default_rng(0).normal(0, 0.01, RATE)
    src = make_corpus(tmp_path / "src", {"r": samples})
    pipes = "".join(f"{key} echo {key} >> $CALLS; cat {src}/r.wav |\n" for key in "ab")
    compute_vad(make_directory(src, {"wav.scp": pipes, "text": "a one two\nb one two\n"}), dst)
    assert_intervals_match(VADScpReader(dst / "vad.scp")["b"], [1, 12])
    compute_vad(make_directory(src, {"text": "a one <sil> too\nb one [noise] two\n"}), dst)
    assert_intervals_match(VADScpReader(dst / "vad.scp")["a"], [1, 12])
    assert_intervals_match(VADScpReader(dst / "vad.scp")["b"], [1, 6, 12])
    assert (tmp_path / "calls").read_text().split() == ["a", "b", "b"]


@pytest.mark.parametrize("method", ["silero", "energy"])
def test_utterance_channel_overrides_channel_option(tmp_path, dst, method):
    stereo = np.stack([make_signal(1, seconds=6), make_signal(4, seconds=6)], axis=1)
    files = {"segments": "a r 0 6\nb r 0 6\nc r 0 6\n", "utt2channel": "a 0\nb 1\n"}
    src = make_corpus(tmp_path / "src", {"r": stereo}, **files)
    for channel, starts in (None, [1, 4]), (0, [1]), (1, [4]), ("mix", [1, 4]):
        compute_vad(src, dst, method=method, channel=channel)
        for key, expected in {"a": [1], "b": [4], "c": starts}.items():
            assert_intervals_match(VADScpReader(dst / "vad.scp")[key], expected)


def test_silent_channel_is_flagged_and_missing_channel_is_rejected(tmp_path, dst):
    stereo = np.stack([np.zeros(3 * RATE), make_signal(1, seconds=3)], axis=1)
    src = make_corpus(tmp_path / "src", {"a": stereo})
    run_uttprep("compute_vad", "--channel=0", src, dst)
    assert load_table(dst / "flags.vad") == {"a": "no_speech"}
    assert "channel 2" in run_uttprep("compute_vad", "--channel=2", src, dst, status=1).stderr


@pytest.mark.parametrize("part_seconds", [10, 50])
def test_parts_of_long_recording_match_detect_speech(tmp_path, dst, monkeypatch, part_seconds):
    monkeypatch.setattr(tasks, "_PART_SECONDS", part_seconds)
    samples = make_signal(1, 31.5, 61, 95.7, 140, seconds=150)
    samples[62 * RATE : 80 * RATE] += np.random.default_rng(0).normal(0, 0.05, 18 * RATE)
    segments = {"all": (0, 150), "late": (20, 150), **{f"s{n:02}": (n, n + 4) for n in range(30)}}
    lines = "".join(f"{key} r {start} {end}\n" for key, (start, end) in segments.items())
    clips = {"r": (soxr.resample(samples, RATE, 22050), 22050)}
    src = make_corpus(tmp_path / "src", clips, segments=lines + "bad r 0 400\n")
    compute_vad(src, dst, nj=2, on_error="skip")
    assert list(load_table(dst / "dropped")) == ["bad"]
    stored, rate = soundfile.read(src / "r.wav")
    assert list(VADScpReader(dst / "vad.scp")) == list(segments)
    for key, actual in VADScpReader(dst / "vad.scp").items():
        start, end = segments[key]
        expected = detect_speech(stored[start * rate : end * rate], rate) or [(0, end - start)]
        np.testing.assert_allclose(actual, expected, atol=1e-9)


@pytest.mark.parametrize(
    ("entry", "expected"), [("a.WAV", 10), ("a.mp3", 2), ("sox a.flac -t wav - |", 1)]
)
def test_number_of_parts_depends_on_seekability(entry, expected):
    segment = UtteranceSegment("a", 0, -1, None, DetectionRequest())
    assert len(list(tasks.split_task(Task(Recording("a", entry, [segment]), 4001), 2))) == expected


def test_times_are_segment_relative_and_pipe_runs_once(tmp_path, dst):
    src = make_corpus(tmp_path / "src", {"r": make_signal(1, 6, seconds=8)})
    pipe = f"r echo >> {tmp_path}/calls; cat {src}/r.wav |\n"
    make_directory(src, {"wav.scp": pipe, "segments": "x r 4 -1\ny r 0 3\nz r 3 5\n"})
    run_uttprep("compute_vad", src, dst)
    speech = VADScpReader(dst / "vad.scp")
    assert_intervals_match(speech["x"], [2])
    assert_intervals_match(speech["y"], [1])
    assert speech["z"] == [(0, 2)]
    assert (tmp_path / "calls").read_text() == "\n"


@pytest.mark.parametrize("form", ["espnet", "kaldi"])
def test_output_is_independent_of_nj(tmp_path, dst, form):
    src = make_corpus(tmp_path / "src", {f"u{n}": clip for n, clip in enumerate(load_sentences())})
    run_uttprep("compute_vad", "--format", form, src, dst)
    alone = read_all_files(dst)
    shutil.rmtree(dst)
    run_uttprep("compute_vad", "--format", form, "--nj", 3, src, dst)
    assert read_all_files(dst) == alone


def test_writes_kaldi_format(src, dst):
    run_uttprep("compute_vad", "--format", "kaldi", src, dst)
    voiced = kaldiio.load_scp(str(dst / "vad.scp"))
    assert {utt: len(voiced[utt]) for utt in voiced} == {"a": 598, "b": 399, "hiss": 198}
    assert voiced["hiss"].all()
    assert_intervals_match(VADScpReader(dst / "vad.scp")["a"], [1, 4])
    assert_intervals_match(load_intervals(load_table(dst / "vad.scp")["b"], 22050), [2])


@pytest.mark.skipif(not shutil.which("compute-vad"), reason="Kaldi's programs are not on PATH")
@pytest.mark.parametrize("rate", [8000, 16000, 22050])
def test_energy_method_matches_kaldi(tmp_path, dst, rate):
    speech = np.concatenate(load_sentences())
    speech = speech / 2 + make_signal(seconds=len(speech) / RATE) * 5 + 0.01
    src = make_corpus(tmp_path / "src", {"u": (soxr.resample(speech, RATE, rate), rate)})
    no_smoothing = ["--min-speech=0", "--min-silence=0", "--pad-start=0", "--pad-end=0"]
    run_uttprep("compute_vad", "--method=energy", "--format=kaldi", *no_smoothing, src, dst)
    mfcc = f"compute-mfcc-feats --dither=0 --sample-frequency={rate}"
    features = f"ark:{mfcc} scp:{src}/wav.scp ark:- |"
    subprocess.run(["compute-vad", features, f"ark:{tmp_path}/kaldi.ark"], check=True)
    [(_, expected)] = kaldiio.load_ark(f"{tmp_path}/kaldi.ark")
    assert 0.2 < expected.mean() < 0.9
    assert (kaldiio.load_scp(str(dst / "vad.scp"))["u"] == expected).mean() > 0.998


def test_invalid_utterances_are_reported_or_dropped(src, dst):
    (src / "b.wav").write_bytes((src / "b.wav").read_bytes()[:9000])
    (src / "hiss.wav").unlink()
    (src / "text").unlink()
    make_directory(src, {"segments": "a1 a 0 3\na2 a 5 9\nb1 b 0 1\nh1 hiss 0 1\n"})
    output = run_uttprep("compute_vad", src, dst, status=1).stderr
    assert all(word in output for word in ["3 bad", "past the end", "truncated", "no such file"])
    assert not dst.exists()
    for form in "espnet", "kaldi":
        run_uttprep("compute_vad", "--on-error=skip", "--format", form, src, dst)
        assert list(load_table(dst / "dropped")) == ["a2", "b1", "h1"]
        assert list(load_table(dst / "vad.scp")) == ["a1"]


def test_download_failure_suggests_remedies(src, dst, offline):
    output = run_uttprep("compute_vad", "--nj=2", src, dst, status=1, env=offline).stderr
    assert output.count("could not download") == 1
    assert all(
        word in output for word in ["No matching distribution", "--model", "--method energy"]
    )
    assert not dst.exists()


def test_energy_method_and_user_model_work_offline(src, dst, offline, tmp_path):
    (tmp_path / "model.onnx").write_bytes(load_upstream_model())
    for option in "--method=energy", f"--model={tmp_path}/model.onnx":
        run_uttprep("compute_vad", "--nj=2", option, src, dst, env=offline)
        assert_intervals_match(VADScpReader(dst / "vad.scp")["a"], [1, 4])


def test_cached_rerun_loads_neither_model_nor_numpy(src, dst, offline):
    run_uttprep("compute_vad", src, dst)
    env = offline | {"PYTHONPROFILEIMPORTTIME": "1"}
    skipped = run_uttprep("compute_vad", src, dst, env=env)
    (src / "text").write_text("a new\nb two\nhiss\n")
    carried = run_uttprep("compute_vad", src, dst, env=env)
    assert "skipped" in skipped.stdout
    assert load_table(dst / "text")["a"] == "new"
    assert "numpy" not in skipped.stderr + carried.stderr
