"""Cuts published ONNX graphs into parts, and builds graphs for weights published without one."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import onnx

from earmark.measures import Array
from earmark.runtime.session import Device, Session, open_session

Value = str | Array
Ranks = Mapping[str, int]


def _declare(tensors: Ranks) -> list[onnx.ValueInfoProto]:
    return [
        onnx.helper.make_tensor_value_info(name, onnx.TensorProto.FLOAT, [None] * rank)
        for name, rank in tensors.items()
    ]


def cut(model: onnx.ModelProto, inputs: Ranks, outputs: Ranks, device: Device = "cpu") -> Session:
    return open_session(part(model, inputs, outputs), device)


def part(model: onnx.ModelProto, inputs: Ranks, outputs: Ranks) -> bytes:
    """The part of a graph between named tensors, for any input size."""
    needed, nodes = set(outputs), []
    for node in reversed(model.graph.node):
        if needed.intersection(node.output) - set(inputs):
            needed.update(node.input)
            nodes.append(node)
    weights = [tensor for tensor in model.graph.initializer if tensor.name in needed]
    graph = onnx.helper.make_graph(
        nodes[::-1], "part", _declare(inputs), _declare(outputs), weights
    )
    opsets = model.opset_import
    return onnx.helper.make_model(graph, opset_imports=opsets, ir_version=7).SerializeToString()


def run(session: Session, *inputs: Array) -> Array:
    return run_all(session, *inputs)[0]


def run_all(session: Session, *inputs: Array) -> list[Array]:
    names = [node.name for node in session.get_inputs()]
    return session.run(None, dict(zip(names, inputs, strict=True)))


class Builder:
    """Layers take the name of a PyTorch module, and look its weights up."""

    def __init__(self, weights: Mapping[str, Array]) -> None:
        self.weights = weights
        self._nodes: list[onnx.NodeProto] = []
        self._constants: list[onnx.TensorProto] = []

    def op(self, operator: str, *inputs: Value, **attributes: Any) -> str:
        output = f"{operator}{len(self._nodes)}"
        names = [x if isinstance(x, str) else self._constant(x) for x in inputs]
        self._nodes.append(onnx.helper.make_node(operator, names, [output], **attributes))
        return output

    def pair(self, module: str) -> tuple[Array, Array]:
        return self.weights[f"{module}.weight"], self.weights[f"{module}.bias"]

    def affine(self, x: str, weight: Array, bias: Array) -> str:
        return self.op("Add", self.op("MatMul", x, weight.T), bias)

    def linear(self, x: str, module: str) -> str:
        return self.affine(x, *self.pair(module))

    def layer_norm(self, x: str, module: str) -> str:
        return self.op("LayerNormalization", x, *self.pair(module))

    def attention(self, query: str, key: str, value: str, heads: int, width: int) -> str:
        """Over frames by features."""

        def split(x: str, order: list[int]) -> str:
            return self.op("Transpose", self.op("Reshape", x, np.array([0, heads, -1])), perm=order)

        query = self.op("Mul", query, np.array((width / heads) ** -0.5))
        weights = self.op(
            "Softmax", self.op("MatMul", split(query, [1, 0, 2]), split(key, [1, 2, 0]))
        )
        mixed = self.op(
            "Transpose", self.op("MatMul", weights, split(value, [1, 0, 2])), perm=[1, 0, 2]
        )
        return self.op("Reshape", mixed, np.array([0, -1]))

    def finish(self, inputs: Ranks, outputs: Ranks) -> bytes:
        graph = onnx.helper.make_graph(
            self._nodes, "built", _declare(inputs), _declare(outputs), self._constants
        )
        opsets = [onnx.helper.make_opsetid("", 20)]
        return onnx.helper.make_model(graph, opset_imports=opsets, ir_version=9).SerializeToString()

    def _constant(self, array: Array) -> str:
        name = f"constant{len(self._constants)}"
        array = array.astype(np.float32) if array.dtype.kind == "f" else array
        self._constants.append(onnx.numpy_helper.from_array(array, name))
        return name
