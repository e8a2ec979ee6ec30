"""Lhotse loads our exports in training batches."""

import subprocess

import numpy as np
import pytest
import soundfile
import soxr

from helpers import ROOT, load_table, run_uttprep

lhotse = pytest.importorskip("lhotse", reason="Lhotse is not installed")


def load_batches(directory):
    names = "recordings", "supervisions"
    manifests = [lhotse.load_manifest(f"{directory}/{name}.jsonl.gz") for name in names]
    lhotse.validate_recordings_and_supervisions(*manifests, read_data=True)
    cuts = lhotse.CutSet.from_manifests(*manifests).trim_to_supervisions()
    features = lhotse.dataset.OnTheFlyFeatures(lhotse.Fbank())
    dataset = lhotse.dataset.K2SpeechRecognitionDataset(input_strategy=features)
    return [dataset[batch] for batch in lhotse.dataset.SimpleCutSampler(cuts, max_cuts=4)]


@pytest.fixture
def uneven_corpus(recipe):
    """One file is stereo at another rate, with opposite polarity, and one has no transcript."""
    text, path = recipe / "data/train/text", recipe / "data/train/audio/train_bob-1.flac"
    text.write_text(text.read_text().replace(" It cost $5.", ""))
    samples = soxr.resample(*soundfile.read(path), 44100)
    soundfile.write(path, np.c_[samples, -samples], 44100)
    return "data/train"


def test_lhotse_recipe_loads_in_batches(uneven_corpus):
    subprocess.run([ROOT / "egs/lhotse/run.sh", uneven_corpus, "out", "--lang", "eng"], check=True)
    (batch,) = load_batches("out/manifests")
    assert batch["inputs"].shape[::2] == (3, 80)
    assert sorted(batch["supervisions"]["text"]) == sorted(load_table("out/final/text").values())


def test_lhotse_export_with_default_options_loads_in_batches(uneven_corpus):
    process = run_uttprep("run", "--src", uneven_corpus, "--lang=eng", "--out=out")
    assert "sample rates differ (16000, 44100 Hz)" in process.stderr
    run_uttprep("export_data", "--format=lhotse", "out/final", "out/manifests")
    (batch,) = load_batches("out/manifests")
    assert batch["inputs"].shape[::2] == (4, 80)
    assert batch["inputs"].amax(dim=(1, 2)).min() > 0  # No utterance is silent.
