"""Label conventions of CTC models, with stand-ins for torch and transformers."""

import sys
from types import SimpleNamespace
from unittest.mock import MagicMock

import numpy as np
import pytest

from uttprep.alignment.ctc import CtcModel
from uttprep.alignment.graph import SILENCE_UNIT
from uttprep.alignment.mfcc import FRAME_SHIFT, SAMPLE_RATE


def create_model(monkeypatch, labels, emitted_label, **config):
    """A model that emits `emitted_label` in each frame of one second of audio."""
    transformers = MagicMock()
    transformers.AutoFeatureExtractor.from_pretrained().sampling_rate = SAMPLE_RATE
    transformers.AutoTokenizer.from_pretrained.return_value = SimpleNamespace(
        convert_ids_to_tokens=lambda indices: labels, all_special_tokens=["<pad>"]
    )
    network = transformers.AutoModelForCTC.from_pretrained()
    network.config = SimpleNamespace(vocab_size=len(labels), pad_token_id=0, **config)
    logits = np.zeros((SAMPLE_RATE // FRAME_SHIFT, len(labels)), np.float32)
    logits[:, labels.index(emitted_label)] = 20
    network.to().eval()().logits[0].float().cpu().numpy.return_value = logits
    transformers.AutoFeatureExtractor.from_pretrained()().to.return_value = {}
    monkeypatch.setitem(sys.modules, "torch", MagicMock())
    monkeypatch.setitem(sys.modules, "transformers", transformers)
    return CtcModel("model", "cpu")


@pytest.mark.parametrize(
    ("labels", "emitted_label", "config", "expected_letter"),
    [
        (["<pad>", *"ab_"], "_", {"blank_token_id": 3}, None),
        (["<pad>", *"ab"], "<pad>", {"blank_token_id": None}, None),
        (["<pad>", *"ab "], " ", {}, None),
        (["<pad>", *"ab▁"], "▁", {}, None),
        (["<pad>", *"ab|"], "|", {}, None),
        (["<pad>", *"abAB"], "a", {}, "a"),
        (["<pad>", *"abAB"], "A", {}, "a"),
    ],
)
def test_emitted_label_has_the_best_score(
    monkeypatch, labels, emitted_label, config, expected_letter
):
    model = create_model(monkeypatch, labels, emitted_label, **config)
    spell_word = model.create_speller()
    (unit,) = spell_word(expected_letter) if expected_letter else (SILENCE_UNIT,)
    (other_unit,) = spell_word("b")
    ((scores, _),) = model.score_samples([np.zeros(SAMPLE_RATE, np.float32)])
    assert (scores[:, 2 * unit] == 0).all()
    assert (scores[:, 2 * other_unit] < -5).all()
