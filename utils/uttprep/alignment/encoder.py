"""The encoder of a Whisper model: its download, its weights, and its output for 16 kHz samples."""

import hashlib
import logging
import os
from contextlib import suppress
from itertools import pairwise
from pathlib import Path

import numpy as np

from uttprep.alignment.arrays import Floats
from uttprep.alignment.mfcc import FRAME_RATE, FRAME_SHIFT, SAMPLE_RATE, compute_mel_power
from uttprep.errors import DataError
from uttprep.onnx_session import create_session

log = logging.getLogger(__name__)

DEFAULT_ENCODER = "openai/whisper-tiny"
WEIGHTS_FILENAME = "model.safetensors"
CONTEXT_FRAMES = FRAME_RATE // 2

# The cost of attention grows with the window, and the cost of its context shrinks.
_MAX_WINDOW_FRAMES = 10 * FRAME_RATE
_MIN_INPUT_FRAMES = FRAME_RATE
_FFT_SIZE = 400
_PEAK_AMPLITUDE = 0.5


def locate_weights(name: str) -> Path:
    """The weights in the directory `name`, or else those of that Hugging Face model."""
    if (path := Path(name).absolute()).exists():
        return path / WEIGHTS_FILENAME if path.is_dir() else path
    if name.startswith(("/", ".", "~")) or name.count("/") > 1:
        raise DataError(f"--encoder {name}: no such directory")
    os.environ["HF_HUB_DISABLE_TELEMETRY"] = "1"
    from huggingface_hub import hf_hub_download

    repository = name if "/" in name else f"openai/whisper-{name.removeprefix('whisper-')}"
    with suppress(OSError, ValueError):
        return Path(hf_hub_download(repository, WEIGHTS_FILENAME, local_files_only=True))
    log.info(f"downloading the encoder {repository} from Hugging Face")
    try:
        return Path(hf_hub_download(repository, WEIGHTS_FILENAME))
    except Exception as error:  # The HTTP client's errors share no base class with the hub's.
        cause = str(error).strip().partition("\n")[0]
        raise DataError(
            f"cannot download the encoder {repository}: {cause}\nOn a machine that is online, run "
            f"`hf download {repository} {WEIGHTS_FILENAME} --local-dir DIR`, copy DIR here, and "
            "add --encoder DIR"
        ) from None


class Encoder:
    """Thread-safe. The output for a window does not depend on any other window."""

    def __init__(self, path: Path) -> None:
        from safetensors import SafetensorError, safe_open

        from uttprep.alignment.encoder_graph import build_encoder_graph

        try:
            with safe_open(path, "numpy") as file:
                weights = {
                    name.partition("encoder.")[2]: file.get_tensor(name).astype(np.float32)
                    for name in file.keys()  # noqa: SIM118
                    if name.startswith(("model.encoder.", "encoder."))
                }
            self._positions = weights["embed_positions.weight"]
            graph = build_encoder_graph(weights)
        except (OSError, SafetensorError, KeyError, TypeError) as error:
            raise DataError(
                f"{path} is not a Whisper model in safetensors format ({error!r}). --encoder takes "
                f"a name such as {DEFAULT_ENCODER}, or a directory with its {WEIGHTS_FILENAME}"
            ) from None
        digest = hashlib.sha256()
        for name in sorted(weights):
            digest.update(weights[name].data)
        self.path = path
        self.digest = digest.hexdigest()
        """The SHA-256 of the encoder's tensors."""
        self.width: int = self._positions.shape[1]
        self._filters = _build_mel_filters(weights["conv1.weight"].shape[1])
        self._window = np.hanning(_FFT_SIZE + 1)[:-1].astype(np.float32)
        del weights
        self._session = create_session(graph)

    def encode_samples(self, samples: Floats, kept: slice) -> Floats:
        """The middle and the last layer, side by side, for each frame of `samples[kept]`."""
        first, last = kept.start // FRAME_SHIFT, -(-kept.stop // FRAME_SHIFT)
        # A tightly cut word is encoded better with silence around it.
        if (padding := (_MIN_INPUT_FRAMES - len(samples) // FRAME_SHIFT) // 2) > 0:
            samples = np.pad(samples, padding * FRAME_SHIFT)
            first, last = first + padding, last + padding
        window_count = -((first - last) // _MAX_WINDOW_FRAMES)
        windows = []
        for start, stop in pairwise(np.linspace(first, last, window_count + 1, dtype=int)):
            offset = max(0, start - CONTEXT_FRAMES)
            mel = self._compute_log_mel(
                samples[offset * FRAME_SHIFT : (stop + CONTEXT_FRAMES) * FRAME_SHIFT]
            )
            inputs = {"mel": mel.T[None], "positions": self._positions[: len(mel) // 2]}
            layers = self._session.run(None, inputs)
            windows.append(
                np.hstack([layer[0, start - offset : stop - offset] for layer in layers])
            )
        return np.concatenate(windows)

    def _compute_log_mel(self, samples: Floats) -> Floats:
        """Whisper's input, two rows per frame, without its padding to 30 s."""
        gain = _PEAK_AMPLITUDE / np.abs(samples).max(initial=1e-4)
        padding = _FFT_SIZE // 2, -len(samples) % FRAME_SHIFT + _FFT_SIZE // 2 - 1
        padded = np.pad(samples * gain, padding)
        power = compute_mel_power(padded, self._window, FRAME_SHIFT // 2, self._filters)
        levels = np.log10(power.clip(1e-10))
        normalized: Floats = levels.clip(levels.max() - 8) / 4 + 1
        return normalized


def _build_mel_filters(band_count: int) -> Floats:
    """Triangles of equal area on Slaney's mel scale, which is linear up to 1 kHz, or 15 mel."""
    step = np.log(6.4) / 27
    mels = np.linspace(0, 15 + np.log(SAMPLE_RATE / 2000) / step, band_count + 2)
    edges = 1000 * np.where(mels < 15, mels / 15, np.exp((mels - 15) * step))
    bins = np.fft.rfftfreq(_FFT_SIZE, 1 / SAMPLE_RATE).repeat(2)
    filters = [
        np.interp(bins, corners, [0, 2 * _FFT_SIZE / np.ptp(corners), 0])
        for corners in np.lib.stride_tricks.sliding_window_view(edges, 3)
    ]
    return np.stack(filters, axis=1).astype(np.float32)
