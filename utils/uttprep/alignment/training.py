"""Adapt the seed model to a corpus by cross-fitted Viterbi training."""

from collections.abc import Iterable, Mapping, Sequence
from concurrent.futures import Executor
from dataclasses import replace
from functools import partial
from typing import NamedTuple

import numpy as np

from uttprep.alignment.aligner import WordPath, find_word_path, split_into_phrases
from uttprep.alignment.arrays import Features, Floats, Integers
from uttprep.alignment.encoder import Encoder
from uttprep.alignment.graph import SILENCE_UNIT, Spelling
from uttprep.alignment.mfcc import FRAME_RATE
from uttprep.alignment.model import SEED_PATH, CorpusModel, EncoderRecord
from uttprep.alignment.network import BATCH_SIZE, Layers, train_network
from uttprep.alignment.scores import Calibration, StoredScores
from uttprep.alignment.spelling import romanize_symbol
from uttprep.errors import DataError
from uttprep.program import log

MAX_LOSS_RATIO = 0.7
"""Matching text has at most this fraction of the loss of the same text reversed."""

_MIN_ROUNDS, _MAX_ROUNDS = 2, 8
_CONVERGED_LOSS_RATIO = 0.2
_MIN_IMPROVEMENT = 0.93
_STEPS_PER_ROUND = 700
_MAX_EPOCHS_PER_ROUND = 3
_LEARNING_RATE = 0.002
# Each network misses one fold, which matters more in a small corpus.
_FOLD_COUNT, _SMALL_CORPUS_FOLD_COUNT = 2, 4
_SMALL_CORPUS_FRAMES = 25 * 60 * FRAME_RATE
_EVALUATION_FRAMES = 8 * 60 * FRAME_RATE
# A smaller sample is never refused: its wrong transcripts are flagged.
_MIN_REFUSED_EXAMPLES, _MIN_REFUSED_SECONDS = 20, 120
_MIN_FOUND_FRACTION = 0.05
_MIN_COVERAGE = 0.85
_BIGRAM_WEIGHT = 1.5
_TOLERANCE_POSITION = 0.2
_MAX_CALIBRATED_LOSS_RATIO = 0.4
_BLOCK_FRAMES = 60 * FRAME_RATE


class Example(NamedTuple):
    features: Features
    words: list[Spelling]
    is_long: bool = False
    """Whether its text and its audio may each have parts that the other lacks."""


class Fit(NamedTuple):
    """Median losses per frame of speech."""

    loss: float
    reversed_loss: float
    """With the units of each transcript in reverse order, which stands for wrong text."""

    @property
    def ratio(self) -> float:
        return self.loss / self.reversed_loss

    def compute_calibration(self) -> Calibration:
        # The bound keeps wrong text from passing as the norm of a corpus.
        loss = min(self.loss, _MAX_CALIBRATED_LOSS_RATIO * self.reversed_loss)
        contrast = self.reversed_loss - loss
        return Calibration(loss + _TOLERANCE_POSITION * contrast, contrast)


def load_seed_model(encoders: Mapping[str, Encoder]) -> CorpusModel:
    """Each named encoder other than the seed's own adds inputs, whose weights start at zero."""
    seed = CorpusModel.read_file(SEED_PATH)
    records = {record.digest: record for record in seed.spec.encoders}
    for name, encoder in encoders.items():
        records.setdefault(encoder.digest, EncoderRecord(name, encoder.digest, encoder.width))
    spec = seed.spec._replace(encoders=list(records.values()))
    first, *others = seed.networks[0]
    first = np.insert(first, [-1] * (spec.count_inputs() + 1 - len(first)), 0, axis=0)
    seed = replace(seed, spec=spec, networks=[[first, *others]])
    return seed.attach_encoders(encoders.values())


def adapt_model(
    seed: CorpusModel, units: list[str], sample: list[Example], executor: Executor, checks_fit: bool
) -> CorpusModel:
    """With `checks_fit`, raises DataError if most text of a large enough sample does not match."""
    utterances = [each for each in sample if not each.is_long]
    recordings = [each for each in sample if each.is_long]
    transitions = estimate_bigram([each.words for each in sample], len(units))
    model = replace(
        seed, units=units, networks=[_map_outputs(seed, units)], transitions=transitions
    )
    examples, fit, is_covered = utterances, Fit(1, 1), False
    for round_index in range(_MAX_ROUNDS):
        if not is_covered:
            # An adapted model finds text that the previous one missed.
            cuts = executor.map(partial(_cut_recording, model), recordings)
            phrases = [phrase for cut in cuts for phrase in cut]
            is_covered = _count_frames(phrases) >= _MIN_COVERAGE * _count_frames(recordings)
            examples = [each for each in (*utterances, *phrases) if _is_trainable(each)]
            if not examples:
                break
            fit = measure_fit(model, examples, executor)
            model.calibration = fit.compute_calibration()
        candidate = _train_round(model, examples, fit, round_index, executor)
        previous, candidate_fit = fit, measure_fit(candidate, examples, executor)
        log.debug(f"held-out loss ratio: {previous.ratio:.3f} to {candidate_fit.ratio:.3f}")
        if candidate_fit.ratio >= fit.ratio:
            break
        model, fit = candidate, candidate_fit
        model.calibration = fit.compute_calibration()
        is_improving = _CONVERGED_LOSS_RATIO < fit.ratio < _MIN_IMPROVEMENT * previous.ratio
        if round_index + 1 >= _MIN_ROUNDS and not is_improving:
            break
    if checks_fit:
        _check_fit(fit, examples, sample)
    return model


