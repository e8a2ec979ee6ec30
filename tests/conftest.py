import os
from pathlib import Path

import pytest
from hypothesis import settings

os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")  # Some tests import onnxruntime directly.
settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")


def pytest_runtest_setup(item):
    # Opt-in, so that the tests never queue jobs on a cluster that merely happens to be there.
    if item.get_closest_marker("slurm") and not os.environ.get("UTTPREP_TEST_SLURM"):
        pytest.skip("needs Slurm; set UTTPREP_TEST_SLURM=1 where tests may submit jobs")


@pytest.fixture(scope="session")
def test_data():
    """The directory of public speech and text that docs/benchmarks.md describes."""
    directory = os.environ.get("UTTPREP_TEST_DATA")
    if not directory:
        pytest.skip("UTTPREP_TEST_DATA is unset")
    return Path(directory).resolve()


@pytest.fixture(scope="session")
def kaldi_s5():
    """The directory of a Kaldi checkout that holds its utils/ and steps/."""
    root = os.environ.get("KALDI_ROOT")
    if not root:
        pytest.skip("KALDI_ROOT is unset, so Kaldi's scripts are unavailable")
    return Path(root, "egs/wsj/s5").resolve()
