"""Rebuilds Silero's network from its weights as two ONNX graphs, with 40% fewer multiplications.

The encoder maps each frame to 128 features and its power, and has no state. Its tensors have one
column per frame, so that all frames of a batch share each matrix product. The decoder runs the LSTM
over sequences of those features. The result equals the upstream model's up to rounding.

A frame's result is bit-identical in any batch: onnxruntime splits a sum by the batch size only in
a product of more than 128 terms whose right operand is not constant, and there is none.
tests/vad/test_silero.py verifies both properties.
"""

from typing import Any

import numpy as np
import onnx
from google.protobuf.message import DecodeError  # type: ignore[import-untyped]
from numpy.typing import NDArray
from onnx import TensorProto, helper, numpy_helper

from uttprep.errors import DataError

type Array = NDArray[Any]

_INPUT_SAMPLES = 576
_FFT_SIZE, _HOP, _WINDOWS, _BINS = 256, 128, 4, 129
_RADIX = 16
_FIRST_SPEECH_BIN = 3  # Below 180 Hz, rumble and hum can be louder than the speech.
_LSTM = ("onnx::LSTM_209", "onnx::LSTM_210", "onnx::LSTM_211")
_SHAPES = {
    "stft.forward_basis_buffer": (2 * _BINS, 1, _FFT_SIZE),
    "encoder.0.weight": (128, _BINS, 3),
    "encoder.0.bias": (128,),
    "encoder.1.weight": (64, 128, 3),
    "encoder.1.bias": (64,),
    "encoder.2.weight": (64, 64, 3),
    "encoder.2.bias": (64,),
    "encoder.3.weight": (128, 64, 3),
    "encoder.3.bias": (128,),
    "output.weight": (1, 128, 1),
    "output.bias": (1,),
    _LSTM[0]: (1, 512, 128),
    _LSTM[1]: (1, 512, 128),
    _LSTM[2]: (1, 1024),
}


class _GraphBuilder:
    def __init__(self) -> None:
        self._inputs: list[onnx.ValueInfoProto] = []
        self._nodes: list[onnx.NodeProto] = []
        self._constants: list[TensorProto] = []

    def add_input(self, name: str, element_type: int, shape: list[int | str]) -> str:
        self._inputs.append(helper.make_tensor_value_info(name, element_type, shape))
        return name

    def add_node(self, operator: str, *inputs: str | Array | list[int], **attributes: Any) -> str:
        """Append a node, and return the name of its output."""
        output = f"{operator}{len(self._nodes)}"
        names = [value if isinstance(value, str) else self._add_constant(value) for value in inputs]
        self._nodes.append(helper.make_node(operator, names, [output], **attributes))
        return output

    def add_product(self, matrix: Array, layer: str) -> str:
        """Add `matrix @ layer`, first reshaping `layer` to the dimensions that `matrix` needs."""
        shape = [*matrix.shape[:-2], matrix.shape[-1], -1]
        return self.add_node("MatMul", matrix, self.add_node("Reshape", layer, shape))

    def serialize_model(self, *names: str) -> bytes:
        outputs = [helper.make_tensor_value_info(name, TensorProto.FLOAT, None) for name in names]
        graph = helper.make_graph(self._nodes, "silero", self._inputs, outputs, self._constants)
        model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", 16)], ir_version=8)
        return bytes(model.SerializeToString())

    def _add_constant(self, value: Array | list[int]) -> str:
        name, array = f"constant{len(self._constants)}", np.asarray(value)
        array = np.ascontiguousarray(array, np.float32 if array.dtype.kind == "f" else np.int64)
        self._constants.append(numpy_helper.from_array(array, name))
        return name


def build_optimized_graph(upstream_model: bytes) -> bytes:
    """Return the encoder's size in 4 bytes, the encoder and the decoder.

    `upstream_model` is the contents of silero_vad_16k_sequence.onnx.
    """
    weights = _read_weights(upstream_model)
    encoder = _build_encoder(weights)
    return len(encoder).to_bytes(4) + encoder + _build_decoder(weights)


