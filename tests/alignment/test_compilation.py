import os
import subprocess
import sys

import pytest

PROGRAM = """\
from uttprep.alignment.compilation import compile_kernel
print(compile_kernel(lambda value: value + 1)(1))
"""


def run_kernel(directory, **environment):
    if not (script := directory / "kernel.py").exists():
        script.write_text(PROGRAM)
    environment = os.environ | {"NUMBA_CACHE_DIR": "", "NUMBA_DEBUG_CACHE": "1"} | environment
    return subprocess.check_output([sys.executable, script], env=environment, text=True)


def test_kernel_runs_without_a_writable_cache_directory(tmp_path):
    blocker = tmp_path / "__pycache__"
    blocker.touch()  # Unlike permissions, a file in the path also stops root.
    assert run_kernel(tmp_path, HOME=str(blocker), XDG_CACHE_HOME=str(blocker)) == "2\n"


@pytest.mark.parametrize(("suffix", "size"), [("nbi", 0), ("nbc", 100)])
def test_truncated_cache_file_is_rebuilt(tmp_path, suffix, size):
    run_kernel(tmp_path)
    os.truncate(next(tmp_path.glob(f"__pycache__/*.{suffix}")), size)
    output = run_kernel(tmp_path)
    assert "data saved" in output
    assert output.endswith("2\n")
