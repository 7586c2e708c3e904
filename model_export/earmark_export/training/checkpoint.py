"""Checkpoints: a model with all that is needed to go on training it."""

from dataclasses import asdict
from pathlib import Path
from typing import Any

import torch

from earmark_export.nets.model import Config, QualityModel


def save(path: Path, model: QualityModel, progress: dict[str, Any]) -> None:
    unfinished = path.with_suffix(".part")
    torch.save(
        {"config": asdict(model.config), "model": model.state_dict(), **progress}, unfinished
    )
    unfinished.replace(path)


def load(path: Path) -> tuple[QualityModel, dict[str, Any]]:
    saved = torch.load(path, weights_only=True)
    model = QualityModel(Config(**saved.pop("config")))
    model.load_state_dict(saved.pop("model"))
    return model.eval(), saved
