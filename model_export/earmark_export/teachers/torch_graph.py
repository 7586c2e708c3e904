"""Runs a teacher's ONNX graph in PyTorch, which can batch it and keep its results on a card."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np
import onnx
import torch
from torch import Tensor
from torch.nn import functional

from earmark_export.data.dsp import Signal

Attributes = Mapping[str, Any]


def _convolve(at: Attributes, x: Tensor, weight: Tensor, bias: Tensor | None = None) -> Tensor:
    axes = weight.dim() - 2
    convolve = functional.conv2d if axes == 2 else functional.conv1d
    padding = at.get("pads", [0] * axes)[:axes]
    return convolve(x, weight, bias, at["strides"], padding, at.get("dilations", 1))


def _reshape(at: Attributes, x: Tensor, shape: Signal) -> Tensor:
    return x.reshape([int(size) or x.shape[axis] for axis, size in enumerate(shape)])


def _unsqueeze(at: Attributes, x: Any, axes: Sequence[int] = ()) -> Any:
    return x[(slice(None),) * (at.get("axes", axes)[0] % (x.ndim + 1)) + (None,)]


# Each as far as the teachers use it. Integers are shapes, and stay in NumPy.
_OPERATORS: dict[str, Callable[..., Any]] = {
    "Add": lambda at, a, b: a + b,
    "BatchNormalization": lambda at, x, scale, shift, mean, variance: (
        (x - mean) * (scale * (variance + 1e-5).rsqrt()) + shift
    ),
    "Concat": lambda at, *shapes: np.concatenate(shapes),
    "Constant": lambda at: onnx.numpy_helper.to_array(at["value"]),
    "Conv": _convolve,
    "Div": lambda at, a, b: a / b,
    "Gather": lambda at, shape, index: np.asarray(shape[index]),
    "LayerNormalization": lambda at, x, *pair: functional.layer_norm(x, x.shape[-1:], *pair),
    "LeakyRelu": lambda at, x: functional.leaky_relu(x, at["alpha"]),
    "Log": lambda at, x: x.log(),
    "MatMul": lambda at, a, b: a @ b,
    "Max": lambda at, a, b: a.maximum(b),
    "MaxPool": lambda at, x: functional.max_pool2d(x, at["kernel_shape"], at["strides"]),
    "Mul": lambda at, a, b: a * b,
    "Pow": lambda at, a, b: a**b,
    "ReduceMax": lambda at, x: x.amax(at["axes"]),
    "Relu": lambda at, x: x.relu(),
    "Reshape": _reshape,
    "Shape": lambda at, x: np.array(x.shape[: at.get("end")]),
    "Sigmoid": lambda at, x: x.sigmoid(),
    "Slice": lambda at, x, start, end: x[start[0] : end[0]],
    "Softmax": lambda at, x: x.softmax(-1),
    "Sqrt": lambda at, x: x.sqrt(),
    "Transpose": lambda at, x: x.permute(at.get("perm", (1, 0))),
    "Unsqueeze": _unsqueeze,
}


class TorchGraph:
    """Takes a batch of the graph's one input, and returns a batch of each output."""

    def __init__(self, graph: bytes, device: str, at_once: int | None = None) -> None:
        body = onnx.load_from_string(graph).graph
        self._device, self._batched = device, torch.vmap(self._run, chunk_size=at_once)
        self._input, self._outputs = body.input[0].name, [output.name for output in body.output]
        self._weights = {w.name: self._placed(w) for w in body.initializer}
        self._nodes = [
            (node, {a.name: onnx.helper.get_attribute_value(a) for a in node.attribute})
            for node in body.node
        ]
        self._last_reader = {name: node.output[0] for node in body.node for name in node.input}

    @torch.no_grad()
    def __call__(self, batch: Signal | Tensor) -> list[Tensor]:
        return self._batched(torch.as_tensor(batch, dtype=torch.float32, device=self._device))

    def _placed(self, weight: onnx.TensorProto) -> Signal | Tensor:
        array = onnx.numpy_helper.to_array(weight)
        if array.dtype.kind != "f":
            return array
        layout = torch.channels_last if array.ndim == 4 else torch.contiguous_format
        return torch.tensor(array).to(self._device, memory_format=layout)

    def _run(self, x: Tensor) -> list[Tensor]:
        values: dict[str, Any] = self._weights | {self._input: x}
        for node, attributes in self._nodes:
            output, inputs = node.output[0], (values[name] for name in node.input)
            values[output] = _OPERATORS[node.op_type](attributes, *inputs)
            for name in set(node.input).difference(self._outputs):
                if self._last_reader[name] == output:
                    del values[name]
        return [values[name] for name in self._outputs]
