"""A multilayer perceptron over spliced frames, and its two estimators."""

from itertools import pairwise

import numpy as np

from uttprep.alignment.arrays import Floats, Integers
from uttprep.alignment.features import splice_frames

type Layers = list[Floats]
"""The weight matrix of each layer, whose last row is the bias."""

BATCH_SIZE = 512
_MOMENTUM, _VARIANCE_DECAY = 0.9, 0.99
MAX_DISCRIMINANT_FRAMES = 60_000


def compute_activations(layers: Layers, inputs: Floats) -> list[Floats]:
    """The input of each layer, followed by the logits."""
    activations = [inputs]
    for index, layer in enumerate(layers, 1):
        outputs = activations[-1] @ layer[:-1]
        outputs += layer[-1]
        activations.append(np.maximum(outputs, 0, out=outputs) if index < len(layers) else outputs)
    return activations


def estimate_discriminant(features: Floats, labels: Integers, class_count: int) -> Layers:
    """One layer whose outputs are the log-likelihoods of Gaussians with a shared covariance.

    Rows of `features` with a negative label are ignored.
    """
    indices = np.flatnonzero(labels >= 0)
    indices = indices[:: len(indices) // MAX_DISCRIMINANT_FRAMES + 1]
    inputs = splice_frames(features, indices)
    one_hot = np.eye(class_count, dtype=np.float32)[labels[indices]]
    counts = one_hot.sum(axis=0)[:, None]
    means = one_hot.T @ inputs / (counts + 10)
    covariance = (inputs.T @ inputs - (means * counts).T @ means) / len(inputs)
    weights = np.linalg.solve(covariance + 0.1 * np.eye(len(covariance)), means.T)
    return [np.vstack([weights, -0.5 * (means.T * weights).sum(axis=0)]).astype(np.float32)]


class NetworkTrainer:
    """Minimises frame cross-entropy with Adam."""

    def __init__(self, sizes: list[int], input_noise: float) -> None:
        generator = np.random.default_rng(0)
        self.layers: Layers = [
            generator.standard_normal((rows + 1, columns), np.float32) / np.float32(rows**0.5)
            for rows, columns in pairwise(sizes)
        ]
        self._generator = generator
        self._means = [np.zeros_like(layer) for layer in self.layers]
        self._variances = [np.zeros_like(layer) for layer in self.layers]
        self._step_count = 0
        # Slices of one noise table are much cheaper than new random numbers for each batch.
        self._noise = input_noise * generator.standard_normal((8 * BATCH_SIZE, sizes[0]), "f")

    def train_batches(self, features: Floats, labels: Integers, learning_rates: Floats) -> None:
        """Take one step per learning rate. Rows with a negative label are ignored."""
        indices = self._generator.permutation(np.flatnonzero(labels >= 0))
        batches = np.resize(indices, (len(learning_rates), BATCH_SIZE))
        for batch, learning_rate in zip(batches, learning_rates.tolist(), strict=True):
            inputs = splice_frames(features, batch)
            inputs += self._noise[self._generator.integers(7 * BATCH_SIZE) :][:BATCH_SIZE]
            *activations, logits = compute_activations(self.layers, inputs)
            # The lower bound keeps denormal numbers, which are slow, out of the gradients.
            errors = np.exp(np.maximum(logits - logits.max(axis=1, keepdims=True), -20))
            errors /= errors.sum(axis=1, keepdims=True)
            errors[np.arange(BATCH_SIZE), labels[batch]] -= 1
            self._step_count += 1
            for index in reversed(range(len(self.layers))):
                gradient = np.vstack([activations[index].T @ errors, errors.sum(axis=0)])
                if index:
                    errors = errors @ self.layers[index][:-1].T
                    errors *= activations[index] > 0
                self._update_layer(index, gradient, learning_rate)

    def _update_layer(self, index: int, gradient: Floats, learning_rate: float) -> None:
        mean, variance = self._means[index], self._variances[index]
        gradient += 1e-9  # The moments of an inactive neuron would decay to denormal numbers.
        mean *= _MOMENTUM
        mean += gradient
        variance *= _VARIANCE_DECAY
        variance += np.square(gradient, out=gradient)
        correction = ((1 - _VARIANCE_DECAY**self._step_count) / (1 - _VARIANCE_DECAY)) ** 0.5
        step = np.divide(mean, np.sqrt(variance, out=gradient), out=gradient)
        step *= learning_rate * correction * (1 - _MOMENTUM) / (1 - _MOMENTUM**self._step_count)
        self.layers[index] -= step