def _check_fit(fit: Fit, examples: Sequence[Example], sample: Sequence[Example]) -> None:
    seconds, found_seconds = (_count_frames(each) / FRAME_RATE for each in (sample, examples))
    losses = f"{fit.loss:.2f} per frame, and {fit.reversed_loss:.2f} when reversed"
    if examples:
        log.info(f"held-out transcripts lose {losses}")
    if seconds > _MIN_REFUSED_SECONDS and found_seconds < _MIN_FOUND_FRACTION * seconds:
        cause = f"its words were found in {found_seconds:.0f} s of {seconds:.0f} s"
    elif len(examples) >= _MIN_REFUSED_EXAMPLES and fit.ratio > MAX_LOSS_RATIO:
        cause = f"transcripts lose {losses}; the ratio must be under {MAX_LOSS_RATIO}"
    else:
        return
    raise DataError(
        f"the text does not match the audio: {cause}. Check that `text` belongs to this audio. "
        "If its letters do not spell its sounds, give a lexicon.txt as --vocab, or a Hugging Face "
        "CTC model as --acoustic-model"
    )


def estimate_bigram(transcripts: Iterable[Sequence[Spelling]], unit_count: int) -> Floats:
    counts = np.ones((unit_count, unit_count), np.float32)
    for words in transcripts:
        sequence = np.array([unit for word in words for unit in word if unit >= 0], np.int64)
        np.add.at(counts, (sequence[:-1], sequence[1:]), 1)
    counts[:, SILENCE_UNIT] = counts.sum(axis=1) / 30
    counts[SILENCE_UNIT] = counts.sum(axis=0)
    transitions = _BIGRAM_WEIGHT * np.log(counts / counts.sum(axis=1, keepdims=True))
    transitions[SILENCE_UNIT, SILENCE_UNIT] = 0
    return transitions.astype(np.float32)


def measure_fit(model: CorpusModel, examples: Sequence[Example], executor: Executor) -> Fit:
    def compute_losses(example: Example) -> list[float]:
        scores = StoredScores(model, [model.score_features(example.features)])
        reversed_words = [word[::-1] for word in reversed(example.words)]
        paths = [find_word_path(scores, words) for words in (example.words, reversed_words)]
        return [_compute_mean_loss(path, scores) for path in paths]

    sample = examples[:: _count_frames(examples) // _EVALUATION_FRAMES + 1]
    loss, reversed_loss = np.median(list(executor.map(compute_losses, sample)), axis=0).tolist()
    # Reversing text changes little if it has few units, or if the audio is silent.
    return Fit(max(loss, 0.01), max(reversed_loss, 1))


def _train_round(
    model: CorpusModel, examples: Sequence[Example], fit: Fit, round_index: int, executor: Executor
) -> CorpusModel:
    """Label each frame with the network that never saw it, then train every network further."""

    def label_frames(example: Example) -> Integers:
        scores = StoredScores(model, [model.score_features(example.features)])
        path = find_word_path(scores, example.words)
        max_loss = max(fit.loss, MAX_LOSS_RATIO * fit.reversed_loss)
        if not path or _compute_mean_loss(path, scores) > max_loss:
            return np.full(len(example.features), -1)
        return np.where(path.columns < 2 * len(model.units), path.columns, -1)

    def train_fold(fold: int) -> Layers:
        layers = model.networks[fold % len(model.networks)]
        fold_labels = np.where(folds == fold, -1, labels)
        epoch_steps = np.count_nonzero(fold_labels >= 0) / BATCH_SIZE
        step_count = min(_STEPS_PER_ROUND // fold_count, int(_MAX_EPOCHS_PER_ROUND * epoch_steps))
        if not step_count:
            return layers
        rates = np.linspace(_LEARNING_RATE, 0, step_count, False, dtype=np.float32)
        return train_network(layers, features, fold_labels, rates, round_index)

    labels = np.concatenate(list(executor.map(label_frames, examples)))
    features = np.concatenate([example.features for example in examples])
    fold_count = len(model.networks)
    if fold_count == 1:
        is_small = len(features) < _SMALL_CORPUS_FRAMES
        fold_count = _SMALL_CORPUS_FOLD_COUNT if is_small else _FOLD_COUNT
    folds = features[:, -1].astype(np.int64) % fold_count
    return replace(model, networks=list(executor.map(train_fold, range(fold_count))))


def _map_outputs(seed: CorpusModel, units: Sequence[str]) -> Layers:
    """A unit's two states start as those of the first and last letter of its romanisation."""
    columns = [2 * SILENCE_UNIT, 2 * SILENCE_UNIT + 1]
    for unit in units[1:]:
        letters = "".join(map(romanize_symbol, unit)) or "e"
        columns += [2 * seed.units.index(letters[0]), 2 * seed.units.index(letters[-1]) + 1]
    *hidden, output = seed.networks[0]
    return [*hidden, output[:, columns].copy()]


def _cut_recording(model: CorpusModel, recording: Example) -> list[Example]:
    features, words, _ = recording
    blocks = np.split(features, range(_BLOCK_FRAMES, len(features), _BLOCK_FRAMES))
    path = find_word_path(
        StoredScores(model, map(model.score_features, blocks)), words, partial=True
    )
    phrases = split_into_phrases(path) if path else ()
    return [Example(features[frames], words[indices]) for indices, frames in phrases]


def _is_trainable(example: Example) -> bool:
    units = [unit for word in example.words for unit in word]
    fits_frames = len(units) + len(example.words) < len(example.features)
    return fits_frames and max(units, default=0) > SILENCE_UNIT


def _compute_mean_loss(path: WordPath | None, scores: StoredScores) -> float:
    if path is None:
        return np.inf
    is_speech = (path.columns // 2 != SILENCE_UNIT) | scores.detect_speech()
    return float(path.losses[is_speech].mean())


def _count_frames(examples: Iterable[Example]) -> int:
    return sum(len(example.features) for example in examples)
