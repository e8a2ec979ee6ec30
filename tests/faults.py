"""Run a command that is killed, or whose disk fills, at a chosen change to a directory.

changes = count_changes(directory, "fix_data_dir", directory)
for point in select_points(changes, 20):
    run_with_fault("kill", point, directory, "fix_data_dir", directory)
"""

import os
import subprocess
import sys
import tempfile
from pathlib import Path

_HOOK = Path(__file__).with_name("fault_hook")


def run_with_fault(kind, point, directory, *words):
    """`kind` is kill or full. The result's `changes` is how many came before the fault."""
    with tempfile.NamedTemporaryFile() as counter:
        fault = {"UTTPREP_FAULT": f"{kind}:{point}:{counter.name}:{directory}"}
        process = subprocess.run(
            [sys.executable, "-m", "uttprep", *map(str, words)],
            capture_output=True,
            text=True,
            # A module cached while the disk is full would be truncated.
            env=os.environ
            | fault
            | {
                "PYTHONPATH": os.pathsep.join([str(_HOOK), *sys.path]),
                "PYTHONDONTWRITEBYTECODE": "1",
            },
            start_new_session=True,
            check=False,
        )
        process.changes = os.path.getsize(counter.name)
    assert "Traceback" not in process.stderr, process.stderr
    return process


def count_changes(directory, *words):
    """Run the command to its end, and count the files that it writes, renames and deletes."""
    process = run_with_fault("kill", 0, directory, *words)
    assert process.returncode == 0, process.stdout + process.stderr
    return process.changes


def select_points(changes, max_count):
    """Up to `max_count` points, evenly from the first change to the last."""
    return sorted({1 + (changes - 1) * step // (max_count - 1) for step in range(max_count)})
