"""Viterbi training of a CorpusModel on utterance-length examples."""

import logging
from collections.abc import Collection, Sequence
from typing import NamedTuple

import numpy as np

from uttprep.alignment.aligner import Alignment, align_words, get_path_columns
from uttprep.alignment.arrays import Floats, Integers
from uttprep.alignment.features import CONTEXT, FRAME_RATE, INPUT_SIZE
from uttprep.alignment.flat_start import score_broad_classes
from uttprep.alignment.graph import SILENCE_UNIT, Spelling, build_graph
from uttprep.alignment.mismatch import compute_outlier_limit
from uttprep.alignment.model import Calibration, CorpusModel
from uttprep.alignment.network import (
    BATCH_SIZE,
    MAX_DISCRIMINANT_FRAMES,
    Layers,
    NetworkTrainer,
    estimate_discriminant,
)
from uttprep.alignment.search import find_best_path
from uttprep.errors import DataError

log = logging.getLogger(__name__)

DISCRIMINANT_ITERATIONS = 4
HIDDEN_SIZES = (256, 128)
ROUND_COUNT = 5
VALIDATION_ROUND = 3
STEPS_PER_ROUND = 350
MAX_EPOCHS_PER_ROUND = 3
LEARNING_RATE = 0.006
BIGRAM_WEIGHT = 1.5
DISCARD_SPREAD_FACTOR = 3.0
HELD_OUT_STRIDE = 10
MAX_LOSS_RATIO = 0.7
"""Held-out transcripts must have at most this share of the loss of shuffled ones."""
TOLERANCE_SHARE = 0.2
"""The position of `Calibration.tolerance` between those two losses."""
MIN_SCALE = 60
"""The lowest `Calibration.scale`, as a multiple of the tolerance."""
_BLOCK_FRAMES = 60 * FRAME_RATE
PRETRAINED_MODEL_HINT = (
    "Pass --acoustic-model with the acoustic_model.npz of a larger corpus in this language, or "
    "with a Hugging Face CTC model such as facebook/wav2vec2-base-960h"
)


class Example(NamedTuple):
    features: Floats
    words: list[Spelling]


