#!/usr/bin/env python3
"""Train uttprep/alignment/seed_model.npz on speech that espeak-ng synthesises.

PROMPTS is a directory of Common Voice sentences (CC0), one per line, in cat.txt, cmn.txt, eng.txt,
fra.txt, ita.txt, jpn.txt, pol.txt, spa.txt and vie.txt. It takes a few minutes on one core.

Example: utils/train_seed_model.py prompts utils/uttprep/alignment/seed_model.npz
"""

import argparse
import io
import subprocess
from collections.abc import Iterator, Mapping, Sequence
from itertools import pairwise
from pathlib import Path

import numpy as np
import soundfile
import soxr
from anyascii import anyascii
from numpy.random import Generator
from threadpoolctl import threadpool_limits

from uttprep.alignment.aligner import find_word_path
from uttprep.alignment.arrays import Floats, Integers, Mask
from uttprep.alignment.encoder import DEFAULT_ENCODER, Encoder, locate_weights
from uttprep.alignment.mfcc import CEPSTRUM_SIZE, FRAME_SHIFT, SAMPLE_RATE
from uttprep.alignment.model import CorpusModel, EncoderRecord, FeatureSpec
from uttprep.alignment.network import train_network
from uttprep.alignment.scores import Calibration, StoredScores
from uttprep.alignment.spelling import create_speller, select_units
from uttprep.alignment.training import Example, estimate_bigram

NATIVE_VOICES = {
    "cat": "ca",
    "cmn": "cmn-latn-pinyin",
    "eng": "en-us en-us en-us en-gb en-gb-x-rp en-us-nyc en-gb-scotland en-029",
    "fra": "fr-fr fr-be",
    "ita": "it",
    "pol": "pl",
    "spa": "es es-419",
    "vie": "vi",
}
# These read romanised text of any language by their own spelling rules.
OTHER_VOICES = "cs de eo et eu fi haw hr hu id id la lt mi ms nl om pt-br qu ro sq sw sw tn tr uz"
VARIANTS = (
    "m1 m2 m3 m4 m5 m6 m7 m8 f1 f2 f3 f4 f5 klatt klatt2 klatt3 klatt4 Alicia Andrea Annie anika "
    "aunty belinda grandma linda steph steph2 adam antonio benjamin david edward iven john max "
    "Michael paul robert travis"
)
PROJECTION_SIZE = 256
PROJECTION_UTTERANCES = 300
UNITS = select_units([])
MFCC_OFFSETS = -2, 0, 2
HIDDEN_SIZES = 256, 128
FLAT_START_UTTERANCES = 800
FLAT_START_STEP_COUNTS = 150, 150, 150, 150, 300
STEP_COUNTS = 300, 600, 3000
# For real speech, which fits worse than the synthetic. Adaptation measures it on the corpus.
CALIBRATION = Calibration(tolerance=1.1, contrast=2.5)

type Prompts = Mapping[str, Sequence[str]]
type Examples = Sequence[tuple[Example, Mask]]


def select_prompt(prompts: Prompts, rng: Generator) -> tuple[list[str], str]:
    """Up to 21 words, and the voice that reads them."""
    kind = rng.choice(["english", "native", "other"], p=[0.35, 0.25, 0.4])
    languages = {"english": ["eng"], "native": list(NATIVE_VOICES), "other": list(prompts)}[kind]
    lines = prompts[language := rng.choice(languages)]
    text = " ".join(lines[index] for index in rng.integers(len(lines), size=rng.integers(1, 3)))
    if language in ("cmn", "jpn"):
        cuts = np.cumulative_sum(rng.integers(1, 4, len(text)), include_initial=True)
        text = " ".join(text[start:stop] for start, stop in pairwise(cuts))
    if kind == "other" or language == "cmn":
        text = anyascii(text)
    text = "".join(c if c.isalpha() or c == "'" else " " for c in text.lower().replace("’", "'"))
    # A word without a vowel would be spelled out.
    words = [word.strip("'") for word in text.split() if set(anyascii(word)) & set("aeiouy")]
    voices = OTHER_VOICES if kind == "other" else NATIVE_VOICES[language]
    return words[: rng.integers(1, 22)], rng.choice(voices.split())


