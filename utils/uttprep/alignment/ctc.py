"""A pretrained Hugging Face CTC model as an acoustic model. It needs the `ctc` extra."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cache

import numpy as np

from uttprep.alignment.arrays import Floats, add_block_context
from uttprep.alignment.graph import GARBAGE_UNIT, SILENCE_UNIT, Spelling, Topology
from uttprep.alignment.mfcc import FRAME_SHIFT, SAMPLE_RATE
from uttprep.alignment.scores import SCORE_FLOOR, Calibration, FrameScores
from uttprep.alignment.spelling import Symbols, create_speller
from uttprep.errors import DataError, UsageError

_CONTEXT_SAMPLES = 2 * SAMPLE_RATE
_MIN_SAMPLES = SAMPLE_RATE // 4


class CtcModel:
    """Unit u is the label `u - 1`; silence is the blank or the word delimiter."""

    topology: Topology = "ctc"
    calibration = Calibration(tolerance=1.0, contrast=4.0)
    uses_phones = False

    def __init__(self, name: str, device: str) -> None:
        try:
            import torch
            import transformers
        except ImportError:
            raise UsageError(
                f"--acoustic-model {name} is not a file, and a Hugging Face model needs torch and "
                "transformers. Run pip install 'uttprep[ctc]'"
            ) from None
        transformers.logging.set_verbosity_error()
        transformers.logging.disable_progress_bar()
        torch.set_num_threads(1)  # Sums, and so the output bytes, depend on the thread count.
        options = {"trust_remote_code": False}
        try:
            self._extractor = transformers.AutoFeatureExtractor.from_pretrained(name, **options)
            self._tokenizer = transformers.AutoTokenizer.from_pretrained(name, **options)
            network = transformers.AutoModelForCTC.from_pretrained(
                name, use_safetensors=True, **options
            )
        except (OSError, ValueError, TypeError, ImportError) as error:
            cause = str(error).strip().partition("\n")[0]
            raise DataError(
                f"cannot load --acoustic-model {name} as a CTC model: {cause}"
            ) from None
        if (rate := self._extractor.sampling_rate) != SAMPLE_RATE:
            raise DataError(f"--acoustic-model {name} takes {rate} Hz audio, not {SAMPLE_RATE} Hz")
        try:
            self._network = network.to(device).eval()
        except (RuntimeError, AssertionError) as error:
            raise UsageError(f"--device {device} is not available: {error}") from None

        labels = self._tokenizer.convert_ids_to_tokens(range(network.config.vocab_size))
        blank = getattr(network.config, "blank_token_id", None)
        if blank is None:
            blank = network.config.pad_token_id or 0
        delimiters = {getattr(self._tokenizer, "word_delimiter_token", None) or "|", " ", "▁"}
        self._silence_labels = [blank]
        self._silence_labels += [index for index, label in enumerate(labels) if label in delimiters]
        ignored = {*self._tokenizer.all_special_tokens, *delimiters, labels[blank], None}
        self.units: Sequence[str] = [
            "",
            *("" if each in ignored else each.lower() for each in labels),
        ]
        self._is_upper_case = not any(label.islower() for label in set(labels) - ignored)
        labels_by_unit = defaultdict(list)
        for index, unit in enumerate(self.units[1:]):
            labels_by_unit[unit].append(index)
        self._case_variants = [
            indices for unit, indices in labels_by_unit.items() if unit and len(indices) > 1
        ]

    def create_speller(self) -> Callable[[Symbols], Spelling]:
        if 2 * sum(len(unit) > 1 for unit in self.units) < len(self.units):
            return create_speller(self.units)

        @cache
        def spell_subwords(letters: Symbols) -> Spelling:
            word = "".join(letters).upper() if self._is_upper_case else "".join(letters)
            labels = self._tokenizer.encode(word, add_special_tokens=False)
            return tuple(label + 1 for label in labels if self.units[label + 1]) or (GARBAGE_UNIT,)

        return spell_subwords

    def score_samples(self, sample_blocks: Iterable[Floats]) -> Iterator[FrameScores]:
        for samples, kept in add_block_context(sample_blocks, _CONTEXT_SAMPLES):
            samples = np.pad(samples, (0, max(0, _MIN_SAMPLES - len(samples))))
            logits = self._compute_logits(samples)
            for variants in self._case_variants:  # "A" and "a" are the same sound.
                logits[:, variants] = np.logaddexp.reduce(logits[:, variants], 1, keepdims=True)
            # Repeating the frames of a model with a longer stride leaves its label sequence as is.
            stride = FRAME_SHIFT * 2.0 ** round(np.log2(len(samples) / len(logits) / FRAME_SHIFT))
            frames = (np.arange(kept.start, kept.stop, FRAME_SHIFT) // stride).astype(np.int64)
            logits = logits.take(frames, axis=0, mode="clip")
            scores = np.full((len(logits), 2 * len(self.units)), SCORE_FLOOR, np.float32)
            scores[:, 2::2] = logits - logits.max(axis=1, keepdims=True)
            scores[:, 2 * SILENCE_UNIT] = scores[:, 2::2][:, self._silence_labels].max(axis=1)
            yield FrameScores(np.maximum(scores, SCORE_FLOOR), scores.argmax(axis=1))

    def _compute_logits(self, samples: Floats) -> Floats:
        import torch

        inputs = self._extractor(samples, sampling_rate=SAMPLE_RATE, return_tensors="pt")
        with torch.inference_mode():
            outputs = self._network(**inputs.to(self._network.device, self._network.dtype))
        logits: Floats = outputs.logits[0].float().cpu().numpy()
        return logits
