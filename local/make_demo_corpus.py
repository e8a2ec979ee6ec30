#!/usr/bin/env python3
"""Make the audio of the demo corpus with text-to-speech.

Needs espeak-ng, and piper (pip install piper-tts) with the voice en_US-ljspeech-medium from
https://huggingface.co/rhasspy/piper-voices.

Reads:   DST/transcripts.tsv; in its column synthesizer_input, | is a pause
Writes:  DST/*.flac
Example: local/make_demo_corpus.py en_US-ljspeech-medium.onnx local/demo_corpus
"""

import shutil
import subprocess
import tempfile
from pathlib import Path
from typing import Annotated

import numpy as np
import soundfile
import soxr
from numpy.typing import NDArray

from uttprep.cli.script import command
from uttprep.errors import DataError
from uttprep.options import Options

RATE = 16_000
PEAK = 6000  # of 32,767. A louder corpus would not fit in a megabyte.
NOISE_RMS = 1.5  # No microphone records digital silence.
END_SECONDS, PAUSE_SECONDS = (0.6, 1.1), (0.6, 0.9)
ESPEAK_VOICES = {"espeak_m": "fr", "espeak_f": "fr+f2"}


def synthesize_phrase(phrase: str, speaker: str, voice: str) -> NDArray[np.float64]:
    """Synthesize `phrase` and strip the leading and trailing silence."""
    with tempfile.NamedTemporaryFile(suffix=".wav") as file:
        if speaker in ESPEAK_VOICES:
            argv = ["espeak-ng", "-v", ESPEAK_VOICES[speaker], "-s", "160", "-w", file.name]
        else:
            # Zero noise scales make Piper deterministic.
            argv = ["piper", "-m", voice, "--noise-scale=0", "--noise-w-scale=0", "-f", file.name]
        if not shutil.which(argv[0]):
            raise DataError(f"{argv[0]} is not installed.")
        subprocess.run(argv, input=phrase.encode(), check=True)
        samples, rate = soundfile.read(file.name)
    peak = np.abs(samples).max()
    first, last = np.flatnonzero(np.abs(samples) > peak / 500)[[0, -1]]
    return np.asarray(soxr.resample(samples[first:last] * PEAK / peak, rate, RATE))


def synthesize_utterance(
    spoken: str, speaker: str, voice: str, generator: np.random.Generator
) -> NDArray[np.int16]:
    def make_silence(bounds: tuple[float, float]) -> NDArray[np.float64]:
        return np.zeros(round(generator.uniform(*bounds) * RATE))

    parts = [make_silence(END_SECONDS)]
    for phrase in spoken.split(" | "):
        parts += [synthesize_phrase(phrase, speaker, voice), make_silence(PAUSE_SECONDS)]
    samples = np.concatenate([*parts[:-1], make_silence(END_SECONDS)])
    return np.asarray(np.rint(samples + generator.normal(0, NOISE_RMS, len(samples))), np.int16)


@command(Options)
def make_demo_corpus(
    voice: Annotated[str, "Piper's English voice, with its .json beside it"],
    dst: Annotated[str, "the corpus directory"],
    options: Options,
) -> None:
    generator = np.random.default_rng(0)
    for row in Path(dst, "transcripts.tsv").read_text("utf-8").splitlines()[1:]:
        name, speaker, _, _, spoken = row.split("\t")
        samples = synthesize_utterance(spoken, speaker, voice, generator)
        soundfile.write(Path(dst, name), samples, RATE, compression_level=1.0)


if __name__ == "__main__":
    raise SystemExit(make_demo_corpus.main())