def train_model(
    examples: Sequence[Example],
    units: Sequence[str],
    max_loss_ratio: float = MAX_LOSS_RATIO,
    steps_per_round: int = STEPS_PER_ROUND,
) -> CorpusModel:
    """Raises DataError if the model cannot tell held-out transcripts from shuffled ones."""
    class_count = 2 * len(units)
    features = np.concatenate([example.features for example in examples])
    offsets = np.cumsum([CONTEXT, *(len(example.features) for example in examples)])
    labels = np.full(len(features), -1)
    model = _create_untrained_model(examples, units)

    def set_labels(index: int, columns: Integers) -> None:
        frames = slice(offsets[index], offsets[index] + len(columns))
        labels[frames] = np.where(columns < class_count, columns, -1)

    def realign_examples(indices: Collection[int]) -> None:
        alignments = {index: align_example(model, examples[index]) for index in indices}
        aligned = {index: found for index, found in alignments.items() if found}
        # A wrong transcript that is trained on is memorised, and then looks right.
        losses = [float(found.losses.mean()) for found in aligned.values()]
        limit = compute_outlier_limit([0, 0, *losses], DISCARD_SPREAD_FACTOR)
        labels[:] = -1
        for index, found in aligned.items():
            if found.losses.mean() <= limit:
                set_labels(index, found.columns)

    training = [index for index in range(len(examples)) if (index + 1) % HELD_OUT_STRIDE]
    subset = training[:: len(features) // MAX_DISCRIMINANT_FRAMES + 1]
    for index in subset:
        graph = build_graph(examples[index].words, len(units), "hmm")
        path = find_best_path(score_broad_classes(examples[index].features, units), graph)
        if path is not None:
            set_labels(index, get_path_columns(path, graph))
    if labels.max() < 0:
        raise DataError("the transcripts have more letters than their audio has 20 ms frames")
    for remaining in reversed(range(DISCRIMINANT_ITERATIONS)):
        model.layers = estimate_discriminant(features, labels, class_count)
        realign_examples(subset if remaining else training)

    # The less speech there is, the more noise is needed to keep the network from memorising it.
    input_noise = np.interp(len(features) / FRAME_RATE / 60, [15, 55], [0.55, 0.2]).item()
    trainer = NetworkTrainer([INPUT_SIZE, *HIDDEN_SIZES, class_count], input_noise)
    step_count = min(steps_per_round, MAX_EPOCHS_PER_ROUND * len(features) // BATCH_SIZE + 1)
    schedule = np.linspace(LEARNING_RATE, 0, ROUND_COUNT * step_count, False, dtype=np.float32)
    for round_index, learning_rates in enumerate(np.split(schedule, ROUND_COUNT)):
        if round_index == VALIDATION_ROUND:
            model.calibration = _calibrate_model(model, examples, max_loss_ratio)
        if round_index:
            realign_examples(training if round_index < VALIDATION_ROUND else range(len(examples)))
        trainer.train_batches(features, labels, learning_rates)
        model.layers = _divide_by_priors(trainer.layers, labels)
    sample = [align_example(model, example) for example in examples[:: len(examples) // 150 + 1]]
    mismatches = [found.mismatch for found in sample if found]
    scale = max(compute_outlier_limit([0, 0, *mismatches]), MIN_SCALE * model.calibration.tolerance)
    model.calibration = model.calibration._replace(scale=scale)
    return model


def _create_untrained_model(examples: Sequence[Example], units: Sequence[str]) -> CorpusModel:
    """A model with the unit bigram of `examples`, and no layers yet."""
    counts = np.ones((len(units), len(units)), np.float32)
    for _, words in examples:
        sequence = np.array([unit for word in words for unit in word if unit >= 0], np.int64)
        np.add.at(counts, (sequence[:-1], sequence[1:]), 1)
    counts[:, SILENCE_UNIT] = counts.sum(axis=1) / 30
    counts[SILENCE_UNIT] = counts.sum(axis=0)
    transitions = BIGRAM_WEIGHT * np.log(counts / counts.sum(axis=1, keepdims=True))
    transitions[SILENCE_UNIT, SILENCE_UNIT] = 0
    return CorpusModel(units, [], transitions.astype(np.float32), Calibration(1, 1))


def align_example(model: CorpusModel, example: Example, partial: bool = False) -> Alignment | None:
    starts = range(0, len(example.features) - 2 * CONTEXT, _BLOCK_FRAMES)
    blocks = (example.features[start : start + _BLOCK_FRAMES + 2 * CONTEXT] for start in starts)
    return align_words(model, map(model.score_features, blocks), example.words, partial)


def _calibrate_model(
    model: CorpusModel, examples: Sequence[Example], max_loss_ratio: float
) -> Calibration:
    """Compare each held-out transcript with as many random words of other transcripts."""
    generator = np.random.default_rng(0)
    vocabulary = [word for example in examples for word in example.words]
    losses: list[list[float]] = []
    for example in examples[HELD_OUT_STRIDE - 1 :: HELD_OUT_STRIDE]:
        shuffled = [
            vocabulary[index]
            for index in generator.integers(len(vocabulary), size=len(example.words))
        ]
        blocks = [model.score_features(example.features)]
        true, false = (
            align_words(model, blocks, words, False) for words in (example.words, shuffled)
        )
        if true and false:
            is_speech = (true.columns > 1) | (false.columns > 1) | (blocks[0].decoded_columns > 1)
            losses.append([float(found.losses[is_speech].mean()) for found in (true, false)])
    true_loss, shuffled_loss = np.median(losses or [[1, 1]], axis=0).clip(0).tolist()
    log.info(
        f"loss per frame of held-out transcripts: {true_loss:.2f}; shuffled: {shuffled_loss:.2f}"
    )
    if not true_loss < max_loss_ratio * shuffled_loss:
        raise DataError(
            f"training did not converge: held-out transcripts lose {true_loss:.2f} per frame and "
            f"shuffled ones {shuffled_loss:.2f}, and the ratio must be under {max_loss_ratio}. "
            f"Check that `text` belongs to this audio. {PRETRAINED_MODEL_HINT}"
        )
    return Calibration(true_loss + TOLERANCE_SHARE * (shuffled_loss - true_loss), 1)


def _divide_by_priors(layers: Layers, labels: Integers) -> Layers:
    output = layers[-1].copy()
    counts = np.bincount(labels[labels >= 0], minlength=output.shape[1])
    output[-1] -= np.log(counts + counts.mean() / 20)
    return [*layers[:-1], output]
