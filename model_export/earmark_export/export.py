"""Writes a trained model as the ONNX graph and manifest that the server loads."""

import hashlib
import io
import warnings
from pathlib import Path

import torch
from torch import Tensor, nn

from earmark.audio import SAMPLE_RATE
from earmark.runtime.manifest import Manifest
from earmark_export.data import BLOCK, BLOCKS_PER_SECOND, CHUNK_BLOCKS
from earmark_export.data.diagnosis import FAULTS
from earmark_export.metrics import METRICS, RESOLUTIONS
from earmark_export.nets.model import QualityModel
from earmark_export.nets.state import State

COLUMNS = [
    *(f"{resolution}.{metric}" for resolution in RESOLUTIONS for metric in METRICS),
    *(f"{bound}.{resolution}" for resolution in RESOLUTIONS for bound in ("mos_low", "mos_high")),
    *(f"fault.{name}" for name in FAULTS),
    *(f"speech.{name}" for name in ("chunk", "prefix", "densest")),
    *(f"level.{name}" for name in ("chunk", "prefix")),
]


class StreamingStep(nn.Module):
    """The served graph: one step of many streams, with the state in and out."""

    def __init__(self, model: QualityModel) -> None:
        super().__init__()
        self.model = model

    def forward(
        self, audio: Tensor, report_at: Tensor, flat_state: Tensor | None
    ) -> tuple[Tensor, Tensor]:
        state = State(flat_state)
        output = self.model(audio, report_at, state)
        parts = [
            output.scores.flatten(2),
            self.model.mos_interval(output).flatten(2),
            output.fault_logits.sigmoid(),
            output.speech,
            output.level,
        ]
        return torch.cat(parts, dim=2), state.flatten()


def to_onnx(module: nn.Module, inputs: dict[str, Tensor], axes: dict[str, dict[int, str]]) -> bytes:
    """`axes` names the axes that vary, for each input and then each output."""
    graph = io.BytesIO()
    with warnings.catch_warnings(action="ignore"):
        torch.onnx.export(
            module,
            tuple(inputs.values()),
            graph,  # type: ignore[arg-type]
            input_names=list(inputs),
            output_names=[name for name in axes if name not in inputs],
            dynamic_axes=axes,
            opset_version=18,
            dynamo=False,
        )
    return graph.getvalue()


@torch.no_grad()
def export(model: QualityModel, folder: Path, name: str) -> None:
    if model.config.front_end:
        raise ValueError("only the streaming preset is causal, so only it can be exported")
    step = StreamingStep(model).eval()
    audio, report_at = torch.zeros(2, 7 * BLOCK), torch.tensor([[1, 3, 7]] * 2)
    state = torch.zeros_like(step(audio, report_at, None)[1])
    graph = to_onnx(
        step,
        {"audio": audio, "report_at": report_at, "state": state},
        {
            "audio": {0: "streams", 1: "samples"},
            "report_at": {0: "streams", 1: "reports"},
            "state": {0: "streams"},
            "readings": {0: "streams", 1: "reports"},
            "next_state": {0: "streams"},
        },
    )
    manifest = Manifest(
        name=name,
        sha256=hashlib.sha256(graph).hexdigest(),
        sample_rate=SAMPLE_RATE,
        block=BLOCK,
        chunk_seconds=CHUNK_BLOCKS / BLOCKS_PER_SECOND,
        state_size=state.shape[1],
        metrics=list(METRICS),
        columns=COLUMNS,
        bins=dict(
            zip(METRICS, model.decoder.bins.double().round(decimals=4).tolist(), strict=True)
        ),
    )
    folder.mkdir(parents=True, exist_ok=True)
    (folder / "model.onnx").write_bytes(graph)
    (folder / "manifest.json").write_text(manifest.model_dump_json(indent=1) + "\n")
