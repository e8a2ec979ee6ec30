"""The encoder of a Whisper model: its download, its weights, and its output for 16 kHz samples."""

import hashlib
import os
from contextlib import suppress
from itertools import pairwise
from pathlib import Path
from typing import Any

import numpy as np
from safetensors import SafetensorError, safe_open

from uttprep.alignment.arrays import Floats
from uttprep.alignment.mfcc import FRAME_RATE, FRAME_SHIFT, SAMPLE_RATE, compute_mel_power
from uttprep.errors import DataError
from uttprep.onnx_session import create_session
from uttprep.program import log

DEFAULT_ENCODER = "openai/whisper-tiny"
WEIGHTS_FILENAME = "model.safetensors"
CONTEXT_FRAMES = FRAME_RATE // 2

# The cost of attention grows with the window, and the cost of its context shrinks.
_MAX_WINDOW_FRAMES = 10 * FRAME_RATE
_MIN_INPUT_FRAMES = FRAME_RATE
_FFT_SIZE = 400
_PEAK_AMPLITUDE = 0.5
_HEAD_SIZE = 64
_CONTRIB_DOMAIN = "com.microsoft"
_CONTRIB_OPERATORS = {"DynamicQuantizeMatMul", "Gelu", "MultiHeadAttention"}
# With 7-bit weights, the 16-bit sums of processors without VNNI cannot saturate.
_MAX_QUANTIZED_WEIGHT = 63
# In later layers, a few frames have such large inputs to fc2 that, with one int8 scale for all
# frames, the others would round to zero.
_FIRST_LAYER_WITH_OUTLIERS = 2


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
        try:
            with safe_open(path, "numpy") as file:
                weights = {
                    name.partition("encoder.")[2]: file.get_tensor(name).astype(np.float32)
                    for name in file.keys()  # noqa: SIM118
                    if name.startswith(("model.encoder.", "encoder."))
                }
            self._positions = weights["embed_positions.weight"]
            graph = _build_encoder_graph(weights)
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


def _build_encoder_graph(weights: dict[str, Floats]) -> bytes:
    """An ONNX graph for inputs of any length, with int8 matrix products.

    Inputs: `mel` (1, bands, 2 * frames) and `positions` (frames, width).
    Outputs: the middle layer and the last, each (1, frames, width) and normalised per frame.
    """
    from onnx import NodeProto, TensorProto, helper, numpy_helper

    nodes: list[NodeProto] = []
    constants: list[TensorProto] = []
    width = len(weights["conv1.bias"])

    def add_node(operator: str, *inputs: str | np.typing.NDArray[Any], **attributes: Any) -> str:
        names = []
        for value in inputs:
            if not isinstance(value, str):
                constants.append(numpy_helper.from_array(value, f"constant{len(constants)}"))
            names.append(value if isinstance(value, str) else constants[-1].name)
        domain = _CONTRIB_DOMAIN if operator in _CONTRIB_OPERATORS else ""
        output = f"node{len(nodes)}"
        nodes.append(helper.make_node(operator, names, [output], domain=domain, **attributes))
        return output

    def get_parameters(name: str) -> tuple[Floats, Floats]:
        return weights[f"{name}.weight"], weights.get(f"{name}.bias", np.zeros(width, np.float32))

    def add_linear(source: str, name: str, has_outliers: bool = False) -> str:
        matrix, bias = get_parameters(name)
        scales = np.abs(matrix).max(axis=1, initial=1e-12) / _MAX_QUANTIZED_WEIGHT
        quantized = np.rint(matrix.T / scales).astype(np.int8)
        if not has_outliers:
            return add_node("DynamicQuantizeMatMul", source, quantized, scales, "", bias)
        peaks = add_node("Max", add_node("ReduceMax", source, axes=[-1]), np.ones(1, np.float32))
        scaled = add_node("Div", source, peaks)
        product = add_node("DynamicQuantizeMatMul", scaled, quantized, scales)
        return add_node("Add", add_node("Mul", product, peaks), bias)

    def add_norm(source: str, name: str) -> str:
        return add_node("LayerNormalization", source, *get_parameters(name))

    state = "mel"
    for stride in (1, 2):
        parameters = get_parameters(f"conv{stride}")
        state = add_node("Conv", state, *parameters, pads=[1, 1], strides=[stride])
        state = add_node("Gelu", state)
    state = add_node("Add", add_node("Transpose", state, perm=[0, 2, 1]), "positions")
    states = []
    for index in range(sum(name.endswith("fc1.weight") for name in weights)):
        layer = f"layers.{index}"
        hidden = add_norm(state, f"{layer}.self_attn_layer_norm")
        projections = [add_linear(hidden, f"{layer}.self_attn.{name}_proj") for name in "qkv"]
        hidden = add_node("MultiHeadAttention", *projections, num_heads=width // _HEAD_SIZE)
        state = add_node("Add", state, add_linear(hidden, f"{layer}.self_attn.out_proj"))
        hidden = add_linear(add_norm(state, f"{layer}.final_layer_norm"), f"{layer}.fc1")
        has_outliers = index >= _FIRST_LAYER_WITH_OUTLIERS
        hidden = add_linear(add_node("Gelu", hidden), f"{layer}.fc2", has_outliers)
        states.append(state := add_node("Add", state, hidden))
    outputs = [
        add_node("LayerNormalization", states[index], np.ones(width, np.float32))
        for index in (len(states) // 2 - 1, -1)
    ]
    input_infos, output_infos = (
        [helper.make_tensor_value_info(name, TensorProto.FLOAT, None) for name in names]
        for names in (["mel", "positions"], outputs)
    )
    graph = helper.make_graph(nodes, "encoder", input_infos, output_infos, constants)
    opsets = [helper.make_opsetid("", 17), helper.make_opsetid(_CONTRIB_DOMAIN, 1)]
    return bytes(helper.make_model(graph, opset_imports=opsets, ir_version=9).SerializeToString())
