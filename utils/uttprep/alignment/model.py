"""The corpus-trained acoustic model, and the interface that it shares with a CTC model."""

import zipfile
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple, Protocol, Self

import numpy as np

from uttprep.alignment.arrays import Floats, Integers
from uttprep.alignment.features import INPUT_SIZE, compute_features, splice_frames
from uttprep.alignment.graph import SILENCE_UNIT, Spelling, Topology
from uttprep.alignment.kernels import decode_unit_loop
from uttprep.alignment.network import Layers, compute_activations
from uttprep.alignment.spelling import Speller, Symbols
from uttprep.errors import DataError

FORMAT_VERSION = 1
SCORE_FLOOR = -14.0


class Calibration(NamedTuple):
    """Constants that depend on the accuracy of a model, in log-likelihood units."""

    tolerance: float
    """The loss per frame, against unconstrained decoding, above which text does not match."""
    scale: float
    """The accumulated excess loss that counts as a mismatch score of 1."""


class FrameScores(NamedTuple):
    scores: Floats
    """Log-likelihood ratios to unconstrained decoding; two columns per unit."""
    decoded_columns: Integers


class AcousticModel(Protocol):
    units: Sequence[str]
    topology: Topology
    calibration: Calibration
    uses_phones: bool

    def create_speller(self) -> Callable[[Symbols], Spelling]:
        """A function from the letters or phones of a word to indices into `units`."""

    def score_samples(self, sample_blocks: Iterable[Floats]) -> Iterator[FrameScores]:
        """Score every 20 ms frame of 16 kHz audio."""


@dataclass
class CorpusModel:
    units: Sequence[str]
    layers: Layers
    """Their outputs are scaled log-likelihoods."""
    transitions: Floats
    """The unit bigram of unconstrained decoding."""
    calibration: Calibration
    uses_phones: bool = False
    """Whether it was trained with the pronunciations of a lexicon."""
    topology: Topology = "hmm"

    def create_speller(self) -> Callable[[Symbols], Spelling]:
        return Speller(self.units).spell_word

    def score_samples(self, sample_blocks: Iterable[Floats]) -> Iterator[FrameScores]:
        return map(self.score_features, compute_features(sample_blocks))

    def score_features(self, features: Floats) -> FrameScores:
        scores = compute_activations(self.layers, splice_frames(features))[-1]
        scores[:, 2 * SILENCE_UNIT + 1] = scores[:, 2 * SILENCE_UNIT]
        decoded = decode_unit_loop(scores, self.transitions)
        scores -= scores[np.arange(len(scores)), decoded, None]
        return FrameScores(np.maximum(scores, SCORE_FLOOR, out=scores), decoded)

    def write_file(self, path: Path) -> None:
        np.savez(
            path,
            *self.layers,
            allow_pickle=False,
            format_version=FORMAT_VERSION,
            units=np.array(self.units),
            transitions=self.transitions,
            calibration=np.array(self.calibration),
            uses_phones=self.uses_phones,
        )

    @classmethod
    def read_file(cls, path: Path) -> Self:
        try:
            with path.open("rb") as file, np.lib.npyio.NpzFile(file, allow_pickle=False) as arrays:
                if (version := int(arrays["format_version"])) != FORMAT_VERSION:
                    raise DataError(
                        f"{path} has format version {version}, and this release reads version "
                        f"{FORMAT_VERSION}. Upgrade uttprep, or omit --acoustic-model to retrain"
                    )
                layer_count = sum(name.startswith("arr_") for name in arrays)
                model = cls(
                    [str(unit) for unit in arrays["units"]],
                    [arrays[f"arr_{index}"].astype(np.float32) for index in range(layer_count)],
                    np.ascontiguousarray(arrays["transitions"], np.float32),
                    Calibration(*map(float, arrays["calibration"])),
                    bool(arrays["uses_phones"]),
                )
            model._check_arrays()
        except (zipfile.BadZipFile, EOFError, KeyError, TypeError, ValueError) as error:
            raise DataError(
                f"{path} is not an acoustic_model.npz written by align_text, or is corrupt: {error}"
            ) from None
        return model

    def _check_arrays(self) -> None:
        """The compiled search does not check indices, so every shape is checked here."""
        count = len(self.units)
        outputs = compute_activations(self.layers, np.ones((1, INPUT_SIZE), np.float32))[-1]
        if outputs.shape != (1, 2 * count) or self.transitions.shape != (count, count):
            raise ValueError(f"its array shapes do not match its {count} units")
        is_finite = np.isfinite(outputs.sum() + self.transitions.sum() + sum(self.calibration))
        if not (is_finite and min(self.calibration) > 0 and 1 < count < 2**14):
            raise ValueError("it contains values that are out of range")
