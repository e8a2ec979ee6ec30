"""Later calls on an existing OUT."""

import shutil
import subprocess

import pytest
import soundfile

from helpers import load_table, make_directory, read_all_files, run_uttprep


@pytest.fixture
def out(corpus, tmp_path):
    options = ["--fs", 8000, "--audio-format", "flac", "--drop-list", "drop"]
    make_directory(tmp_path, {"drop": "bob-2\n"})
    run_uttprep("run", "--src", "corpus", "--lang", "eng", "--out", "out", *options, cwd=tmp_path)
    return tmp_path / "out"


@pytest.mark.parametrize("has_saved_options", [True, False])
def test_a_call_without_src_reuses_the_options_of_the_run(out, has_saved_options):
    expected = read_all_files(out / "final")
    if not has_saved_options:  # As in an OUT that only has the records of its stages.
        (out / ".run.json").unlink()
    run_uttprep("run", "--out", out, "--stage", 4)
    assert read_all_files(out / "final") == expected
    assert (
        "--fs 8000 -> 16000" in run_uttprep("run", "--out", out, "--stage", 4, "--fs", 16000).stdout
    )
    run_uttprep("run", "--out", out, "--stage", 4)
    formats = [soundfile.info(path) for path in load_table(out / "final/wav.scp").values()]
    assert [(each.format, each.samplerate) for each in formats] == [("FLAC", 16000)] * 3


def test_audio_replaced_after_detection_stops_trimming(out, corpus):
    shutil.copyfile(corpus / "audio/bob-2.flac", corpus / "audio/ann-1.flac")
    message = run_uttprep("run", "--out", out, "--stage", 4, status=1).stderr
    assert "ann-1" in message and "--stage 3" in message
    run_uttprep("run", "--out", out, "--stage", 3)
    durations = load_table(out / "trimmed/utt2dur")
    assert durations["ann-1"] == durations["bob-2"]


def test_a_copy_of_out_is_rebuilt_to_reference_its_own_audio(out):
    copy = out.with_name("copy")
    subprocess.run(["cp", "-r", out, copy], check=True)
    run_uttprep("run", "--out", copy)
    assert all(path.startswith(str(copy)) for path in load_table(copy / "final/wav.scp").values())


@pytest.mark.parametrize("stage", [0, 5])
def test_durations_follow_audio_that_was_shortened_by_hand(out, stage):
    path = load_table(out / "final/wav.scp")["ann-1"]
    soundfile.write(path, soundfile.read(path)[0][:8000], 8000)
    run_uttprep("run", "--out", out, "--stage", stage)
    assert float(load_table(out / "final/utt2dur")["ann-1"]) == 1
    assert load_table(out / "final/utt2num_samples")["ann-1"] == "8000"


def test_an_ordinary_run_has_no_warning_and_the_last_lines_repeat_each(out, corpus):
    assert run_uttprep("run", "--out", out).stderr == ""
    soundfile.write(corpus / "audio/ann-1.flac", [0.0] * 16000, 16000)
    for _ in range(2):  # The second call skips every stage.
        during, _, summary = run_uttprep("run", "--out", out).stderr.partition(
            "== Warnings of this run\n"
        )
        assert "no speech" in summary and summary == during


def test_converted_audio_is_not_taken_for_replaced_audio(out):
    run_uttprep("trim_silence", "--mode", "none", out / "vad", out / "converted")
    run_uttprep("trim_silence", out / "converted", out / "again")
    assert len(load_table(out / "again/wav.scp")) == 4
