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
    run_uttprep("run", "--out", out, "--stage", 4, "--case", "upper", status=2)
    run_uttprep("run", "--out", out, "--stage", 4, "--lang", "eng")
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


def test_review_survives_a_repeated_first_call_until_it_is_cleared(out, corpus, tmp_path):
    first_call = ["run", "--src", corpus, "--lang", "eng", "--out", out]
    corrections = make_directory(tmp_path, {"fixes": "ann-1 It was free.\n"}) / "fixes"
    run_uttprep("run", "--out", out, "--text-corrections", corrections)
    run_uttprep(*first_call)
    text = load_table(out / "final/text")
    assert text["ann-1"] == "it was free" and "bob-2" not in text
    run_uttprep(*first_call, "--drop-list", "none")
    run_uttprep("run", "--out", out, "--text-corrections", "NONE")
    text = load_table(out / "final/text")
    assert text["ann-1"] == "it cost five dollars" and "bob-2" in text


@pytest.mark.parametrize("has_saved_options", [True, False])
def test_moved_drop_list_stops_the_run(out, corpus, tmp_path, has_saved_options):
    if not has_saved_options:
        (out / ".run.json").unlink()
    first_call = ["run", "--src", corpus, "--lang", "eng", "--out", out]
    (tmp_path / "drop").rename(tmp_path / "moved")
    assert "--drop-list none" in run_uttprep(*first_call, status=1).stderr
    run_uttprep(*first_call, "--drop-list", tmp_path / "moved")
    assert "bob-2" not in load_table(out / "final/text")


def test_review_of_another_corpus_stops_the_run(out, make_corpus, tmp_path):
    call = ["run", "--src", make_corpus(tmp_path / "other"), "--lang", "eng", "--out", out]
    assert f"is a review of {tmp_path}/corpus" in run_uttprep(*call, status=2).stderr
    run_uttprep(*call, "--drop-list", "none")
    assert "bob-2" in load_table(out / "final/text")


def test_option_of_a_stage_that_will_not_run_stops_the_run(out, corpus, tmp_path):
    make_directory(tmp_path, {"fixes": "ann-1 It was free.\n", "conf": "case=upper\n"})
    saved = (out / ".run.json").read_bytes()
    for options, stage in {
        "--stage 4 --text-corrections fixes": "2, tokenize_text",
        "--stage 4 --config conf": "2, tokenize_text",
        "--stage 4 --pad-end 1": "3, compute_vad",
        "--stage 5 --segment true": "4, segment_data",
        "--stage 6 --drop-list none": "5, filter_data_dir",
        "--stop-stage 3 --min-duration 1": "5, filter_data_dir",
        "--min-segment-duration 3": "4, segment_data",
        "--textgrid true": "4, align_text",
    }.items():
        process = run_uttprep("run", "--out", out, *options.split(), status=2, cwd=tmp_path)
        assert f"belongs to stage {stage}" in process.stderr
    assert (out / ".run.json").read_bytes() == saved

    repeated = ["--src", corpus, "--lang", "eng", "--fs", 8000, "--drop-list", tmp_path / "drop"]
    run_uttprep("run", "--out", out, "--stage", 6, "--nj", 1, *repeated)
    make_directory(tmp_path, {"drop": "bob-1\n"})
    assert "--stage 5" in run_uttprep("run", "--out", out, "--stage", 6, status=2).stderr


def test_option_of_a_later_stage_is_saved_in_a_new_out(corpus, tmp_path):
    out = tmp_path / "out"
    run_uttprep(
        "run", "--src", corpus, "--lang", "eng", "--out", out, "--stop-stage=3", "--fs=8000"
    )
    run_uttprep("run", "--out", out, "--stage", 4)
    assert soundfile.info(load_table(out / "final/wav.scp")["ann-1"]).samplerate == 8000


def test_detector_option_with_supplied_intervals_stops_the_run(corpus, tmp_path):
    make_directory(corpus, {"vad.scp": "ann-1 0:1\nann-2 0:1\nbob-1 0:1\nbob-2 0:1\n"})
    options = ["--src", corpus, "--lang", "eng", "--out", tmp_path / "out", "--pad-end", 1]
    assert "--pad-end belongs to stage 3" in run_uttprep("run", *options, status=2).stderr


def test_sets_are_recovered_without_saved_options(make_corpus, tmp_path):
    out = tmp_path / "out"
    for name in ("train", "dev"):
        make_corpus(tmp_path / name)
    options = ["--out", out, "--stop-stage", 2]
    run_uttprep("run", "--src", tmp_path, "--sets", "train dev", "--lang", "eng", *options)
    (out / ".run.json").unlink()
    output = run_uttprep("run", "--stage", 1, *options).stdout
    assert "--sets train dev" in output and output.count("skipped") == 4
    assert "no stage" in run_uttprep("run", "--out", out, "--stage", 9, status=2).stderr


def test_saved_set_name_is_not_resolved_as_a_path(make_corpus, tmp_path):
    make_corpus(tmp_path / "train")
    options = ["--src", ".", "--sets", "train", "--stop-stage", 0]
    run_uttprep("run", "--out", "out", *options, cwd=tmp_path)
    run_uttprep("run", "--out", tmp_path / "out", "--stop-stage", 1)
    assert (tmp_path / "out/train/clean/text").is_file()
