"""The resumable loop that trains either accent network."""

from collections import Counter
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import torch
from numpy.random import Generator
from rich import print
from rich.progress import track
from torch import Tensor, nn

from earmark_export.training import checkpoint
from earmark_export.training.optimiser import Optimiser

Losses = Callable[[int, Generator], dict[str, Tensor]]

_LEARNING_RATE = 3e-3
_STEPS_PER_CHECKPOINT = 500


def fit(parts: dict[str, nn.Module], losses: Losses, path: Path, steps: int, **notes: Any) -> None:
    """`notes` are saved beside the parts' weights."""
    network = nn.ModuleDict(parts).train()
    saved = torch.load(path, weights_only=True) if path.exists() else {}
    for name in parts.keys() & saved.keys():
        parts[name].load_state_dict(saved[name])
    optimiser = Optimiser(network.parameters(), _LEARNING_RATE, steps, saved)
    stateful: dict[str, Any] = {**parts, **optimiser.parts}
    totals: Counter[str] = Counter()
    for step in track(range(saved.get("step", 0) + 1, steps + 1), "Training"):
        found = losses(step, np.random.default_rng(step))
        optimiser.begin(step)
        optimiser.descend(torch.stack(list(found.values())).sum())
        totals.update({"steps": 1, **{name: loss.item() for name, loss in found.items()}})
        if step % _STEPS_PER_CHECKPOINT == 0 or step == steps:
            states = {name: part.state_dict() for name, part in stateful.items()}
            checkpoint.write(path, {"step": step, **states, **notes})
            count = totals.pop("steps")
            print(f"step {step}:", *(f"{n} {v / count:.3f}" for n, v in totals.items()))
            totals.clear()
