"""What a teacher is given, and helpers for running parts of a published network."""

import importlib.util
import tempfile
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

import onnx

from earmark.runtime.session import Session, open_session
from earmark_export.data.dsp import Signal

Span = tuple[int, int]
"""First sample and one past the last."""


@dataclass(frozen=True)
class Recording:
    audio: Signal
    source: Signal | None = None
    time_map: Signal | None = None


Rater = Callable[[Recording, Sequence[Span]], Signal]
"""Returns spans by metrics, with NaN where it has no answer."""


def package_file(package: str, name: str) -> Path:
    """Find a makers' file without importing their package, which would pull in librosa."""
    spec = importlib.util.find_spec(package)
    if spec is None or spec.origin is None:
        raise ModuleNotFoundError(f"{package} is missing; install Earmark's `train` extra")
    return Path(spec.origin).parent / name


def cut(model: onnx.ModelProto, inputs: dict[str, int], outputs: dict[str, int]) -> onnx.ModelProto:
    """The part of a graph between named tensors of the given ranks, for any input size."""

    def declare(tensors: dict[str, int]) -> list[onnx.ValueInfoProto]:
        return [
            onnx.helper.make_tensor_value_info(name, onnx.TensorProto.FLOAT, [None] * rank)
            for name, rank in tensors.items()
        ]

    needed, nodes = set(outputs), []
    for node in reversed(model.graph.node):
        if needed.intersection(node.output) - set(inputs):
            needed.update(node.input)
            nodes.append(node)
    weights = [tensor for tensor in model.graph.initializer if tensor.name in needed]
    graph = onnx.helper.make_graph(nodes[::-1], "part", declare(inputs), declare(outputs), weights)
    return onnx.helper.make_model(graph, opset_imports=model.opset_import, ir_version=7)


def session_of(model: onnx.ModelProto, calibration: Sequence[Signal] = ()) -> Session:
    """With example inputs, the convolutions run in 8 bits, which is twice as fast."""
    if not calibration:
        return open_session(model.SerializeToString())
    from earmark.runtime.quantise import quantise_convolutions

    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "model.onnx"
        onnx.save(onnx.version_converter.convert_version(model, 17), path)
        feeds = [{model.graph.input[0].name: example} for example in calibration]
        return open_session(quantise_convolutions(path, feeds))


def run(session: Session, *inputs: Signal) -> Signal:
    names = [node.name for node in session.get_inputs()]
    return session.run(None, dict(zip(names, inputs, strict=True)))[0]
