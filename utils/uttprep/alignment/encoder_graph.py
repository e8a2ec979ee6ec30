"""Whisper's encoder as an ONNX graph for inputs of any length, with int8 matrix products."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from onnx import NodeProto, TensorProto, helper, numpy_helper

from uttprep.alignment.arrays import Floats

_HEAD_SIZE = 64
_CONTRIB_DOMAIN = "com.microsoft"
_CONTRIB_OPERATORS = {"DynamicQuantizeMatMul", "Gelu", "MultiHeadAttention"}
# With 7-bit weights, the 16-bit sums of processors without VNNI cannot saturate.
_MAX_QUANTIZED_WEIGHT = 63
# In later layers, a few frames have such large inputs to fc2 that, with one int8 scale for all
# frames, the others would round to zero.
_FIRST_LAYER_WITH_OUTLIERS = 2


def build_encoder_graph(weights: Mapping[str, Floats]) -> bytes:
    """Inputs: `mel` (1, bands, 2 * frames) and `positions` (frames, width).

    Outputs: the middle layer and the last, each (1, frames, width) and normalised per frame.
    """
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
    serialized: bytes = helper.make_model(
        graph, opset_imports=opsets, ir_version=9
    ).SerializeToString()
    return serialized
