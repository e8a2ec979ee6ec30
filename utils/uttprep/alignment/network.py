"""A multilayer perceptron that classifies frames, and its trainer."""

import numpy as np

from uttprep.alignment.arrays import Features, Floats, Integers

type Layers = list[Floats]
"""The weight matrix of each layer, whose last row is the bias."""

BATCH_SIZE = 512
_MOMENTUM, _VARIANCE_DECAY = 0.9, 0.99
_INPUT_NOISE = 0.5


def compute_activations(layers: Layers, features: Features | Floats) -> list[Floats]:
    """The input of each layer, followed by the logits."""
    activations = [features[:, :-1].astype(np.float32)]
    for index, layer in enumerate(layers, 1):
        outputs = activations[-1] @ layer[:-1]
        outputs += layer[-1]
        activations.append(np.maximum(outputs, 0, out=outputs) if index < len(layers) else outputs)
    return activations


def train_network(
    layers: Layers, features: Features, labels: Integers, learning_rates: Floats, seed: int
) -> Layers:
    """Minimise frame cross-entropy with one Adam step per learning rate.

    Rows with a negative label are ignored. The logits of `layers` and of the result are
    log-likelihoods: log posteriors minus log priors.
    """
    generator = np.random.default_rng(seed)
    indices = generator.permutation(np.flatnonzero(labels >= 0))
    counts = np.bincount(labels[indices], minlength=layers[-1].shape[1])
    log_priors = np.log(counts + counts.mean() / 20)
    layers = [layer.copy() for layer in layers]
    layers[-1][-1] += log_priors
    moments = [np.zeros((2, *layer.shape), np.float32) for layer in layers]
    # Slices of one noise table are much cheaper than new random numbers for each batch.
    noise = _INPUT_NOISE * generator.standard_normal((4 * BATCH_SIZE, features.shape[1]), "f")
    batches = np.resize(indices, (len(learning_rates), BATCH_SIZE))
    for step, (batch, rate) in enumerate(zip(batches, learning_rates.tolist(), strict=True), 1):
        inputs = features[batch].astype(np.float32)
        inputs += noise[generator.integers(3 * BATCH_SIZE) :][:BATCH_SIZE]
        *activations, logits = compute_activations(layers, inputs)
        # The lower bound keeps denormal numbers, which are slow, out of the gradients.
        errors = np.exp(np.maximum(logits - logits.max(axis=1, keepdims=True), -20))
        errors /= errors.sum(axis=1, keepdims=True)
        errors[np.arange(BATCH_SIZE), labels[batch]] -= 1
        for index in reversed(range(len(layers))):
            gradient = np.vstack([activations[index].T @ errors, errors.sum(axis=0)])
            if index:
                errors = errors @ layers[index][:-1].T
                errors *= activations[index] > 0
            layers[index] -= _compute_adam_step(gradient, moments[index], rate, step)
    layers[-1][-1] -= log_priors
    return layers


def _compute_adam_step(gradient: Floats, moments: Floats, rate: float, step: int) -> Floats:
    """Updates `moments`, and overwrites `gradient`."""
    mean, variance = moments
    gradient += 1e-9  # The moments of an inactive neuron would decay to denormal numbers.
    mean *= _MOMENTUM
    mean += gradient
    variance *= _VARIANCE_DECAY
    variance += np.square(gradient, out=gradient)
    correction = ((1 - _VARIANCE_DECAY**step) / (1 - _VARIANCE_DECAY)) ** 0.5
    np.divide(mean, np.sqrt(variance, out=gradient), out=gradient)
    gradient *= rate * correction * (1 - _MOMENTUM) / (1 - _MOMENTUM**step)
    return gradient
