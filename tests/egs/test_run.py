import os
import re
import shutil
import subprocess
import sys

import pytest
import soundfile

from helpers import ROOT, load_table, make_directory, read_all_files, run_uttprep

STAGES = ["raw", "clean", "tokenized", "vad", "trimmed", "final"]


@pytest.fixture
def out(tmp_path):
    return tmp_path / "out"


@pytest.fixture
def run(corpus, out):
    def run_recipe(*options, **keywords):
        return run_uttprep(
            "run", "--src", corpus, "--lang", "eng", "--out", out, *options, **keywords
        )

    return run_recipe


def list_rebuilt(process):
    """The directories that a call wrote."""
    return re.findall(r"; wrote .*/(\w+)$", process.stdout, re.MULTILINE)


def read_audio_inodes(out):
    """Equal only while no file has been written again."""
    return {path.name: path.stat().st_ino for path in (out / "trimmed/audio").rglob("*.wav")}


def test_real_speech_loses_no_utterance_and_a_second_call_skips_all(test_data, out):
    options = ["--src", test_data / "speech/librispeech", "--lang", "eng", "--out", out]
    run_uttprep("run", *options, "--nj", 2)
    before = sum(soundfile.info(path).duration for path in load_table(out / "raw/wav.scp").values())
    after = [soundfile.info(path).duration for path in load_table(out / "final/wav.scp").values()]
    assert len(after) == len(load_table(out / "final/text")) == 104
    assert 0.75 <= sum(after) / before <= 0.93
    assert run_uttprep("run", *options).stdout.count("skipped") == 7


def test_each_stage_leaves_a_directory_and_a_log_and_the_corpus_is_untouched(run, corpus, out):
    before = read_all_files(corpus)
    assert list_rebuilt(run()) == STAGES
    assert read_all_files(corpus) == before
    assert load_table(out / "final/text")["ann-1"] == "it cost five dollars"
    assert len(os.listdir(out / "log")) == 7
    assert "4 utterances" in (out / "log/4_trim_silence.log").read_text()
    run_uttprep("validate_data_dir", "--no-feats", "--check-audio", "true", out / "final")


def test_a_change_rebuilds_only_what_it_affects(run, corpus, out):
    run()
    trimmed = read_audio_inodes(out)
    assert list_rebuilt(run("--min-duration", 0.1)) == ["final"]

    (corpus / "text").write_text((corpus / "text").read_text().replace("$5", "$6"))
    # With no model to be had, a stage that tried to detect anything would fail.
    run(env={"XDG_CACHE_HOME": str(out / "cache"), "PIP_NO_INDEX": "1", "PIP_FIND_LINKS": ""})
    assert load_table(out / "final/text")["ann-1"] == "it cost six dollars"
    assert read_audio_inodes(out) == trimmed

    shutil.copyfile(corpus / "audio/bob-2.flac", corpus / "audio/ann-1.flac")
    assert list_rebuilt(run()) == ["vad", "trimmed", "final"]
    durations = load_table(out / "final/utt2dur")
    assert durations["ann-1"] == durations["bob-2"]
    assert {name for name, _ in read_audio_inodes(out).items() - trimmed.items()} == {"ann-1.wav"}


def test_edited_intervals_are_applied_and_never_silently_lost(run, corpus, out):
    run("--stop-stage", 3)
    assert not (out / "trimmed").exists()
    lines = (out / "vad/vad.scp").read_text().splitlines()
    (out / "vad/vad.scp").write_text("\n".join(["ann-1 0.25:0.75", *lines[1:]]))

    def get_duration():
        return soundfile.info(load_table(out / "final/wav.scp")["ann-1"]).duration

    run_uttprep("run", "--out", out, "--stage", 4)
    assert get_duration() == pytest.approx(0.5, abs=1e-4)
    (corpus / "text").write_text((corpus / "text").read_text().replace("$5", "$6"))
    run()
    assert get_duration() == pytest.approx(0.5, abs=1e-4)
    assert "vad.scp" in run("--pad-end", 0, status=1).stderr
    assert load_table(out / "vad/vad.scp")["ann-1"] == "0.25:0.75"


def test_the_corpus_own_intervals_are_used(run, corpus, out):
    make_directory(
        corpus, {"vad.scp": "".join(f"{utt} 0:1\n" for utt in load_table(corpus / "text"))}
    )
    run()
    assert set(map(float, load_table(out / "final/utt2dur").values())) == {1.0}


def test_gaps_in_the_corpus_own_intervals_are_reported(run, corpus, out):
    make_directory(corpus, {"vad.scp": "ann-1 0:1\nann-2 0:1\nbob-2 0:1\n"})
    assert "bob-1: it has no line in" in run(status=1).stderr
    run("--missing-vad", "keep")
    durations = load_table(out / "final/utt2dur")
    assert float(durations["ann-1"]) == 1 < float(durations["bob-1"])


def test_a_changed_line_of_given_intervals_trims_one_recording(run, corpus, tmp_path, out):
    run("--format", "kaldi")
    intervals = "".join(f"{utt} 0:1\n" for utt in load_table(corpus / "text"))
    run("--vad", make_directory(tmp_path, {"vad.scp": intervals}) / "vad.scp")
    trimmed = read_audio_inodes(out)
    run(
        "--vad",
        make_directory(tmp_path, {"vad.scp": intervals.replace("0:1", "0:2", 1)}) / "vad.scp",
    )
    assert {name for name, _ in read_audio_inodes(out).items() - trimmed.items()} == {"ann-1.wav"}


