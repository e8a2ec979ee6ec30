"""egs/uasr: untranscribed recordings to the data directory that ESPnet's uasr1 reads."""

import os
import subprocess
import sys

import numpy as np
import soundfile
import soxr

from helpers import ROOT, load_table
from uttprep import VADScpReader
from vad.signals import RATE, load_sentences


def test_recipe_writes_short_mono_utterances_with_text_and_intervals(tmp_path):
    speech = soxr.resample(np.concatenate(load_sentences()[-6:] * 2), RATE, 22050)
    (tmp_path / "audio").mkdir()
    soundfile.write(tmp_path / "audio/talk.wav", np.stack([speech, speech / 2], axis=1), 22050)
    command = [ROOT / "egs/uasr/run.sh", tmp_path / "audio", tmp_path / "out"]
    subprocess.run(command, env=os.environ | {"PYTHON": sys.executable}, check=True)

    directory = tmp_path / "out/uasr"
    paths, intervals = load_table(directory / "wav.scp"), VADScpReader(directory / "vad.scp")
    assert len(paths) > 2
    assert load_table(directory / "text") == dict.fromkeys(paths, "untranscribed")
    assert list(intervals) == list(paths) == list(load_table(directory / "utt2spk"))
    for key, path in paths.items():
        info = soundfile.info(path)
        assert (info.samplerate, info.channels, info.format) == (16000, 1, "FLAC")
        assert 0 < intervals[key][-1][1] <= info.duration < 20
