"""The seed or corpus-trained acoustic model: its input features, its scores and its file."""

import io
import zlib
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import tee
from pathlib import Path
from typing import NamedTuple, Self

import numpy as np

from uttprep.alignment.arrays import Features, Floats, add_block_context
from uttprep.alignment.encoder import CONTEXT_FRAMES, Encoder, locate_weights
from uttprep.alignment.graph import SILENCE_UNIT, Spelling, Topology
from uttprep.alignment.kernels import decode_unit_loop
from uttprep.alignment.mfcc import CEPSTRUM_SIZE, FRAME_SHIFT, compute_mfccs
from uttprep.alignment.network import Layers, compute_activations
from uttprep.alignment.scores import SCORE_FLOOR, Calibration, FrameScores
from uttprep.alignment.spelling import Symbols, create_speller
from uttprep.errors import DataError

FORMAT_VERSION = 2
SEED_PATH = Path(__file__).with_name("seed_model.npz")

_FOLD_HASH_RANGE = 840  # A multiple of every fold count up to 8.
# Version 1 has one network, no encoder, and only the tolerance of a Calibration.
_VERSION_1_ARRAYS = {
    "mfcc_offsets": np.array([-6, -4, -3, -2, -1, 0, 1, 2, 3, 4, 6]),
    "encoders": np.zeros(0),
    "projection": np.zeros((0, 0)),
}
_VERSION_1_CALIBRATION_FACTORS = np.array([1, 1.5])


class EncoderRecord(NamedTuple):
    name: str
    digest: str
    width: int


class FeatureSpec(NamedTuple):
    """MFCCs beside the output of Whisper encoders."""

    mfcc_offsets: Sequence[int]
    encoders: Sequence[EncoderRecord]
    projection: Floats
    """An affine map, bias last, of the first encoder's output. Any other adds its last layer."""

    def count_inputs(self) -> int:
        mfcc_count = CEPSTRUM_SIZE * len(self.mfcc_offsets)
        projected_count: int = self.projection.shape[1]
        return mfcc_count + projected_count + sum(each.width for each in self.encoders[1:])

    def defer_features(
        self, encoders: Sequence[Encoder], sample_blocks: Iterable[Floats]
    ) -> Iterator[Callable[[], Features]]:
        """One function per block. Only calling it runs `encoders`, and any thread may do so."""

        def compute_block(samples: Floats, kept: slice, mfccs: Floats) -> Features:
            outputs = [encoder.encode_samples(samples, kept) for encoder in encoders]
            projected = [each @ self.projection[:-1] + self.projection[-1] for each in outputs[:1]]
            last_layers = [np.hsplit(each, 2)[1] for each in outputs[1:]]
            fold_hashes = np.full((len(mfccs), 1), zlib.crc32(samples.tobytes()) % _FOLD_HASH_RANGE)
            return np.hstack([mfccs, *projected, *last_layers, fold_hashes], dtype=np.float16)

        blocks, mfcc_blocks = tee(sample_blocks)
        windows = add_block_context(blocks, CONTEXT_FRAMES * FRAME_SHIFT)
        for window, mfccs in zip(
            windows, compute_mfccs(mfcc_blocks, self.mfcc_offsets), strict=True
        ):
            yield partial(compute_block, *window, mfccs)


