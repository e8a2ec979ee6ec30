"""Every runner keeps the same promises.

Slurm's cases need a running Slurm, and those of Kaldi's runners need $KALDI_ROOT.
"""

import os
import shutil
import signal
import subprocess
import sys

import pytest

from helpers import is_running, load_table, make_directory, read_all_files, wait_until
from uppercase_stage import StageRunner

# Treats its arguments as Kaldi's runners do: every JOB replaced, then parsed again by bash.
MOCK_KALDI_RUNNER = """
import subprocess, sys
_, option, size, numbers, log, *command = sys.argv
assert (option, size) == ("--mem", "2G")
jobs = [
    subprocess.Popen(f"({' '.join(command)}) >{log} 2>&1".replace("JOB", str(n)), shell=True)
    for n in range(1, int(numbers.removeprefix("JOB=1:")) + 1)
]
sys.exit(any([job.wait() for job in jobs]))
"""
SPECIAL_CHARACTER_PATH = """my "JOBS", it's 100%a"""


@pytest.fixture(
    params=[
        "local",
        "mock_kaldi",
        "run.pl",
        pytest.param("sbatch", marks=pytest.mark.slurm),
        pytest.param("slurm.pl", marks=pytest.mark.slurm),
    ]
)
def cmd(request, tmp_path, monkeypatch):
    """A value for --cmd, in a recipe's directory whose path is as awkward as the data's."""
    recipe = tmp_path / SPECIAL_CHARACTER_PATH / "s5"
    recipe.mkdir(parents=True)
    (recipe / "path.sh").touch()
    monkeypatch.chdir(recipe)
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    if request.param == "mock_kaldi":
        (recipe / "runner").write_text(f"#!{sys.executable}{MOCK_KALDI_RUNNER}")
        (recipe / "runner").chmod(0o755)
        return "./runner --mem 2G"
    if request.param.endswith(".pl"):
        (recipe / "utils").symlink_to(request.getfixturevalue("kaldi_s5") / "utils")
        return f"utils/{request.param} --mem 1G"
    return {"local": "local", "sbatch": "sbatch --mem=1G --time 5"}[request.param]


@pytest.fixture
def stage(tmp_path):
    return StageRunner(tmp_path / SPECIAL_CHARACTER_PATH / "data")


def test_a_failed_job_is_shown_and_alone_resumed_to_the_bytes_of_one_local_job(cmd, stage):
    stage()
    expected = read_all_files(stage.dst)
    shutil.rmtree(stage.dst)

    (stage.trace / "u5.crash").touch()
    output = stage("--nj", 4, "--cmd", cmd, status=1)
    assert "1 job failed" in output and "injected crash in u5" in output
    assert not stage.dst.exists()
    first = stage.list_executed_tasks()
    assert len(set(first.values())) == 4
    if "sbatch" in cmd:
        assert {index for _, index in first.values()} == {"1", "2", "3", "4"}

    (stage.trace / "u5.crash").unlink()
    stage("--nj", 4, "--cmd", cmd)
    assert "u5" in stage.list_executed_tasks() and len(stage.list_executed_tasks()) == 2
    assert read_all_files(stage.dst) == expected
    assert not [name for name in os.listdir() + os.listdir(stage.directory) if name.startswith(".")]


def test_ctrl_c_stops_the_jobs(cmd, stage):
    for n in range(8):
        (stage.trace / f"u{n}.hang").touch()
    process = stage.start_process("--nj", 4, "--cmd", cmd)
    wait_until(lambda: len(stage.list_executed_tasks()) >= 2)
    process.send_signal(signal.SIGINT)
    assert "interrupted" in process.communicate()[0]
    assert process.returncode == 130
    wait_until(lambda: not any(is_running(pid) for pid, _ in stage.list_executed_tasks().values()))
    if "sbatch" in cmd or "slurm" in cmd:
        queued = ["squeue", "--noheader", "--format=%j", f"--user={os.getuid()}"]
        wait_until(lambda: b"uttprep" not in subprocess.check_output(queued))


def test_local_jobs_die_with_their_stage_and_finished_ones_are_kept(stage):
    (stage.trace / "u7.hang").touch()
    process = stage.start_process("--nj", 2)
    wait_until(lambda: any(stage.directory.glob(".dst.unfinished/*/.uttprep/*.results")))
    wait_until(lambda: "u7" in stage.list_executed_tasks())
    process.kill()
    process.communicate()
    wait_until(lambda: not is_running(stage.list_executed_tasks()["u7"][0]))
    (stage.trace / "u7.hang").unlink()
    stage("--nj", 2)
    assert len(stage.list_executed_tasks()) == 4
    assert len(load_table(stage.dst / "text")) == 8


def test_a_runner_that_is_missing_or_refuses_is_named(stage):
    assert "utils/slurm.pl is not an executable" in stage("--cmd", "utils/slurm.pl", status=2)
    assert "over quota" in stage("--cmd", "sh -c 'echo over quota; exit 1'", status=1)


MOCK_SBATCH = """#!/usr/bin/env bash
echo "$@" >"$(dirname "$0")/arguments"
array=$(grep -o -- '--array=1-[0-9]*' <<<"$*" | tail -1)
for index in $(seq "${array##*-}"); do
  bash "${!#}" "$index"
  # As after preemption: the job runs again, first with its results and then without.
  bash "${!#}" "$index"
  ((index > 1)) || { rm "$DATA_DIRECTORY"/.dst.unfinished/*/.uttprep/*.results; bash "${!#}" 1; }
done
"""


def test_sbatch_respects_array_limits_and_requeued_jobs_change_no_byte(
    stage, tmp_path, monkeypatch
):
    stage()
    expected = read_all_files(stage.dst)
    shutil.rmtree(stage.dst)
    mocks = {"sbatch": MOCK_SBATCH, "scontrol": "#!/bin/sh\necho 'MaxArraySize  = 3'\n"}
    for path in make_directory(tmp_path / "bin", mocks).iterdir():
        path.chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path / "bin"), prepend=os.pathsep)
    monkeypatch.setenv("DATA_DIRECTORY", str(stage.directory))
    monkeypatch.chdir(tmp_path)
    stage("--nj", 1200, "--cmd", "sbatch --array=1-1200%50")
    assert "--wait --array=1-2%50" in (tmp_path / "bin/arguments").read_text()
    assert read_all_files(stage.dst) == expected
