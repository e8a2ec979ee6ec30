"""Audio in a made-up language whose word times are known exactly, for the aligner's tests."""

from functools import cache
from typing import NamedTuple

import numpy as np
import soundfile

from helpers import make_directory

RATE = 16_000
# The level in dB, and the centre frequencies of the spectral peaks, of each letter.
_SOUNDS = {
    "a": (0, 800, 1300),
    "e": (-2, 500, 1900),
    "i": (-3, 280, 2500),
    "o": (-2, 450, 850),
    "m": (-12, 230, 230),
    "l": (-6, 350, 1300),
    "k": (-28, 1800, 3000),
    "t": (-30, 3500, 4500),
    "b": (-20, 150, 150),
    "s": (-14, 5500, 7000),
}


class Speech(NamedTuple):
    samples: np.ndarray
    words: list[str]
    times: list[tuple[float, float]]


@cache
def synthesize_letter(letter):
    level, *peaks = _SOUNDS[letter]
    frequencies = np.fft.rfftfreq(RATE, 1 / RATE)
    gains = sum(1 / (1 + ((frequencies - peak) / (60 + peak / 12)) ** 2) for peak in peaks)
    noise = np.fft.irfft(gains * np.fft.rfft(np.random.default_rng(0).standard_normal(RATE)))
    return 0.1 * 10 ** (level / 20) * noise / noise.std()


def synthesize_sentence(seed, word_count=8):
    generator = np.random.default_rng(seed)
    parts, words, times = [np.zeros(RATE // 4)], [], []
    for _ in range(word_count):
        syllable_count = generator.integers(1, 4)
        word = "".join(generator.choice(list(each)) for each in ["mlktbs", "aeio"] * syllable_count)
        start = sum(map(len, parts)) / RATE
        for letter in word:
            offset, length = generator.integers(RATE // 2), generator.integers(900, 1700)
            parts.append(synthesize_letter(letter)[offset : offset + length])
        words.append(word)
        times.append((start, sum(map(len, parts)) / RATE))
        parts.append(np.zeros(RATE // 8 * (generator.random() < 0.2)))
    samples = np.concatenate([*parts, np.zeros(RATE // 4)])
    return Speech(samples + 2e-4 * generator.standard_normal(len(samples)), words, times)


def concatenate_speech(parts):
    offsets = np.cumsum([0, *(len(part.samples) for part in parts)]) / RATE
    return Speech(
        np.concatenate([part.samples for part in parts]),
        [word for part in parts for word in part.words],
        [
            (offsets[index] + a, offsets[index] + b)
            for index, part in enumerate(parts)
            for a, b in part.times
        ],
    )


def write_speech_directory(directory, speech_by_id, **texts):
    """A data directory with wav.scp and text. `texts` overrides the transcripts of some ids."""
    rows = sorted(speech_by_id.items())
    make_directory(
        directory,
        {
            "wav.scp": "".join(f"{key} {directory / key}.wav\n" for key, _ in rows),
            "text": "".join(
                f"{key} {texts.get(key, ' '.join(each.words))}\n" for key, each in rows
            ),
        },
    )
    for key, speech in rows:
        soundfile.write(directory / f"{key}.wav", speech.samples, RATE)
    return directory
