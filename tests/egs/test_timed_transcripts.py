"""The recipes for subtitles, ELAN and STM, on two speakers who take turns."""

import numpy as np
import pytest
import soundfile

from egs.example_recipes import SPEECH, run_recipe
from helpers import load_table, make_directory
from importers.test_elan import format_document, format_tier

TRANSCRIPTS = {
    "podcast": (
        "talk.srt",
        "1\n00:00:00,000 --> 00:00:03,000\nANN: <i>One</i>\n\n"
        "2\n00:00:03,000 --> 00:00:06,000\nBO: Two [laughs]\n",
    ),
    "elan": (
        "talk.eaf",
        format_document(
            format_tier("A", [(0, 3, "One")], "ANN"), format_tier("B", [(3, 6, "Two")], "BO")
        ),
    ),
    "telephone": ("talk.stm", "talk A ANN 0 3 <O> one\ntalk B BO 3 6 <O> two\n"),
}


@pytest.mark.parametrize("recipe", TRANSCRIPTS)
def test_recipe_gives_each_speaker_an_audible_utterance(recipe, tmp_path):
    speech, rate = soundfile.read(SPEECH)
    samples = np.zeros((6 * rate, 2))
    samples[: 3 * rate, 0] = samples[3 * rate :, 1] = np.resize(speech, 3 * rate)
    source = make_directory(tmp_path / "src", dict([TRANSCRIPTS[recipe]]))
    soundfile.write(source / "talk.wav", samples, rate)
    options = ["--lang", "eng", "--align", "false", "--retime", "false"]
    final = run_recipe(recipe, source, tmp_path, *options) / "final"
    assert list(load_table(final / "text").values()) == ["one", "two"]
    assert list(load_table(final / "spk2utt")) == ["ANN", "BO"]
    for path in load_table(final / "wav.scp").values():
        audio, _ = soundfile.read(path)
        assert audio.ndim == 1
        assert np.abs(audio).max() > 0.05
