"""Writes the two accent networks as the folder that the server loads."""

import hashlib
from pathlib import Path

import torch
from torch import Tensor, nn

from earmark.accent.features import BANDS, TOKEN_SIZES
from earmark.accent.model import GRAPHS, Manifest
from earmark_export.accent.nets import Judge, PhoneNet
from earmark_export.export import to_onnx


class _ServedJudge(nn.Module):
    def __init__(self, judge: Judge) -> None:
        super().__init__()
        self.judge = judge

    def forward(self, prosody: Tensor, places: Tensor, tokens: Tensor) -> Tensor:
        judged = self.judge(prosody, places, tokens)
        scores, errors = judged.scores, judged.error_logits.sigmoid()
        if self.judge.without != "frames":
            # The ranking loss saturates the score head, so alone it ties a faint error with none.
            scores = (scores + 5 - 4 * errors) / 2
        return torch.stack([scores, errors], dim=2)


@torch.no_grad()
def export(phones_path: Path, judge_path: Path, folder: Path) -> None:
    saved = torch.load(judge_path, weights_only=True)
    phones, judge = PhoneNet(), Judge(saved["without"])
    phones.load_state_dict(torch.load(phones_path, weights_only=True)["network"])
    judge.load_state_dict(saved["network"])
    frames = {1: "frames"}
    graphs = (
        to_onnx(
            phones.eval(),
            {"mels": torch.zeros(1, 20, BANDS)},
            {"mels": {1: "half_frames"}, "phones": frames},
        ),
        to_onnx(
            _ServedJudge(judge).eval(),
            {
                "prosody": torch.zeros(1, 10, 3),
                "places": torch.zeros(1, 10),
                "tokens": torch.zeros(1, 4, len(TOKEN_SIZES) + 1, dtype=torch.int64),
            },
            {"prosody": frames, "places": frames, "tokens": {1: "moras"}, "judged": frames},
        ),
    )
    folder.mkdir(parents=True, exist_ok=True)
    for name, graph in zip(GRAPHS, graphs, strict=True):
        (folder / name).write_bytes(graph)
    manifest = Manifest(name=folder.name, sha256=hashlib.sha256(b"".join(graphs)).hexdigest())
    (folder / "manifest.json").write_text(manifest.model_dump_json(indent=1) + "\n")
