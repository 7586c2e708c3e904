"""UTMOS (the strong learner of its makers' demo) as ONNX, built from their checkpoint."""

from pathlib import Path

import numpy as np

from earmark.audio import Samples
from earmark.measures import Array
from earmark.measures.checkpoints import read_checkpoint
from earmark.measures.graphs import Builder, run
from earmark.runtime.session import open_session

_SSL = "feature_extractors.0.ssl_model"
_STRIDES = (5, 2, 2, 2, 2, 2, 2)
_HEAD_WIDTH = 64
# The domain and the mean listener that the makers score with.
_DOMAIN, _JUDGE = 0, 288


class Utmos:
    def __init__(self, path: Path) -> None:
        graph = Builder(read_checkpoint(path)["state_dict"])
        frames = _listener(graph, _transformer(graph, _convolutions(graph)))
        self._session = open_session(graph.finish({"audio": 3}, {frames: 2}))

    def __call__(self, audio: Samples) -> float:
        return float(run(self._session, audio[None, None]).mean()) * 2 + 3


def _convolutions(graph: Builder) -> str:
    x = "audio"
    for index, stride in enumerate(_STRIDES):
        layer = f"{_SSL}.feature_extractor.conv_layers.{index}"
        x = graph.op("Conv", x, graph.weights[f"{layer}.0.weight"], strides=[stride])
        if index == 0:
            x = graph.op("InstanceNormalization", x, *graph.pair(f"{layer}.2"))
        x = graph.op("Gelu", x)
    x = graph.op("Transpose", graph.op("Squeeze", x, np.array([0])))
    return graph.linear(graph.layer_norm(x, f"{_SSL}.layer_norm"), f"{_SSL}.post_extract_proj")


def _transformer(graph: Builder, x: str) -> str:
    size, direction, bias = (
        graph.weights[f"{_SSL}.encoder.pos_conv.0.{n}"] for n in ("weight_g", "weight_v", "bias")
    )
    kernel = size * direction / np.sqrt(np.square(direction).sum(axis=(0, 1), keepdims=True))
    width, per_group, taps = kernel.shape
    channels_first = graph.op("Unsqueeze", graph.op("Transpose", x), np.array([0]))
    positions = graph.op(
        "Conv",
        channels_first,
        kernel,
        bias,
        group=width // per_group,
        pads=[taps // 2, (taps - 1) // 2],
    )
    positions = graph.op(
        "Transpose", graph.op("Squeeze", graph.op("Gelu", positions), np.array([0]))
    )
    x = graph.layer_norm(graph.op("Add", x, positions), f"{_SSL}.encoder.layer_norm")
    for index in range(sum(name.endswith(".fc1.weight") for name in graph.weights)):
        layer = f"{_SSL}.encoder.layers.{index}"
        query, key, value = (graph.linear(x, f"{layer}.self_attn.{n}_proj") for n in "qkv")
        attended = graph.attention(query, key, value, width // _HEAD_WIDTH, width)
        x = graph.op("Add", x, graph.linear(attended, f"{layer}.self_attn.out_proj"))
        x = graph.layer_norm(x, f"{layer}.self_attn_layer_norm")
        fed = graph.linear(graph.op("Gelu", graph.linear(x, f"{layer}.fc1")), f"{layer}.fc2")
        x = graph.layer_norm(graph.op("Add", x, fed), f"{layer}.final_layer_norm")
    return x


def _listener(graph: Builder, x: str) -> str:
    def gates(name: str) -> Array:
        both = [
            graph.weights[f"output_layers.0.decoder_rnn.{name}_l0{way}"] for way in ("", "_reverse")
        ]
        # PyTorch orders the gates input, forget, cell, output; ONNX input, output, forget, cell.
        return np.array([np.concatenate(np.array(np.split(w, 4))[[0, 3, 1, 2]]) for w in both])

    domain = graph.weights["feature_extractors.1.embedding.weight"][_DOMAIN]
    judge = graph.weights["output_layers.0.judge_embedding.weight"][_JUDGE]
    constant, inputs, recurrent = (
        np.concatenate([domain, judge]),
        gates("weight_ih"),
        gates("weight_hh"),
    )
    # The two embeddings are the same at every frame, so they fold into the bias.
    bias = np.hstack(
        [gates("bias_ih") + inputs[..., -len(constant) :] @ constant, gates("bias_hh")]
    )
    x = graph.op("Unsqueeze", x, np.array([1]))
    x = graph.op(
        "LSTM",
        x,
        inputs[..., : -len(constant)],
        recurrent,
        bias,
        direction="bidirectional",
        hidden_size=recurrent.shape[2],
    )
    x = graph.linear(graph.op("Reshape", x, np.array([0, -1])), "output_layers.1.net.0")
    return graph.linear(graph.op("Relu", x), "output_layers.1.net.3")