def synthesize_words(words: Sequence[str], voice: str, rng: Generator) -> Floats:
    text = " ".join(f"{word}," if rng.random() < 0.08 else word for word in words)
    argv = ["espeak-ng", "--stdout", "-z", "-a60", f"-v{voice}+{rng.choice(VARIANTS.split())}"]
    argv += [f"-s{rng.integers(125, 215)}", f"-p{rng.integers(20, 85)}"]
    output = subprocess.check_output(argv, input=(text + rng.choice(list("..,?!"))).encode())
    samples, rate = soundfile.read(io.BytesIO(output), dtype="float32")
    # A wrong sample rate shifts the formants, as another vocal tract would.
    samples = soxr.resample(samples, rate * rng.uniform(0.88, 1.15), SAMPLE_RATE, "MQ")
    return np.pad(samples, (rng.exponential(0.3, 2) * SAMPLE_RATE).astype(int))


def distort_samples(samples: Floats, rng: Generator) -> Floats:
    """Random level changes, equalisation, reverberation, telephone bandwidth and noise."""
    size = 1 << (len(samples) + SAMPLE_RATE).bit_length()
    frequencies = np.fft.rfftfreq(size, 1 / SAMPLE_RATE)
    passband = frequencies < (3800 if rng.random() < 0.15 else SAMPLE_RATE)

    def draw_gains(positions: Floats, knot_count: int, decibels: float) -> Floats:
        knots = np.linspace(positions[0], positions[-1], knot_count)
        return 10 ** (np.interp(positions, knots, rng.normal(0, decibels, knot_count)) / 20)

    def filter_signal(signal: Floats, response: Floats) -> Floats:
        response = response * passband * draw_gains(np.log(frequencies + 100), 9, 5)
        filtered = np.fft.irfft(np.fft.rfft(signal, size) * response)[: len(samples)]
        return filtered / filtered.std()

    times = np.arange(len(samples)) / SAMPLE_RATE
    decay = 10 ** (-3 * np.arange(SAMPLE_RATE // 2) / SAMPLE_RATE / rng.uniform(0.1, 0.7))
    impulse = rng.standard_normal(len(decay)) * decay
    impulse *= 10 ** (-rng.uniform(0, 30) / 20) / np.linalg.norm(impulse)
    impulse[0] = 1
    knot_count = 2 + int(5 * times[-1])
    speech = filter_signal(samples * draw_gains(times, knot_count, 3), np.fft.rfft(impulse, size))
    noise = filter_signal(rng.standard_normal(size), (frequencies + 50) ** -rng.uniform(0, 1))
    noise *= draw_gains(times, 2 * knot_count, rng.choice([0, 0, 3, 7]))
    mixed = speech + noise * 10 ** (-rng.uniform(8, 45) / 20)
    return (mixed / np.abs(mixed).max()).astype(np.float32)


def find_pauses(samples: Floats) -> Mask:
    """Silent frames of clean speech, except the closures of stops, which are under 140 ms."""
    frames = np.pad(samples, (0, -len(samples) % FRAME_SHIFT)).reshape(-1, FRAME_SHIFT)
    power = np.square(frames).mean(axis=1)
    is_sound = np.pad(power > 1e-4 * power.max(), 7)
    is_center = np.convolve(is_sound, np.ones(7), "same") == 0
    return (np.convolve(is_center, np.ones(7), "same") > 0)[7:-7]


def generate_speech(prompts: Prompts, count: int) -> Iterator[tuple[Floats, list[str], Mask]]:
    """The samples, the words and the pause frames of each utterance."""
    for rng in map(np.random.default_rng, range(count)):
        words, voice = select_prompt(prompts, rng)
        if not words:
            continue
        samples = synthesize_words(words, voice, rng)[: 30 * SAMPLE_RATE]
        is_pause = find_pauses(samples)
        if rng.random() < 0.02:  # Noise alone, which the encoder's input scales to full level.
            samples, words, is_pause = rng.standard_normal(len(samples), "f"), [], is_pause | True
        yield distort_samples(samples, rng), words, is_pause


def estimate_projection(outputs: Floats) -> Floats:
    """Principal components, half whitened, with a mean variance of 1."""
    mean, deviation = outputs.mean(axis=0), outputs.std(axis=0)
    variances, vectors = np.linalg.eigh(np.corrcoef(outputs.T))
    variances, vectors = variances[-PROJECTION_SIZE:], vectors[:, -PROJECTION_SIZE:]
    matrix = vectors / variances**0.25 / np.sqrt(variances).mean() ** 0.5 / deviation[:, None]
    return np.vstack([matrix, -mean @ matrix]).astype(np.float16).astype(np.float32)


def label_uniformly(example: Example, is_pause: Mask) -> Integers:
    columns = np.array([2 * unit + i for word in example.words for unit in word for i in (0, 1)])
    labels, count = np.zeros(len(is_pause), np.int64), np.count_nonzero(~is_pause)
    labels[~is_pause] = columns[np.linspace(0, len(columns), count, False, dtype=int)]
    return labels


def label_by_model(model: CorpusModel, example: Example, is_pause: Mask) -> Integers:
    """The known pauses keep the labels from drifting in time."""
    frame_scores = model.score_features(example.features)
    frame_scores.scores[:, 0] += np.where(is_pause, 10, -5)
    path = find_word_path(StoredScores(model, [frame_scores]), example.words)
    columns = path.columns if path else np.full(len(is_pause), -1)
    return np.where(columns < 2 * len(UNITS), columns, -1)


def create_examples(prompts: Prompts, utterance_count: int) -> tuple[FeatureSpec, Examples]:
    encoder = Encoder(locate_weights(DEFAULT_ENCODER))
    outputs = [
        encoder.encode_samples(samples, slice(0, len(samples)))[::3]
        for samples, _, _ in generate_speech(prompts, PROJECTION_UTTERANCES)
    ]
    record = EncoderRecord(DEFAULT_ENCODER, encoder.digest, encoder.width)
    spec = FeatureSpec(MFCC_OFFSETS, [record], estimate_projection(np.concatenate(outputs)))
    spell_word, examples = create_speller(UNITS), []
    for samples, words, is_pause in generate_speech(prompts, utterance_count):
        (compute_features,) = spec.defer_features([encoder], [samples])
        examples.append((Example(compute_features(), list(map(spell_word, words))), is_pause))
    return spec, examples


def train_model(
    spec: FeatureSpec, examples: Examples, step_counts: Sequence[int], labels: Sequence[Integers]
) -> CorpusModel:
    """Train from random weights on `labels`, and realign between each two of `step_counts`."""
    rng = np.random.default_rng(0)
    layers = [
        rng.standard_normal((rows + 1, columns), np.float32) / np.float32(rows**0.5)
        for rows, columns in pairwise([spec.count_inputs(), *HIDDEN_SIZES, 2 * len(UNITS)])
    ]
    transitions = estimate_bigram([example.words for example, _ in examples], len(UNITS))
    model = CorpusModel(UNITS, spec, [layers], transitions, CALIBRATION)
    features = np.concatenate([example.features for example, _ in examples])
    for index, step_count in enumerate(step_counts):
        if index:
            labels = [label_by_model(model, *each) for each in examples]
        rates = np.linspace(0.004, 0, step_count, False, dtype=np.float32)
        layers = train_network(layers, features, np.concatenate(labels), rates, index)
        model.networks = [layers]
    return model


def train_seed_model(spec: FeatureSpec, examples: Examples) -> CorpusModel:
    # The encoder sees so far ahead that it would keep any time shift of the uniform labels, so
    # the first labels come from a model that sees only the MFCCs of the current frame.
    first = CEPSTRUM_SIZE * MFCC_OFFSETS.index(0)
    columns = [*range(first, first + CEPSTRUM_SIZE), -1]
    local = [
        (Example(each.features[:, columns], each.words), is_pause)
        for each, is_pause in examples[:FLAT_START_UTTERANCES]
    ]
    local_spec = FeatureSpec([0], [], np.zeros((0, 0), np.float32))
    labels = [label_uniformly(*each) for each in local]
    model = train_model(local_spec, local, FLAT_START_STEP_COUNTS, labels)
    labels = [label_by_model(model, *each) for each in local]
    labels += [np.full(len(is_pause), -1) for _, is_pause in examples[len(local) :]]
    return train_model(spec, examples, STEP_COUNTS, labels)


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("prompts", type=Path)
    parser.add_argument("output", type=Path)
    parser.add_argument("--utterance-count", type=int, default=1600)
    args = parser.parse_args()
    prompts = {
        language: [
            line
            for line in (args.prompts / f"{language}.txt").read_text("utf-8").splitlines()
            if not any(map(str.isdigit, line))
        ]
        for language in [*NATIVE_VOICES, "jpn"]
    }
    with threadpool_limits(1):
        train_seed_model(*create_examples(prompts, args.utterance_count)).write_file(args.output)


if __name__ == "__main__":
    main()
