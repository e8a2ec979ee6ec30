import runpy
import shutil

import pytest

from helpers import ROOT
from uttprep.alignment.model import SEED_PATH, CorpusModel


@pytest.mark.skipif(not shutil.which("espeak-ng"), reason="needs espeak-ng")
def test_script_trains_a_model_of_the_shipped_shape(tmp_path):
    script = runpy.run_path(str(ROOT / "utils/train_seed_model.py"))
    create_examples, train_seed_model = script["create_examples"], script["train_seed_model"]
    create_examples.__globals__.update(
        PROJECTION_UTTERANCES=16, FLAT_START_STEP_COUNTS=(2, 2), STEP_COUNTS=(2, 2)
    )
    sentence = "the old man said that nobody had seen a boat on the river since the end of May"
    prompts = {language: [sentence] for language in script["NATIVE_VOICES"]}
    train_seed_model(*create_examples(prompts, 4)).write_file(tmp_path / "seed.npz")
    actual, expected = map(CorpusModel.read_file, (tmp_path / "seed.npz", SEED_PATH))
    assert (actual.units, actual.spec[:2]) == (expected.units, expected.spec[:2])
    assert (tmp_path / "seed.npz").stat().st_size == SEED_PATH.stat().st_size
