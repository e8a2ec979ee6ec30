import re
import shutil

import pytest

from helpers import make_directory, run_uttprep
from report.runs import ALIGNMENT, TEXTS, make_corpus, run_recipe


@pytest.fixture(scope="module")
def out(tmp_path_factory):
    directory = tmp_path_factory.mktemp("run_explain")
    corpus = make_corpus(
        directory / "corpus", TEXTS | {"eve-2": ("eng", "so \x1b[2J"), "eve-3": ("eng", "x")}
    )
    (directory / "corpus-9.wav").write_bytes(b"")
    (directory / "vocab").write_text("the\ncat\nsat\non\ntwo\nmat\n")
    options = ["--vocab", directory / "vocab", "--drop-flags", "fast_speech", "--on-error", "skip"]
    return run_recipe(corpus, directory / "out", *options)


def run_explain(out, utt, **environment):
    """The explanation, with each run of spaces as one."""
    process = run_uttprep("explain_utt", out, utt, env={"COLUMNS": "74"} | environment)
    return re.sub(r"\n {15}(?=\D)| +", " ", process.stdout)


def test_explains_every_stage(out):
    explanation = run_explain(out, "ann-1")
    for line in [
        "speaker ann",
        f"audio {out.parent}/corpus-0.wav",
        "length 2.80 s at 16,000 Hz",
        "as given The cat sat on 2 mats.",
        "case the cat sat on two mats",
        "unknown mats",
        f"speech {'·' * 10}{'█' * 20}{'·' * 10}{'█' * 10}{'·' * 6}",
        "cut at 0.00-0.50 1.50-2.00 2.50-2.80 s",
        "left 1.50 s of 2.80 s (54%)",
        "flags none",
        f"kept in {out}/final",
    ]:
        assert f"\n {line}\n" in explanation
    assert re.search("speak The cat sat on two mats", explanation)
    assert "markup" not in explanation
    assert "note" not in explanation


def test_filtered_utterance_keeps_its_flags(out):
    explanation = run_explain(out, "ann-3")
    assert "flag fast_speech (too much text for the audio: 113.3 letters per second" in explanation
    assert "dropped in stage 5, filter_data_dir: flagged fast_speech\n" in explanation


def test_shows_drop_by_earlier_stage(out):
    assert re.search(r"dropped in stage \d, \w+: .*the file is empty", run_explain(out, "eve-3"))


def test_unknown_id_suggests_similar_ids(out):
    assert (
        "similar ids are:\n  bob-2\n" in run_uttprep("explain_utt", out, "Bob_2", status=1).stderr
    )
    assert "ids look like:\n  ann-1\n" in run_uttprep("explain_utt", out, "zzz", status=1).stderr


def test_escapes_control_characters_and_supports_ascii_terminal(out):
    assert r"as given so \x1b[2J" in run_explain(out, "eve-2")
    assert f"speech {'.' * 10}{'#' * 20}" in run_explain(out, "bob-2", PYTHONIOENCODING="ascii")


def test_accepts_stage_directory_as_out(out):
    assert run_explain(out / "final", "ann-1") == run_explain(out, "ann-1")


def test_incomplete_run_with_edited_text(out, tmp_path):
    for name in "raw", "clean", "tokenized":
        shutil.copytree(out / name, tmp_path / name)
    make_directory(tmp_path, {"tokenized/text": "ann-1 by hand\n"})
    explanation = run_explain(tmp_path, "ann-1")
    assert "tokenized by hand\n note the passes now give other text" in explanation
    assert "The run stops at `tokenized`" in explanation


def test_reports_stale_stages(out, tmp_path):
    again = shutil.copytree(out, tmp_path / "out")
    run_uttprep(
        "run", "--out", again, "--stage=2", "--stop-stage=2", "--lang=und", "--markup=plain"
    )
    assert "`tokenized` was redone after `vad`" in run_explain(again, "ann-1")


def test_rejects_directory_without_stages(tmp_path):
    assert "has no stage directories" in run_uttprep("explain_utt", tmp_path, "a", status=1).stderr


@pytest.mark.parametrize("first_ids", [{}, {"utt2old_id": "13_1 x\n1_2 y\n1_3 z\n"}])
def test_resolves_renamed_utterance_by_any_id(tmp_path, first_ids):
    files = {"text": "13_1 One\u00a0Two\n1_2 b\n", "utt2spk": "13_1 13\n1_2 1\n1_3 1\n"}
    src = make_directory(tmp_path / "src", files | first_ids)
    out = run_recipe(src, tmp_path / "out", "--lang=eng", "--rename-utts=true", "--stop-stage=2")
    explanation = run_explain(out, "13-13_1")
    former = "x" if first_ids else "13_1"
    assert f"former id {former}\n" in explanation
    assert "in clean One Two\n" in explanation
    assert "tokenized one two\n" in explanation
    assert explanation == run_explain(out, "13_1") == run_explain(out, former)
    assert "dropped in stage 1" in run_explain(out, "1_3")
    output = run_uttprep("make_report", out).stdout
    assert f"dropped 1 utterance: 1 in {out}/clean/dropped" in output
    assert "0 with embedded audio" in output


def test_resolves_table_id_and_suggests_for_file_name(tmp_path):
    files = {"t.csv": "id,path,text,speaker\ntake 1,a.wav,hi,ann\n", "a.wav": b""}
    out = run_recipe(make_directory(tmp_path / "src", files), tmp_path / "out", "--stop-stage=1")
    assert run_explain(out, "take 1").startswith("ann-take_1\n")
    assert "are:\n  ann-take_1" in run_uttprep("explain_utt", out, "x/take 1.WAV", status=1).stderr


def test_shows_supplied_vad_intervals_under_former_ids(tmp_path):
    src = make_corpus(tmp_path / "src", {"1": ("eng", "a"), "2": ("eng", "b")})
    make_directory(tmp_path, {"src/utt2spk": "1 b\n2 a\n", "mine": "1 1:2\n2 0:1\n"})
    out = run_recipe(src, tmp_path / "out", "--rename-utts=true", "--vad", tmp_path / "mine")
    assert "speech at 1.00-2.00 s\n cut at 0.00-1.00 2.00-2.80 s" in run_explain(out, "b-1")


def test_shows_channel_original_text_and_low_confidence_words(tmp_path):
    files = {"utt2channel": "ann-2 0\n", "text.original": "ann-2 THE CAT!\n"}
    src = make_directory(
        make_corpus(tmp_path / "src", {"ann-2": TEXTS["ann-2"]}), ALIGNMENT | files
    )
    make_directory(src, {"utt2mismatch": "ann-2 1.75\n"})
    explanation = run_explain(run_recipe(src, tmp_path / "out", "--stop-stage=5"), "ann-2")
    assert "src-0.wav, channel 0\n" in explanation
    assert "original THE CAT!\n as given The cat" in explanation
    assert "mismatch 1.75" in explanation
    assert "doubtful sat (0.40 s), mat (1.10 s)\n" in explanation
    assert "2 of 6 words are doubtful" in explanation
