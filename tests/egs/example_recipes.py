"""Run the recipes under egs/."""

import os
import subprocess
import sys

from helpers import ROOT

SPEECH = ROOT / "local" / "demo_corpus" / "piper-1.flac"


def run_recipe(name, src, cwd, *options):
    """Kaldi's energy detector needs no download."""
    process = subprocess.run(
        [ROOT / "egs" / name / "run.sh", "--src", src, "--method", "energy", *options],
        cwd=cwd,
        env=os.environ | {"PYTHON": sys.executable},
        capture_output=True,
        text=True,
        check=False,
    )
    assert process.returncode == 0, process.stdout + process.stderr
    return cwd / "out" / name
