"""run.sh under a kill, a full disk and a second run."""

import fcntl
import shutil
import signal
import subprocess
import sys

import pytest

from faults import count_changes, run_with_fault, select_points
from helpers import load_table, make_directory, read_all_files, run_uttprep, wait_until

POINTS = 16


def read_results(out):
    """The content of each visible entry of OUT, except the logs."""
    visible = (path for path in out.glob("[!.]*") if path.name != "log")
    return {
        path.name: read_all_files(path) if path.is_dir() else path.read_bytes() for path in visible
    }


def build_argv(corpus, out, *options):
    return ["run", "--src", corpus, "--lang", "eng", "--out", out, *options]


@pytest.mark.parametrize("kind", ["kill", "full"])
def test_a_first_run_shows_each_result_complete_or_absent(kind, corpus, tmp_path):
    out, source = tmp_path / "out", read_all_files(corpus)
    changes = count_changes(out, *build_argv(corpus, out))
    expected, stopped = read_results(out), 0
    for point in select_points(changes, POINTS):
        shutil.rmtree(out)
        stopped += run_with_fault(kind, point, out, *build_argv(corpus, out)).returncode != 0
        assert read_results(out) == {name: expected[name] for name in read_results(out)}
        run_uttprep(*build_argv(corpus, out))
        assert read_results(out) == expected
        assert not list(out.glob(".*.unfinished"))
    assert stopped >= POINTS - 1
    assert read_all_files(corpus) == source


@pytest.mark.parametrize("kind", ["kill", "full"])
def test_a_rebuild_shows_each_result_old_or_new_and_keeps_a_users_file(kind, corpus, tmp_path):
    out, rebuild_options = tmp_path / "out", ["--stage", 4, "--fs", 8000]
    run_uttprep(*build_argv(corpus, out))
    make_directory(out / "trimmed", {"notes.txt": "listen to bob"})
    shutil.copytree(out, tmp_path / "old")
    old = read_results(out)
    changes = count_changes(out, *build_argv(corpus, out, *rebuild_options))
    new = read_results(out)
    assert new["trimmed"] != old["trimmed"] and "notes.txt" in new["trimmed"]
    for point in select_points(changes, POINTS):
        shutil.rmtree(out)
        shutil.copytree(tmp_path / "old", out)
        run_with_fault(kind, point, out, *build_argv(corpus, out, *rebuild_options))
        assert all(found in (old[name], new[name]) for name, found in read_results(out).items())
        run_uttprep(*build_argv(corpus, out, *rebuild_options))
        assert read_results(out) == new


def start_uttprep(*words, stdout=None):
    # A background job inherits an ignored SIGINT, which bash cannot trap.
    return subprocess.Popen(
        [sys.executable, "-m", "uttprep", *map(str, words)],
        stdout=stdout,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    )


def test_two_runs_into_one_out_are_serialized(corpus, tmp_path):
    out = tmp_path / "out"
    choices = [["--case", "upper", "--fs", 8000], ["--case", "lower", "--fs", 16000]]
    runs = [start_uttprep(*build_argv(corpus, out, *options)) for options in choices]
    assert [run.wait() for run in runs] == [0, 0]
    together = read_results(out)
    last = choices[load_table(out / "final/text")["ann-1"].islower()]
    shutil.rmtree(out)
    run_uttprep(*build_argv(corpus, out, *last))
    assert read_results(out) == together


def test_two_runs_that_wait_for_the_lock_both_apply(corpus, tmp_path):
    out, drop_list = tmp_path / "out", make_directory(tmp_path, {"drop": "bob-2\n"}) / "drop"
    run_uttprep(*build_argv(corpus, out))
    with (out / ".lock").open("a") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        runs = [
            start_uttprep("run", "--out", out, *options, stdout=subprocess.PIPE)
            for options in (["--case", "upper"], ["--drop-list", drop_list])
        ]
        assert all(b"waiting for its lock" in run.stdout.readline() for run in runs)
    for run in runs:
        run.communicate()
        assert run.returncode == 0
    text = load_table(out / "final/text")
    assert text["ann-1"].isupper() and "bob-2" not in text


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_to_run_sh_stops_its_stage(number, corpus, tmp_path):
    out, started = tmp_path / "out", tmp_path / "started"
    slow = f"touch {started}; sleep 600 |"
    make_directory(
        corpus, {"wav.scp": "".join(f"{utt} {slow}\n" for utt in load_table(corpus / "text"))}
    )
    run = start_uttprep(*build_argv(corpus, out, "--nj", 2))
    wait_until(started.exists)
    run.send_signal(number)
    assert run.wait(60) == 130
    assert sorted(read_results(out)) == ["clean", "raw", "tokenized"]
    assert not list(out.glob(".*.unfinished"))
