"""Create audio for tests, without the code under test, and read it back."""

import io
import shutil

import numpy as np
import pytest
import soundfile

from uttprep.audio.reader import open_audio


def make_noise(frames, channels=1, seed=0):
    """int16 frames x channels, in which any displaced sample is detectable."""
    return np.random.default_rng(seed).integers(-20000, 20000, (frames, channels), np.int16)


def make_tone(seconds, rate, level=0.5, frequency=440):
    return level * np.sin(2 * np.pi * frequency * np.arange(round(seconds * rate)) / rate)


def encode_audio(samples, rate=16000, container="WAV", subtype=None):
    file = io.BytesIO()
    soundfile.write(file, samples, rate, subtype, format=container)
    return file.getvalue()


def require_programs(*programs):
    missing = [name for name in programs if not shutil.which(name)]
    return pytest.mark.skipif(bool(missing), reason=f"not on PATH: {' '.join(missing)}")


def read_all(entry, dtype="int16"):
    with open_audio(str(entry)) as audio:
        return np.concatenate(list(audio.read_blocks(dtype)))


def save_file(directory, content, name="audio"):
    (directory / name).write_bytes(content)
    return directory / name
