import subprocess

import pytest

from helpers import ROOT, load_table


def test_lhotse_imports_our_text_speakers_and_audio(recipe):
    lhotse = pytest.importorskip("lhotse", reason="Lhotse is not installed")
    text = recipe / "data/train/text"
    text.write_text(text.read_text().replace(" It cost $5.", ""))  # An empty transcript.
    subprocess.run([ROOT / "egs/lhotse/run.sh", "data/train", "out", "--lang", "eng"], check=True)
    recordings = lhotse.load_manifest("out/manifests/recordings.jsonl.gz")
    supervisions = lhotse.load_manifest("out/manifests/supervisions.jsonl.gz")
    assert {each.id: each.text for each in supervisions} == load_table("out/final/text")
    assert {each.id: each.speaker for each in supervisions} == load_table("out/final/utt2spk")
    for utt, count in load_table("out/final/utt2num_samples").items():
        assert recordings[utt].load_audio().shape[1] == int(count)
