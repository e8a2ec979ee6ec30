"""The share of utterances in which trimming would cut over half of some word.

Example: python tests/benchmarks/bench_word_loss.py --data "$UTTPREP_TEST_DATA"

To add a corpus, set WORD_LOSS_CORPORA to `AUDIO_DIRECTORY=WORDS.ctm`, or several with commas.
"""

import os
from pathlib import Path

import numpy as np
import word_loss
from harness import run_benchmarks
from word_loss import RATE

from uttprep import detect_speech

AUDIO_SUFFIXES = {".wav", ".flac", ".opus", ".ogg", ".mp3"}


def print_row(label, cases, measure, target=""):
    """Print the mean of `measure(intervals, reference)` with and without the extension."""
    values = [
        [
            measure(detect_speech(x, RATE, **options), reference)
            for options in ({}, {"max_extension": 0})
        ]
        for x, reference in cases
    ]
    default, network = np.mean(values, axis=0)
    print(f"{label:<56}{default:8.1%}   --max-extension 0{network:8.1%}  {target}", flush=True)


def measure_corpus(name, corpus, noises):
    for condition, (degradation, limit) in word_loss.CONDITIONS.items():
        cases = word_loss.degrade_corpus(corpus, noises, **degradation)
        label = f"{name} ({len(corpus)}): loses a word, {condition}"
        print_row(label, cases, word_loss.loses_word, f"(at most {limit:.0%})")
    generator = np.random.default_rng(0)
    cases = ((word_loss.make_whisper(x, generator), words) for x, words in corpus.values())
    print_row(f"{name}: loses a word, synthetic whisper", cases, word_loss.loses_word)
    print_row(
        f"{name}: 15 s of loud noise removed",
        word_loss.make_noise_gaps(corpus, noises),
        lambda intervals, gap: 1 - word_loss.compute_overlap(intervals, *gap) / 15,
        "(at least 65%)",
    )


def run(bench):
    noises = [word_loss.read_signal(path) for path in sorted((bench.data / "noise").glob("*.flac"))]
    corpora = [(bench.data / "speech/librispeech", bench.data / "speech/librispeech_words.ctm")]
    extra = filter(None, os.environ.get("WORD_LOSS_CORPORA", "").split(","))
    for directory, ctm in corpora + [map(Path, pair.split("=")) for pair in extra]:
        paths = (path for path in directory.rglob("*") if path.suffix in AUDIO_SUFFIXES)
        measure_corpus(directory.name, word_loss.read_corpus(paths, ctm), noises)


if __name__ == "__main__":
    run_benchmarks(run)
