"""A user's copy of run.sh with an inserted block."""

import os
import subprocess
import sys

import pytest
import soundfile

from helpers import ROOT, load_table, make_directory, run_uttprep
from uttprep.stage.pipeline import STANDARD_STAGES, read_pipeline

SHELL_SCRIPT = """#!/bin/sh
echo "prefix $PREFIX"
cp -r "$1" "$2"
grep -v '^bob-2 ' "$1/text" | sed "s/ / $PREFIX /" >"$2/text"
"""
PYTHON_SCRIPT = """import os, shutil, sys
src, dst = sys.argv[1:]
os.makedirs(f"{dst}/audio")
with open(f"{dst}/wav.scp", "w") as table:
    for utt, path in map(str.split, open(f"{src}/wav.scp")):
        print(utt, shutil.copy(path, f"{dst}/audio"), file=table)
"""


@pytest.fixture
def run_copy(tmp_path):
    def run_script(block, *options, status=0):
        script = (ROOT / "egs/TEMPLATE/run.sh").read_text()
        marker = 'if [ "$stage" -le 3 ]'
        block = f'if [ "$stage" -le 2 ] && [ "$stop_stage" -ge 2 ]; then\n  {block}\nfi\n\n'
        (tmp_path / "run.sh").write_text(script.replace(marker, block + marker))
        process = subprocess.run(
            ["bash", "run.sh", "--out", "out", "--method", "energy", *options],
            cwd=tmp_path,
            env=os.environ | {"PYTHON": sys.executable},
            capture_output=True,
            text=True,
            check=False,
        )
        assert process.returncode == status, process.stdout + process.stderr
        return process.stdout + process.stderr

    make_directory(tmp_path, {"prefix.sh": SHELL_SCRIPT, "copy_audio.py": PYTHON_SCRIPT})
    (tmp_path / "prefix.sh").chmod(0o755)
    return run_script


def test_inserted_shell_script_runs_resumes_and_is_shown(run_copy, corpus, tmp_path):
    out, block = tmp_path / "out", "PREFIX=so run_stage 2 prefixed ./prefix.sh"
    run_copy(block, "--src", corpus, "--lang", "eng", "--stop-stage", "2")
    assert "prefix so" in (out / "log/2_prefix.sh.log").read_text()
    run_copy(block, "--stage", "3")
    assert load_table(out / "final/text")["ann-1"] == "so it cost five dollars"
    assert list(load_table(out / "final/wav.scp")) == ["ann-1", "ann-2", "bob-1"]
    assert "in prefixed" in run_uttprep("explain_utt", out, "ann-1").stdout
    assert "in stage 2, prefix.sh" in run_uttprep("explain_utt", out, "bob-2").stdout
    assert "</span> prefixed</td>" in (out / "report.html").read_text()
    assert run_copy(block).count("skipped") == 8

    (tmp_path / "prefix.sh").write_text(SHELL_SCRIPT.replace("/ $PREFIX /", "/ well /"))
    run_copy(block)
    assert load_table(out / "final/text")["ann-1"] == "well it cost five dollars"

    assert f"made by {tmp_path}/run.sh" in run_uttprep("run", "--out", out, status=2).stderr
    run_copy("true")
    assert load_table(out / "final/text")["bob-2"] == "twenty one or twenty two"
    assert read_pipeline(out).stages == [s for s in STANDARD_STAGES.values() if not s.switch]


def test_inserted_python_script_may_write_audio(run_copy, corpus, tmp_path):
    run_copy('run_stage 2 copied "$PYTHON" copy_audio.py', "--src", corpus, "--lang", "eng")
    path = load_table(tmp_path / "out/vad/wav.scp")["ann-1"]
    assert path == f"{tmp_path}/out/copied/audio/ann-1.flac" and soundfile.info(path).frames
    assert "copy_audio.py" in run_uttprep("explain_utt", tmp_path / "out", "ann-1").stdout


@pytest.mark.parametrize(
    ("block", "status", "message"),
    [
        ("run_stage 2 mine false", 1, "false exited with status 1"),
        ("run_stage 2 mine true", 1, "did not create DST"),
        ("run_stage 2 mine ./missing.sh", 1, "./missing.sh is neither"),
        ("run_stage 2 clean ./prefix.sh", 2, "two stages have the NAME 'clean'"),
        ("run_stage mine ./prefix.sh", 2, "expected NUMBER NAME COMMAND"),
    ],
)
def test_failing_block_stops_the_run(run_copy, corpus, tmp_path, block, status, message):
    assert message in run_copy(block, "--src", corpus, "--lang", "eng", status=status)
    assert not (tmp_path / "out/mine").exists() and not (tmp_path / "out/vad").exists()


def test_inserted_export_and_plain_command_leave_the_chain_intact(run_copy, corpus, tmp_path):
    block = 'run_stage 2 exported export_data --format lhotse; touch "$out/plain"'
    assert "directory is out/final" in run_copy(block, "--src", corpus, "--lang", "eng")
    assert (tmp_path / "out/plain").exists() and list(tmp_path.glob("out/exported/*.jsonl*"))


def test_run_sh_records_the_standard_stages(corpus, tmp_path):
    keys = load_table(corpus / "wav.scp")
    segments = "".join(f"{key} {key} 0 1\n" for key in keys)
    # Without words, every stage runs but none loads the aligner.
    make_directory(corpus, {"segments": segments, "text": "".join(f"{key}\n" for key in keys)})
    options = ["--src", corpus, "--lang", "eng", "--out", tmp_path / "out"]
    run_uttprep("run", *options, "--segment", "true", "--retime", "true")
    assert read_pipeline(tmp_path / "out").stages == [*STANDARD_STAGES.values()]
    run_uttprep("run", *options)
    assert "segmented" not in [stage.directory for stage in read_pipeline(tmp_path / "out").stages]


def test_inserted_script_with_new_ids_keeps_its_unchanged_tables(run_copy, corpus, tmp_path):
    """Recording ids stay where there is `segments`, so wav.scp equals that of SRC."""
    segments = "".join(f"{key} {key} 0 1\n" for key in load_table(corpus / "wav.scp"))
    make_directory(corpus, {"segments": segments})
    block = 'run_stage 2 renamed "$PYTHON" -m uttprep copy_data_dir --utt-prefix x-'
    run_copy(block, "--src", corpus, "--lang", "eng", "--stop-stage", "2")
    assert "x-ann-1" in load_table(tmp_path / "out/renamed/segments")
    assert load_table(tmp_path / "out/renamed/wav.scp") == load_table(corpus / "wav.scp")