def _read_weights(upstream_model: bytes) -> dict[str, Array]:
    try:
        tensors = onnx.load_from_string(upstream_model).graph.initializer
    except DecodeError:
        raise DataError("it is truncated, or not an ONNX file") from None
    weights = {
        tensor.name: numpy_helper.to_array(tensor)
        for tensor in tensors
        if tensor.raw_data and tensor.data_type == TensorProto.FLOAT
    }
    for name, expected in _SHAPES.items():
        if (actual := weights[name].shape if name in weights else None) != expected:
            raise DataError(
                f"ONNX initializer {name} has shape {actual}; Silero VAD 6.3 has {expected}"
            )
    return weights


def _build_encoder(weights: dict[str, Array]) -> bytes:
    graph = _GraphBuilder()
    frames = graph.add_input("frames", TensorProto.FLOAT, ["frames", _INPUT_SAMPLES])
    # The upstream basis is a windowed DFT, so its row for 0 Hz is the window function.
    powers, rows = _add_power_spectra(graph, frames, weights["stft.forward_basis_buffer"][0, 0])
    kernels = [(weights[f"encoder.{i}.weight"], weights[f"encoder.{i}.bias"]) for i in range(4)]
    lower_bins, last_bin = (
        graph.add_node("Gather", powers, each) for each in (rows[:, :-1], rows[:, -1])
    )
    band = np.tile(np.arange(_BINS - 1) >= _FIRST_SPEECH_BIN, (_WINDOWS, 2, 1)).astype(float)
    # The row is duplicated because a product with one row takes a kernel that is not invariant.
    power = graph.add_product(np.ones((2, 2 * _WINDOWS)), graph.add_product(band, lower_bins))
    layer = _add_first_convolution(graph, lower_bins, last_bin, *kernels[0])
    # The remaining layers have one row per frame. Taps that only multiply padding are omitted.
    halves = [
        _add_dense_layer(graph, graph.add_node("Slice", layer, [start], [stop]), *taps, transA=1)
        for start, stop, taps in [
            (0, 256, (kernels[1][0][..., 1:], kernels[1][1])),
            (128, 512, kernels[1]),
        ]
    ]
    layer = graph.add_node("Concat", *halves, axis=1)
    layer = _add_dense_layer(graph, layer, kernels[2][0][..., 1:], kernels[2][1])
    layer = _add_dense_layer(graph, layer, kernels[3][0][..., 1:2], kernels[3][1])
    return graph.serialize_model(layer, power)


def _build_decoder(weights: dict[str, Array]) -> bytes:
    graph = _GraphBuilder()
    layer = graph.add_input("features", TensorProto.FLOAT, ["steps", "batch", 128])
    layer = graph.add_node("LSTM", layer, *(weights[name] for name in _LSTM), hidden_size=128)
    layer = graph.add_node("Relu", graph.add_node("Reshape", layer, [-1, 128]))
    layer = graph.add_node("Gemm", layer, weights["output.weight"][0], weights["output.bias"])
    return graph.serialize_model(graph.add_node("Sigmoid", layer))


