import runpy
import shutil
import subprocess
import sys
from functools import partial

import pytest

from helpers import load_table, make_directory
from uttprep.stage import fingerprint

STDIN_STAGE = """
from uttprep import DataDir
from uttprep.stage.runner import run_stage
run_stage("mine", None, "dst", lambda output: output.write_table("text", {"a": %r}), DataDir("src"))
"""


@pytest.mark.parametrize(
    ("name", "is_code"),
    [
        ("uttprep/text/languages/eng.toml", True),
        ("uttprep/steps/compute_vad.py", True),
        ("numpy-99.dist-info", True),
        ("unrelated-1.dist-info", False),
        ("uttprep/__pycache__/errors.pyc", False),
    ],
)
def test_digest_covers_package_and_library_versions(name, is_code, tmp_path, monkeypatch):
    expected = fingerprint.hash_code()
    package = shutil.copytree(fingerprint.PACKAGE_DIRECTORY, tmp_path / "uttprep")
    monkeypatch.setattr(fingerprint, "PACKAGE_DIRECTORY", package)
    monkeypatch.syspath_prepend(tmp_path)
    (tmp_path / name).parent.mkdir(exist_ok=True)
    with (tmp_path / name).open("a") as file:
        file.write("\n")
    assert (fingerprint.hash_code() != expected) == is_code


def test_stage_on_stdin_runs_and_is_rebuilt_when_it_changes(tmp_path):
    make_directory(tmp_path / "src", {"text": "a x\n"})
    for text in "one", "two":
        script = STDIN_STAGE % text
        subprocess.run([sys.executable, "-"], input=script, text=True, cwd=tmp_path, check=True)
        assert load_table(tmp_path / "dst/text") == {"a": text}


def test_digest_covers_the_script_of_a_partial_function(tmp_path):
    digests = set()
    for text in "one", "two":
        (script := tmp_path / "stage.py").write_text(f"def build(a, output): return {text!r}\n")
        digests.add(fingerprint.hash_code(partial(runpy.run_path(str(script))["build"], 1)))
    assert len(digests) == 2