def test_a_corpus_with_no_transcripts_is_trimmed(run, corpus, out):
    (corpus / "text").unlink()
    run()
    assert len(load_table(out / "final/wav.scp")) == 4


def test_a_corpus_with_no_audio_is_tokenized(run, corpus, out):
    (corpus / "wav.scp").unlink()
    assert "no audio" in run().stdout
    assert load_table(out / "final/text")["ann-1"] == "it cost five dollars"


def test_several_sets_share_settings_and_test_sets_are_not_filtered(make_corpus, tmp_path, out):
    for name in ("train", "test_clean", "unseen"):
        make_corpus(tmp_path / name)
    make_directory(tmp_path, {"drop": "bob-1\n"})
    options = ["--sets", "train test_clean", "--test-sets", "unseen", "--case", "upper"]
    options += ["--drop-list", tmp_path / "drop"]
    run_uttprep("run", "--src", tmp_path, "--lang", "en", "--out", out, *options)
    texts = [load_table(out / name / "final/text") for name in ("train", "test_clean", "unseen")]
    assert [len(text) for text in texts] == [3, 4, 4]
    assert {text["ann-1"] for text in texts} == {"IT COST FIVE DOLLARS"}


def test_the_command_line_overrides_a_config_file(run, tmp_path, out):
    make_directory(tmp_path, {"conf": "lang=fra\ncase=upper\nstop_stage=2\n"})
    assert list_rebuilt(run("--config", tmp_path / "conf")) == STAGES[:3]
    assert load_table(out / "tokenized/text")["ann-1"] == "IT COST FIVE DOLLARS"


@pytest.mark.parametrize(
    ("options", "status", "message"),
    [
        (["--lang", "notalanguage"], 2, "notalanguage"),
        (["--src", "nowhere"], 1, "nowhere does not exist"),
        (["--vocab", "nowhere"], 1, "--vocab nowhere"),
        (["--pad-end", "-1"], 2, "--pad-end"),
        (["--stage", "5", "--stop-stage", "2"], 2, "there is no stage"),
        (["--cmd", "nowhere.pl"], 2, "nowhere.pl"),
        (["--colour", "blue"], 2, "--colour"),
        (["--mode", "segments", "--fs", "8000"], 2, "writes no audio"),
        (["--min-duration", "5", "--max-duration", "1"], 2, "is more than"),
    ],
)
def test_a_bad_option_is_rejected_before_any_work(run, out, options, status, message):
    output = run(*options, status=status).stderr
    assert message in output and output.count("error:") == 1
    assert not out.exists()


@pytest.mark.parametrize("fault", ["missing audio", "bad interval"])
def test_bad_data_gets_one_message_and_leaves_nothing_half_written(run, corpus, out, fault):
    if fault == "missing audio":
        (corpus / "audio/bob-1.flac").unlink()
    else:
        make_directory(corpus, {"vad.scp": "ann-1 0:1\nann-2 0:1\nbob-1 7.0:9:0\nbob-2 0:1\n"})
    output = run(status=1).stderr
    assert "bob-1" in output and output.count("error:") == 1
    assert not (out / "trimmed").exists()
    run("--on-error", "skip")
    assert list(load_table(out / "final/text")) == ["ann-1", "ann-2", "bob-2"]


def test_run_sh_runs_directly_and_its_help_lists_the_stages():
    environment = os.environ | {"PYTHON": sys.executable}
    output = subprocess.check_output([ROOT / "egs/TEMPLATE/run.sh", "--help"], env=environment)
    assert all(f"OUT/{name}".encode() in output for name in STAGES)
    assert b"--audio-format" in output


@pytest.mark.slurm
def test_sbatch_gives_the_text_and_audio_of_a_local_run_after_a_failure(run, corpus, out):
    run()
    expected = read_all_files(out / "final"), read_all_files(out / "trimmed/audio")
    shutil.rmtree(out)
    audio = corpus / "audio/bob-1.flac"
    audio.rename(corpus / "audio/away")
    assert "bob-1" in run("--cmd", "sbatch", "--nj", 4, status=1).stderr
    (corpus / "audio/away").rename(audio)
    assert "reusing 3 of 4" in run("--cmd", "sbatch", "--nj", 4).stdout
    assert (read_all_files(out / "final"), read_all_files(out / "trimmed/audio")) == expected


def test_test_sets_are_converted_but_not_cut(make_corpus, tmp_path, out):
    for name in ("latest", "test"):
        make_corpus(tmp_path / name)

    def get_kept_ratio(name):
        paths = [load_table(out / name / stage / "wav.scp")["ann-1"] for stage in ("final", "raw")]
        assert soundfile.info(paths[0]).samplerate == 8000
        return soundfile.info(paths[0]).duration / soundfile.info(paths[1]).duration

    run_uttprep(
        "run",
        "--src",
        tmp_path,
        "--sets",
        "latest test",
        "--lang",
        "en",
        "--out",
        out,
        "--fs",
        8000,
    )
    assert get_kept_ratio("latest") < 0.9
    assert get_kept_ratio("test") == pytest.approx(1, abs=1e-4)
    run_uttprep("run", "--out", out, "--trim-test-sets", "true")
    assert get_kept_ratio("test") == get_kept_ratio("latest")
