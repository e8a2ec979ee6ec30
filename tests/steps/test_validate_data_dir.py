import shutil

import pytest

from datadir.cases import AGREED, CASES, DIFFERENT
from datadir.tools import (
    SEGMENTED,
    UTTS,
    VALID,
    build_corpus,
    format_table,
    run_command,
    run_kaldi_script,
    write_silence,
)
from helpers import ROOT, make_directory, read_all_files, run_uttprep


@pytest.mark.parametrize("name", CASES)
def test_validator_verdict(name, tmp_path):
    case = CASES[name]
    output = run_command(
        "validate_data_dir",
        *case.flags.split(),
        case.write_files(tmp_path),
        status=int(bool(case.message)),
    )
    assert (case.message or "is valid") in output


def test_verdicts_match_kaldi_except_for_listed_differences():
    assert [name for name, case in AGREED.items() if case.kaldi == bool(case.message)] == []
    assert [name for name, case in DIFFERENT.items() if case.kaldi != bool(case.message)] == []


@pytest.mark.parametrize("name", CASES)
def test_kaldi_still_gives_the_recorded_verdict(name, tmp_path, kaldi_s5):
    case = CASES[name]
    status = run_kaldi_script(
        kaldi_s5, "validate_data_dir", *case.flags.split(), case.write_files(tmp_path)
    )
    assert (status == 0) == case.kaldi


def test_all_problems_are_counted_and_examples_are_truncated(tmp_path):
    files = build_corpus([20, 20])
    files["utt2dur"] = files["utt2dur"].replace("\n", "\r\n")
    files["text"] = files["text"].replace("s001-0003 said", "s001-0003 <s>")
    output = run_command("validate_data_dir", make_directory(tmp_path, files), status=1)
    assert "41 problems of 2 kinds" in output
    assert "line 5\n    ... and 35 more\n  fix_data_dir repairs this." in output
    assert "line 24: <s> in s001-0003" in output
    assert "line 40\n" in run_command("validate_data_dir", "--show", 40, tmp_path, status=1)


def test_unreadable_table_hides_no_other_problem(tmp_path):
    make_directory(tmp_path, VALID | {"text": b"ann-1 \xe9\n", "utt2dur": format_table(UTTS, 0, 1)})
    output = run_command("validate_data_dir", tmp_path, status=1)
    assert "iconv" in output
    assert "ann-1 0" in output


def test_features_can_be_required(tmp_path):
    output = run_command(
        "validate_data_dir", "--no-feats", "false", make_directory(tmp_path, VALID), status=1
    )
    assert "feats.scp: the file is missing" in output


def test_non_kaldi_tables_only_give_warnings(tmp_path):
    ours = {
        "text.faked": format_table(UTTS[1:], "x"),
        "flags": "zed clipping\n",
        "dropped": "z why\na b\n",
    }
    output = run_command("validate_data_dir", make_directory(tmp_path, VALID | ours))
    assert "text.faked: utterance of utt2spk missing" in output
    assert "flags: utterance not in utt2spk" in output
    assert "flags: utterance of" not in output
    assert "dropped" not in output


def test_escape_codes_do_not_reach_the_terminal(tmp_path):
    make_directory(tmp_path, VALID | {"text": VALID["text"].replace("yes", "\x1b[2J")})
    assert "<U+001B>[2J" in run_command("validate_data_dir", tmp_path, status=1)


def test_any_locale_and_a_space_in_the_path(tmp_path):
    directory = make_directory(
        tmp_path / "my data", VALID | {"text": VALID["text"].replace("no", "né")}
    )
    before = read_all_files(directory)
    assert "is valid" in run_uttprep("validate_data_dir", directory, env={"LC_ALL": "POSIX"}).stdout
    assert read_all_files(directory) == before


@pytest.mark.parametrize("nj", [1, 3])
def test_check_audio_names_each_bad_recording(tmp_path, nj):
    good = write_silence(tmp_path / "good.wav", 1)
    (tmp_path / "cut.wav").write_bytes(good.read_bytes()[:4000])
    entries = [good, tmp_path / "cut.wav", tmp_path / "absent.wav", "exit 3 |", f"cat {good} |"]
    directory = make_directory(tmp_path / "data", VALID | {"wav.scp": format_table(UTTS, *entries)})
    run_command("validate_data_dir", directory)
    output = run_command(
        "validate_data_dir", "--check-audio", "true", "--nj", nj, directory, status=1
    )
    found = dict(line.strip().split(": ", 1) for line in output.splitlines() if line[:4] == "    ")
    assert list(found) == ["ann-2", "bob-1", "bob-2"]
    assert "truncated" in found["ann-2"]
    assert "no such file" in found["bob-1"]
    assert "exit status 3" in found["bob-2"]


def test_check_audio_finds_a_segment_past_the_end(tmp_path):
    audio = write_silence(tmp_path / "four.wav", 4)
    files = SEGMENTED | {"wav.scp": format_table(["recA", "recB", "recC"], audio)}
    output = run_command(
        "validate_data_dir", "--check-audio", make_directory(tmp_path / "data", files), status=1
    )
    assert "1 problem:\nsegments: a segment or channel outside its audio\n    cy-1: " in output


def test_check_audio_detects_corrupt_compressed_file(tmp_path):
    whole = shutil.copy(min((ROOT / "local/demo_corpus").glob("*.flac")), tmp_path / "whole.flac")
    data = whole.read_bytes()
    (tmp_path / "bad.flac").write_bytes(data[:9000] + bytes(3000) + data[12000:])
    files = VALID | {"wav.scp": format_table(UTTS, tmp_path / "bad.flac", whole)}
    output = run_command(
        "validate_data_dir", "--check-audio", make_directory(tmp_path / "data", files), status=1
    )
    assert "1 problem" in output
    assert "unreadable audio" in output


def test_check_audio_reports_stale_utt2dur(tmp_path):
    audio = write_silence(tmp_path / "a.wav", 2)
    files = VALID | {"wav.scp": format_table(UTTS, audio), "utt2dur": format_table(UTTS, 5, 2)}
    directory = make_directory(tmp_path / "data", files)
    output = run_command("validate_data_dir", "--check-audio", directory, status=1)
    assert "1 problem:\nutt2dur: a duration that differs from the audio\n    ann-1: 5 s" in output
