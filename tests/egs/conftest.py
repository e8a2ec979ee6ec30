import os
import shutil
import sys
from pathlib import Path

import pytest

from helpers import ROOT, make_directory

TRANSCRIPTS = ["It cost $5.", "The 3rd of May!", "Mr. Lee's here", "Twenty-one, or 22?"]


@pytest.fixture(scope="session")
def make_corpus():
    """Makes a data directory of four of the demo's recordings, by two speakers."""

    def create_corpus(directory, prefix=""):
        recordings = sorted((ROOT / "local/demo_corpus").glob("*.flac"))
        utts = [f"{prefix}{speaker}-{n}" for speaker in ("ann", "bob") for n in (1, 2)]
        paths = [directory / "audio" / f"{utt}.flac" for utt in utts]
        columns = {"text": TRANSCRIPTS, "wav.scp": paths, "utt2spk": [utt[:-2] for utt in utts]}
        for name, values in columns.items():
            lines = (f"{utt} {value}\n" for utt, value in zip(utts, values, strict=True))
            make_directory(directory, {name: "".join(lines)})
        (directory / "audio").mkdir()
        for recording, path in zip(recordings, paths, strict=False):
            shutil.copyfile(recording, path)
        return directory

    return create_corpus


@pytest.fixture
def corpus(make_corpus, tmp_path):
    return make_corpus(tmp_path / "corpus")


@pytest.fixture
def recipe(tmp_path, monkeypatch, make_corpus):
    """The working directory is someone else's recipe, with its data prepared."""
    settings = {
        "cmd.sh": "export train_cmd=utils/run.pl\n",
        "path.sh": "export LC_ALL=C PATH=$PWD/utils:$PATH\n",
    }
    directory = make_directory(tmp_path / "recipe", settings)
    for name in ("train", "dev", "test"):
        make_corpus(directory / "data" / name, prefix=f"{name}_")
    monkeypatch.chdir(directory)
    monkeypatch.setenv("PATH", str(Path(sys.executable).parent), prepend=os.pathsep)
    return directory
