"""Checkpoints: a model with all that is needed to go on training it."""

from dataclasses import asdict
from pathlib import Path
from typing import Any

import torch

from earmark_export.nets.model import Config, QualityModel


def save(path: Path, model: QualityModel, progress: dict[str, Any]) -> None:
    write(path, {"config": asdict(model.config), "model": model.state_dict(), **progress})


def write(path: Path, contents: dict[str, Any]) -> None:
    """Whole or not at all."""
    unfinished = path.with_suffix(".part")
    torch.save(contents, unfinished)
    unfinished.replace(path)


def load(path: Path) -> tuple[QualityModel, dict[str, Any]]:
    saved = torch.load(path, "cpu", weights_only=True)
    model = QualityModel(Config(**saved.pop("config")))
    # Older checkpoints lack some buffers and layers, whose first values change nothing.
    model.load_state_dict(model.state_dict() | saved.pop("model"))
    return model.eval(), saved
