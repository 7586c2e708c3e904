"""Distill-MOS as ONNX, built from the weights in Microsoft's `distillmos`."""

import math

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from earmark.audio import SAMPLE_RATE, Samples
from earmark.measures import Array
from earmark.measures.checkpoints import read_checkpoint
from earmark.measures.graphs import Builder, run
from earmark.measures.weights import package_file
from earmark.runtime.session import open_session

HOP = 320
WINDOW_FRAMES = 384
WIDTH = 200

_WINDOW = WINDOW_FRAMES * HOP
_STRIDES = ((1, 1), (2, 1), (2, 1), (2, 1), (2, 1), (2, 2))
_LAYERS, _HEADS = 7, 8


class DistillMos:
    def __init__(self) -> None:
        self._body, self._head = map(open_session, graphs())

    def __call__(self, audio: Samples) -> float:
        audio = np.pad(audio, (0, max(0, _WINDOW - len(audio))))
        spare = len(audio) - _WINDOW
        starts = (np.linspace(0, 1, math.ceil(spare / SAMPLE_RATE) + 1) * spare).astype(int)
        windows = (self.frames(audio[start : start + _WINDOW]) for start in starts)
        return float(np.mean([run(self._head, frames) for frames in windows]))

    def frames(self, audio: Samples) -> Array:
        encoded = run(self._body, spectrum(audio))
        return encoded.reshape(-1, encoded.shape[-1]).T.copy()


def graphs() -> tuple[bytes, bytes]:
    """The spectrum to frames; and frames to the score and the middle layer's features."""
    weights = read_checkpoint(package_file("distillmos", "weights/distill_mos_v7.pt"))["model"]
    head = {name.removeprefix("transformer_pool_attn."): w for name, w in weights.items()}
    return _body(Builder(weights)), _head(Builder(head))


def spectrum(audio: Samples) -> Array:
    """Real and imaginary parts, by frequency, by time, with the magnitude compressed."""
    padded = np.pad(audio / (np.abs(audio).max() + 1e-8), HOP // 4, "reflect")
    complex_ = np.fft.rfft(
        sliding_window_view(padded, HOP)[:: HOP // 2] * np.hanning(HOP + 1)[:-1]
    ).T
    complex_ *= np.abs(complex_).clip(1e-12) ** -0.7
    return np.array([[complex_.real, complex_.imag]], np.float32)


def _body(graph: Builder) -> bytes:
    x = "spectrum"
    for layer, strides in enumerate(_STRIDES):
        x = graph.op(
            "Conv", x, *graph.pair(f"cnn.cnn.{2 * layer}"), strides=strides, pads=[0, 1, 0, 1]
        )
        x = graph.op("LeakyRelu", x, alpha=0.1)
    return graph.finish({"spectrum": 4}, {x: 4})


def _head(graph: Builder) -> bytes:
    def batch_norm(x: str, module: str) -> str:
        statistics = (graph.weights[f"{module}.running_{name}"] for name in ("mean", "var"))
        return graph.op("BatchNormalization", x, *graph.pair(module), *statistics)

    x = graph.linear(
        batch_norm(batch_norm("frames", "norm_input"), "transformer.norm"),
        "transformer.linear_proj",
    )
    positions = graph.weights["transformer.position_encoding.pe"][0]
    x = graph.op("Add", x, graph.op("Slice", positions, np.array([0]), graph.op("Shape", x, end=1)))
    outputs = []
    for index in range(_LAYERS):
        layer = f"transformer.transformer_encoder.layers.{index}"
        weights, biases = (
            np.split(graph.weights[f"{layer}.self_attn.in_proj_{n}"], 3) for n in ("weight", "bias")
        )
        query, key, value = (graph.affine(x, *pair) for pair in zip(weights, biases, strict=True))
        attended = graph.linear(
            graph.attention(query, key, value, _HEADS, WIDTH), f"{layer}.self_attn.out_proj"
        )
        x = graph.layer_norm(graph.op("Add", x, attended), f"{layer}.norm1")
        fed = graph.linear(
            graph.op("Relu", graph.linear(x, f"{layer}.linear1")), f"{layer}.linear2"
        )
        x = graph.layer_norm(graph.op("Add", x, fed), f"{layer}.norm2")
        outputs.append(x)
    x = batch_norm(x, "norm_trans")
    focus = graph.linear(graph.op("Relu", graph.linear(x, "pool.linear1")), "pool.linear2")
    pooled = graph.op("MatMul", graph.op("Softmax", graph.op("Transpose", focus)), x)
    share = graph.op("Sigmoid", graph.linear(pooled, "pool.linear3"))
    score = graph.op("Add", graph.op("Mul", share, np.array(4.0)), np.array(1.0))
    return graph.finish({"frames": 2}, {score: 2, outputs[_LAYERS // 2]: 2})
