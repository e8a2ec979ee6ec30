import kaldiio
import numpy as np
import pytest
import soundfile

from helpers import make_directory
from uttprep import DataDir, DataError

RATE = 8000
STEREO = np.random.default_rng(0).integers(-9000, 9000, (2 * RATE, 2), np.int16)
SAMPLES = STEREO / 32768


@pytest.mark.parametrize("kind", ["file", "pipe", "ark"])
def test_load_audio_honours_segments_and_channels(tmp_path, kind):
    soundfile.write(path := tmp_path / "r.wav", STEREO, RATE)
    kaldiio.save_ark(str(tmp_path / "r.ark"), {"r": (RATE, STEREO)})
    entry = {"file": path, "pipe": f"cat {path} |", "ark": f"{tmp_path}/r.ark:2"}[kind]
    files = {"segments": "a r 0.5 1\nb r 1 -1\nc r 0 1 0\n", "utt2channel": "b 1\n"}
    make_directory(tmp_path, files | {"wav.scp": f"r {entry}\n"})
    first, second, third = DataDir(tmp_path).iter_utterances()
    samples, rate = first.load_audio()
    assert (rate, samples.dtype, samples.flags.writeable) == (RATE, np.float32, True)
    assert np.allclose(samples, SAMPLES[RATE // 2 : RATE].mean(axis=1), atol=1e-4)
    assert np.array_equal(first.load_audio("all")[0], SAMPLES[RATE // 2 : RATE])
    assert np.array_equal(second.load_audio(0)[0], SAMPLES[RATE:, 1])
    assert np.array_equal(third.load_audio()[0], SAMPLES[:RATE, 0])
    assert [first.duration, second.duration] == [0.5, 1.0]


def test_attributes_come_from_tables_without_opening_audio(tmp_path):
    files = {
        "wav.scp": "b missing.wav\na missing.wav\n",
        "text": "a good day\n",
        "spk2utt": "ann a b\n",
        "utt2dur": "a 1.5\nb 2\n",
        "flags": "a too_long clipping\n",
        "flags.audio": "a clipping\n",
        "flags.bak": "b old\n",
        "ctm": "a 1 0 0.5 good 0.9\na 1 0.5 0.5 day\n",
    }
    first, second = DataDir(make_directory(tmp_path, files)).iter_utterances()
    assert (first.id, first.text, first.speaker, first.duration) == ("a", "good day", "ann", 1.5)
    assert first.flags == ["clipping", "too_long"]
    assert [(word.word, word.end) for word in first.words] == [("good", 0.5), ("day", 1.0)]
    assert (second.text, second.flags, second.words) == (None, [], [])
    with pytest.raises(DataError, match=r"missing\.wav"):
        first.load_audio()