@dataclass
class CorpusModel:
    units: Sequence[str]
    spec: FeatureSpec
    networks: Sequence[Layers]
    """One per fold of the training sample, and trained on the other folds."""
    transitions: Floats
    """The unit bigram of unconstrained decoding."""
    calibration: Calibration
    uses_phones: bool = False
    """Whether it was trained with the pronunciations of a lexicon."""
    topology: Topology = "hmm"
    encoders: Sequence[Encoder] = ()
    """Those of `spec`. Only `score_samples` needs them; see `attach_encoders`."""

    def attach_encoders(self, provided: Iterable[Encoder] = ()) -> Self:
        """A copy with its encoders: from `provided` where a digest matches, or else by name."""
        by_digest, encoders = {encoder.digest: encoder for encoder in provided}, []
        for name, digest, width in self.spec.encoders:
            encoder = by_digest.get(digest) or Encoder(locate_weights(name))
            if (encoder.digest, encoder.width) != (digest, width):
                raise DataError(
                    f"{encoder.path} is not the encoder {name} that the acoustic model was trained "
                    f"with: its tensors have SHA-256 {encoder.digest}, expected {digest}. Delete "
                    "it to download it again, or give the right one as --encoder"
                )
            encoders.append(encoder)
        return replace(self, encoders=encoders)

    def create_speller(self) -> Callable[[Symbols], Spelling]:
        return create_speller(self.units)

    def score_samples(self, sample_blocks: Iterable[Floats]) -> Iterator[FrameScores]:
        deferred = self.spec.defer_features(self.encoders, sample_blocks)
        return (self.score_features(compute_features()) for compute_features in deferred)

    def score_features(self, features: Features) -> FrameScores:
        scores = np.empty((len(features), 2 * len(self.units)), np.float32)
        folds = features[:, -1].astype(np.int64) % len(self.networks)
        for fold in np.flatnonzero(np.bincount(folds)).tolist():
            rows = folds == fold
            scores[rows] = compute_activations(self.networks[fold], features[rows])[-1]
        scores[:, 2 * SILENCE_UNIT + 1] = scores[:, 2 * SILENCE_UNIT]
        decoded = decode_unit_loop(scores, self.transitions)
        scores -= scores[np.arange(len(scores)), decoded, None]
        return FrameScores(np.maximum(scores, SCORE_FLOOR, out=scores), decoded)

    def write_file(self, path: Path) -> None:
        np.savez(
            path,
            *(np.array(layers, np.float16) for layers in zip(*self.networks, strict=True)),
            allow_pickle=False,
            format_version=FORMAT_VERSION,
            units=np.array(self.units),
            mfcc_offsets=np.array(self.spec.mfcc_offsets),
            encoders=np.array(self.spec.encoders, np.str_),
            projection=self.spec.projection.astype(np.float16),
            transitions=self.transitions,
            calibration=np.array(self.calibration),
            uses_phones=self.uses_phones,
        )

    @classmethod
    def read_file(cls, path: Path) -> Self:
        content = io.BytesIO(path.read_bytes())
        try:
            arrays = dict(np.lib.npyio.NpzFile(content, allow_pickle=False))
            if not 1 <= (version := int(arrays["format_version"])) <= FORMAT_VERSION:
                raise DataError(
                    f"{path} has format version {version}, and this release reads up to "
                    f"{FORMAT_VERSION}. Upgrade uttprep, or omit --acoustic-model to retrain"
                )
            if version == 1:
                arrays |= _VERSION_1_ARRAYS
                arrays |= {name: each[None] for name, each in arrays.items() if "arr_" in name}
                arrays["calibration"] = arrays["calibration"][0] * _VERSION_1_CALIBRATION_FACTORS
            layer_count = sum(name.startswith("arr_") for name in arrays)
            layers = [arrays[f"arr_{index}"].astype(np.float32) for index in range(layer_count)]
            spec = FeatureSpec(
                [int(offset) for offset in arrays["mfcc_offsets"].astype(np.int16)],
                [EncoderRecord(str(a), str(b), int(c)) for a, b, c in arrays["encoders"]],
                arrays["projection"].astype(np.float32),
            )
            model = cls(
                [str(unit) for unit in arrays["units"]],
                spec,
                [list(network) for network in zip(*layers, strict=True)],
                np.ascontiguousarray(arrays["transitions"], np.float32),
                Calibration(*map(float, arrays["calibration"])),
                bool(arrays["uses_phones"]),
            )
            model._check_arrays()
        except DataError:
            raise
        except Exception as error:  # Those of zipfile, its codecs and numpy share no base class.
            raise DataError(
                f"{path} is not an acoustic_model.npz written by align_text, or is corrupt: {error}"
            ) from None
        return model

    def _check_arrays(self) -> None:
        """The compiled search does not check indices, so every shape is checked here."""
        count, (offsets, encoders, projection) = len(self.units), self.spec
        if not offsets or len(self.networks[0][0]) != self.spec.count_inputs() + 1:
            raise ValueError("its first layer does not match its features")
        features = np.ones((1, self.spec.count_inputs() + 1), np.float32)
        outputs = np.vstack([compute_activations(each, features)[-1] for each in self.networks])
        if outputs.shape[1:] != (2 * count,) or self.transitions.shape != (count, count):
            raise ValueError(f"its array shapes do not match its {count} units")
        expected_shape = (2 * encoders[0].width + 1, projection.shape[1]) if encoders else (0, 0)
        if projection.shape != expected_shape:
            raise ValueError("its projection does not match its encoder")
        total = outputs.sum() + projection.sum() + self.transitions.sum()
        is_calibrated = all(1e-3 < value < 1e3 for value in self.calibration)
        if not (np.isfinite(total) and is_calibrated and 1 < count < 2**14):
            raise ValueError("it contains values that are out of range")
