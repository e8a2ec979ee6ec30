"""Utilities that tests share."""

import os
import subprocess
import sys
import time
from pathlib import Path

ROOT = Path(__file__).parent.parent


def run_uttprep(*words, status=0, env=None, cwd=None):
    """Run the command as a user would, and check its exit status and that it shows no traceback."""
    process = subprocess.run(
        [sys.executable, "-m", "uttprep", *map(str, words)],
        capture_output=True,
        text=True,
        env=os.environ | (env or {}),
        cwd=cwd,
        check=False,
    )
    assert process.returncode == status, process.stdout + process.stderr
    assert "Traceback" not in process.stderr, process.stderr
    return process


def make_directory(directory, files):
    """A directory that contains the given text or bytes under each name."""
    directory.mkdir(parents=True, exist_ok=True)
    for name, content in files.items():
        (directory / name).parent.mkdir(parents=True, exist_ok=True)
        (directory / name).write_bytes(content if isinstance(content, bytes) else content.encode())
    return directory


def load_table(path):
    """A Kaldi table as a dict, read without the code under test."""
    lines = Path(path).read_text("utf-8").splitlines()
    return {line.partition(" ")[0]: line.partition(" ")[2] for line in lines}


def read_all_files(directory):
    """The bytes of every file under a directory."""
    files = (path for path in sorted(directory.rglob("*")) if path.is_file())
    return {str(path.relative_to(directory)): path.read_bytes() for path in files}


def wait_until(condition, timeout=60):
    deadline = time.monotonic() + timeout
    while not condition():
        assert time.monotonic() < deadline, "timed out"
        time.sleep(0.05)


def is_running(pid):
    """A zombie does not count: a container may have nothing that reaps orphans."""
    try:
        os.kill(pid, 0)
        return sys.platform != "linux" or ") Z " not in Path(f"/proc/{pid}/stat").read_text()
    except ProcessLookupError, FileNotFoundError:
        return False