def _add_power_spectra(graph: _GraphBuilder, frames: str, window: Array) -> tuple[str, Array]:
    """Add the STFT as a 16 x 16 Cooley-Tukey FFT. Return its output and the row of [window, bin].

    The first pass is a real DFT of each of the 16 polyphase components, with the window function
    in its matrices. The second combines one frequency of all components into the bins that alias
    to it, with the twiddle factors in its matrices.
    """
    half = _RADIX // 2
    offsets = np.arange(_FFT_SIZE).reshape(_RADIX, _RADIX).T
    indices = offsets[..., None] + _HOP * np.arange(_WINDOWS)
    # The network is causal: the last window is reflection-padded at the end of the frame.
    indices = np.minimum(indices, 2 * (_INPUT_SAMPLES - 1) - indices)
    layer = graph.add_node("Gather", graph.add_node("Transpose", frames), indices)

    angles = 2 * np.pi / _RADIX * np.outer(np.arange(half), np.arange(_RADIX))
    first_pass = np.stack([np.cos(angles), np.sin(angles)], axis=1).reshape(_RADIX, _RADIX)
    first_pass[1] = np.cos(np.pi * np.arange(_RADIX))  # Nyquist replaces the zero sine of 0 Hz.
    layer = graph.add_product(first_pass * window[offsets][:, None], layer)
    layer = graph.add_node("Transpose", layer, perm=[1, 0, 2])

    second_pass = np.zeros((half, _RADIX + 1, 2 * _RADIX), complex)
    row_counts, rows = [0] * half, np.zeros(_BINS, int)
    for index in range(_BINS):
        alias = index % _RADIX
        group = min(alias, _RADIX - alias) % half
        signs = {0: (1, 0), half: (0, 1)}.get(alias, (1, -1j if alias < half else 1j))
        twiddles = np.exp(-2j * np.pi * index / _FFT_SIZE * np.arange(_RADIX))
        second_pass[group, row_counts[group]] = np.outer(signs, twiddles).ravel()
        rows[index] = group * (_RADIX + 1) + row_counts[group]
        row_counts[group] += 1
    parts = [graph.add_product(part, layer) for part in (second_pass.real, second_pass.imag)]
    layer = graph.add_node("Add", *(graph.add_node("Mul", part, part) for part in parts))
    layer = graph.add_node("Reshape", layer, [half * (_RADIX + 1) * _WINDOWS, -1])
    return layer, rows * _WINDOWS + np.arange(_WINDOWS)[:, None]


def _add_first_convolution(
    graph: _GraphBuilder, lower_bins: str, last_bin: str, kernel: Array, bias: Array
) -> str:
    """Add the 3-tap convolution over the square roots of the four power spectra, and its ReLU.

    As a Toom-Cook polynomial product it takes 6 matrix products instead of 10. The last bin is
    convolved directly, which keeps each product at 128 terms.
    """
    magnitudes, last_bin = graph.add_node("Sqrt", lower_bins), graph.add_node("Sqrt", last_bin)
    points = np.array([0, 1, -1, 2, -0.5])
    evaluate = {n: np.vstack([points[:, None] ** np.arange(n), np.eye(n)[-1]]) for n in (3, 4, 6)}
    layer = graph.add_product(evaluate[4], magnitudes)
    layer = graph.add_product(np.einsum("pt,oit->poi", evaluate[3], kernel[:, :-1, ::-1]), layer)
    layer = graph.add_product(np.linalg.inv(evaluate[6])[1:-1], layer)
    layer = graph.add_node("Reshape", layer, [_WINDOWS * len(bias), -1])

    shifts = np.stack([np.eye(_WINDOWS, k=tap) for tap in (-1, 0, 1)])
    direct = np.einsum("twv,ot->wov", shifts, kernel[:, -1]).reshape(-1, _WINDOWS)
    # The bias multiplies a row of ones, so that one node adds both terms and applies the ReLU.
    last_bin = graph.add_node("Pad", last_bin, [0, 0, 1, 0], np.ones(1))
    direct = np.column_stack([direct, np.tile(bias, _WINDOWS)])
    return graph.add_node("Relu", graph.add_node("Gemm", direct, last_bin, layer))


def _add_dense_layer(
    graph: _GraphBuilder, layer: str, taps: Array, bias: Array, **attributes: int
) -> str:
    """Add one output step of a convolution, and its ReLU. `layer` has one input step per tap."""
    matrix = taps.transpose(2, 1, 0).reshape(-1, len(bias))
    return graph.add_node("Relu", graph.add_node("Gemm", layer, matrix, bias, **attributes))
