#!/usr/bin/env python3
"""Make the demo corpus with text-to-speech.

Needs espeak-ng, and piper (pip install piper-tts) with the voice en_US-ljspeech-medium from
https://huggingface.co/rhasspy/piper-voices.

Writes:  DST/*.flac, DST/transcripts.tsv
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

# For each speaker and language: a transcript, then the synthesizer input, with | for a pause.
SCRIPT = {
    ("piper", "eng"): [
        (
            "I'm [going to,gonna] pay $5 + (be)cause it's the 3rd time.",
            "I'm gonna pay five dollars, | cuz it's the third time.",
        ),
        (
            "The shop opened in 1999 + and closed in 2012.",
            "The shop opened in nineteen ninety-nine, | and closed in twenty twelve.",
        ),
        (
            "Our train leaves at 10:30 + from platform 2.",
            "Our train leaves at ten thirty, | from platform two.",
        ),
        (
            "It costs $12.50 {reads a label} + or 20% less online.",
            "It costs twelve dollars fifty cents, | or twenty percent less online.",
        ),
        ("$Boston, T/$ is 1,000 miles away.", "Boston is one thousand miles away."),
        (
            "Do you [want to,wanna] walk? + It's only 3 km.",
            "Do you wanna walk? | It's only three kilometers.",
        ),
    ],
    ("espeak_m", "fra"): [
        (
            "Le p(e)tit café coûte 3 € + et [je suis,chu] d'accord.",
            "Le pti café coûte trois euros, | et chu d'accord.",
        ),
        ("J'ai quatre =z= amis + à $Marseille, T/$.", "J'ai quatre zamis, | à Marseille."),
        ("On part à 14h30 + le 1er mai.", "On part à quatorze heures trente, | le premier mai."),
    ],
    ("espeak_f", "fra"): [
        (
            "Je (ne) sais pas + parce que 80 % sont partis.",
            "Je sais pas, | parce que quatre-vingts pour cent sont partis.",
        ),
        (
            "{hésite} <il chante,ils chantent> + depuis 21 ans.",
            "Il chante, | depuis vingt et un ans.",
        ),
        ("L'été, on marche 2,5 km.", "L'été, on marche deux virgule cinq kilomètres."),
    ],
}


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
    audible_indices = np.flatnonzero(np.abs(samples) > peak / 500)
    return np.asarray(
        soxr.resample(samples[audible_indices[0] : audible_indices[-1]] * PEAK / peak, rate, RATE)
    )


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
    dst: Annotated[str, "output directory"],
    options: Options,
) -> None:
    directory, generator = Path(dst), np.random.default_rng(0)
    directory.mkdir(parents=True, exist_ok=True)
    rows = ["path\tspeaker\tlanguage\ttext\n"]
    for (speaker, language), lines in SCRIPT.items():
        for number, (transcript, spoken) in enumerate(lines, 1):
            name = f"{speaker}-{number}.flac"
            samples = synthesize_utterance(spoken, speaker, voice, generator)
            soundfile.write(directory / name, samples, RATE, compression_level=1.0)
            rows.append(f"{name}\t{speaker}\t{language}\t{transcript}\n")
    (directory / "transcripts.tsv").write_text("".join(rows), "utf-8")


if __name__ == "__main__":
    raise SystemExit(make_demo_corpus.main())
