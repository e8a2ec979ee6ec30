import shutil
import subprocess
import sys

import pytest

from datadir.tools import VALID, read_visible_files, run_command
from faults import count_changes, run_with_fault, select_points
from helpers import make_directory, read_all_files

# The fix rewrites files, adds some, and removes one.
INVALID = {
    "utt2spk": VALID["utt2spk"],
    "text": VALID["text"].replace("cy-1 no\n", ""),
    "spk2gender": "ann f\n",
}


def reset_directory(directory):
    shutil.rmtree(directory, ignore_errors=True)
    return make_directory(directory, INVALID)


@pytest.mark.parametrize(("kind", "points"), [("kill", 1000), ("full", 16)])
def test_in_place_fix_is_atomic(kind, points, tmp_path):
    directory = reset_directory(tmp_path / "data")
    changes = count_changes(directory, "fix_data_dir", directory)
    new, finished = read_visible_files(directory), read_all_files(directory)
    seen = []
    for point in select_points(changes, points):
        done = run_with_fault(kind, point, reset_directory(directory), "fix_data_dir", directory)
        seen.append(read_visible_files(directory))
        assert seen[-1] in (INVALID, new), point
        if kind == "full":
            assert done.returncode == (seen[-1] == INVALID)
            assert not any(path.is_symlink() for path in directory.iterdir())
        run_command("fix_data_dir", directory)
        assert read_all_files(directory) == finished, point
    assert (seen[0], seen[-1]) == (INVALID, new)


def test_second_kill_during_recovery_loses_nothing(tmp_path):
    directory = reset_directory(tmp_path / "data")
    changes = count_changes(directory, "fix_data_dir", directory)
    new, finished = read_visible_files(directory), read_all_files(directory)
    for point in select_points(changes, 8):
        run_with_fault("kill", point, reset_directory(directory), "fix_data_dir", directory)
        for again in 3, 5:
            run_with_fault("kill", again, directory, "fix_data_dir", directory)
            assert read_visible_files(directory) in (INVALID, new)
        run_command("fix_data_dir", directory)
        assert read_all_files(directory) == finished


@pytest.mark.parametrize("kind", ["kill", "full"])
def test_fix_into_copy_is_atomic(kind, tmp_path):
    src, dst = reset_directory(tmp_path / "src"), tmp_path / "out/dst"
    changes = count_changes(dst.parent, "fix_data_dir", src, dst)
    finished = read_all_files(dst.parent)
    for point in select_points(changes, 8):
        shutil.rmtree(dst.parent)
        run_with_fault(kind, point, dst.parent, "fix_data_dir", src, dst)
        assert (
            not dst.exists() or {f"dst/{name}" for name in read_all_files(dst)} == finished.keys()
        )
        run_command("fix_data_dir", src, dst)
        assert read_all_files(dst.parent) == finished
    assert read_visible_files(src) == INVALID


def test_concurrent_runs_create_one_backup(tmp_path):
    run_command("fix_data_dir", reset_directory(tmp_path / "alone"))
    argv = [sys.executable, "-m", "uttprep", "fix_data_dir", reset_directory(tmp_path / "shared")]
    assert [job.wait() for job in [subprocess.Popen(argv) for _ in range(3)]] == [0, 0, 0]
    assert read_all_files(tmp_path / "shared") == read_all_files(tmp_path / "alone")
