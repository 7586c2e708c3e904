"""Trains a model, with a checkpoint every few hundred steps from which it resumes."""

from collections import Counter
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
import torch
from numpy.random import Generator
from rich import print
from rich.progress import track
from torch import Tensor, nn

from earmark_export.data import dsp
from earmark_export.metrics import METRICS
from earmark_export.nets.features import BANDS, HOP, FrontEnd, band_matrix
from earmark_export.nets.model import Config, QualityModel
from earmark_export.training import checkpoint
from earmark_export.training.dataset import Clips, Dataset
from earmark_export.training.muon import Muon
from earmark_export.training.objective import Objective

_WARM_UP_STEPS = 100
_DECAY_SHARE = 0.45
_STEPS_PER_CHECKPOINT = 250
_WEIGHT_DECAY = 0.1


@dataclass(frozen=True)
class Plan:
    steps: int
    pairs: int = 8
    learning_rate: float = 2.5e-3
    whole_clips_only: bool = False


def train(work: Path, path: Path, config: Config, plan: Plan) -> None:
    torch.manual_seed(0)
    data, test = Dataset(work, "train"), Dataset(work, "test")
    sample = list(data.shards.values())[:100]
    model, saved = checkpoint.load(path) if path.exists() else (_new_model(config, sample), {})
    model.to(memory_format=torch.channels_last)  # type: ignore[call-overload]
    objective = Objective(model.config.width, sample)
    optimisers = _optimisers(model, objective, plan.learning_rate)
    parts: dict[str, Any] = {"objective": objective, **optimisers}
    for name in parts.keys() & saved.keys():
        parts[name].load_state_dict(saved[name])

    totals: Counter[str] = Counter()
    for step in track(range(saved.get("step", 0) + 1, plan.steps + 1), "Training"):
        rng = np.random.default_rng(step)
        clips = data.draw(rng, plan.pairs)
        if plan.whole_clips_only:
            clips = _whole_only(clips)
        _vary_bands(model.train(), rng)
        output = model.score_clips(_vary_audio(clips.samples, rng), clips.report_at)
        loss, losses = objective(output, clips, model.decoder.bins)
        totals.update({**losses, "steps": 1})
        loss.backward()
        nn.utils.clip_grad_norm_([*model.parameters(), *objective.parameters()], 3.0)
        # Flat until the last part, so that a run can be resumed with more steps.
        pace = min(1, step / _WARM_UP_STEPS, (plan.steps + 1 - step) / (_DECAY_SHARE * plan.steps))
        for optimiser in optimisers.values():
            optimiser.param_groups[0]["lr"] = plan.learning_rate * pace
            optimiser.step()
            optimiser.zero_grad()
        if step % _STEPS_PER_CHECKPOINT == 0 or step == plan.steps:
            checkpoint.save(
                path, model, {"step": step, **{n: p.state_dict() for n, p in parts.items()}}
            )
            count = totals.pop("steps")
            print(
                f"step {step}, {len(data.shards)} shards:",
                *(f"{n} {v / count:.3f}" for n, v in totals.items()),
            )
            totals.clear()
            data.refresh()
            if step % (2 * _STEPS_PER_CHECKPOINT) == 0 or step == plan.steps:
                print(
                    "  test Pearson:",
                    *(f"{n} {v:.3f}" for n, v in _test_pearson(model, test).items()),
                )


def _new_model(config: Config, sample: list[Clips]) -> QualityModel:
    model = QualityModel(config)
    labels = torch.cat([clips.scores[:, :, :2].flatten(0, 2) for clips in sample])
    model.decoder.bins = labels.nanquantile(
        torch.linspace(0.001, 0.999, config.bins), dim=0
    ).T.contiguous()
    return model


def _optimisers(
    model: nn.Module, objective: nn.Module, rate: float
) -> dict[str, torch.optim.Optimizer]:
    parameters = [*model.parameters(), *objective.parameters()]
    is_matrix = [p.dim() > 1 and min(p.flatten(1).shape) >= 32 for p in parameters]
    matrices = [p for p, chosen in zip(parameters, is_matrix, strict=True) if chosen]
    others = [p for p, chosen in zip(parameters, is_matrix, strict=True) if not chosen]
    return {
        "muon": Muon(matrices, rate, _WEIGHT_DECAY),
        "adamw": torch.optim.AdamW(others, rate, betas=(0.9, 0.98), weight_decay=0.01),
    }


def _whole_only(clips: Clips) -> Clips:
    return replace(
        clips,
        report_at=clips.report_at[:, -1:],
        scores=clips.scores[:, -1:],
        faults=clips.faults[:, -1:],
    )


def _vary_audio(audio: Tensor, rng: Generator) -> Tensor:
    """Changes too small to alter the labels: a shift, polarity and a little gain."""
    varied = torch.zeros_like(audio)
    for source, target in zip(audio, varied, strict=True):
        shift = int(rng.integers(HOP))
        gain = rng.choice([-1, 1]) * dsp.from_db(rng.uniform(-3, 3))
        target[shift:] = source[: len(source) - shift] * gain
    return varied


def _vary_bands(model: nn.Module, rng: Generator | None) -> None:
    """A slightly different voice and microphone for each batch, or with no `rng` the true ones."""
    bands = band_matrix()
    if rng is not None:
        decibels = np.interp(range(BANDS), np.linspace(0, BANDS, 6), rng.normal(0, 1.2, 6))
        bands = band_matrix(rng.uniform(0.95, 1.05)) * torch.tensor(10 ** (decibels / 10)).float()
    for module in model.modules():
        if isinstance(module, FrontEnd):
            module.bands = bands


@torch.no_grad()
def _test_pearson(model: QualityModel, test: Dataset) -> dict[str, float]:
    _vary_bands(model.eval(), None)
    shards = test.shards.values()
    guess = torch.cat(
        [model.score_clips(c.samples, c.report_at[:, -1:]).scores[:, 0, 1] for c in shards]
    )
    truth = torch.cat([clips.scores[:, -1, 1] for clips in shards])
    pairs = torch.stack([guess, truth])
    return {
        name: pairs[:, truth[:, m].isfinite(), m].corrcoef()[0, 1].item()
        for m, name in enumerate(METRICS)
    }
