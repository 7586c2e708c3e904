"""Trains a model, with a checkpoint every few hundred steps from which it resumes."""

from collections import Counter
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
import torch
from rich import print
from rich.progress import track

from earmark_export.metrics import METRICS
from earmark_export.nets.encoder import CausalEncoder
from earmark_export.nets.model import Config, QualityModel
from earmark_export.training import checkpoint
from earmark_export.training.augment import vary_bands, vary_clips
from earmark_export.training.dataset import Clips, Dataset
from earmark_export.training.objective import Objective
from earmark_export.training.optimiser import Optimiser

_STEPS_PER_CHECKPOINT = 250
_FREE_REPORTS = 5


@dataclass(frozen=True)
class Plan:
    steps: int
    pairs: int = 8
    learning_rate: float = 2.5e-3
    whole_clips_only: bool = False
    encoder_from: Path | None = None


def train(work: Path, path: Path, config: Config, plan: Plan) -> None:
    torch.manual_seed(0)
    data, test = Dataset(work, "train"), Dataset(work, "test")
    sample = list(data.shards.values())[:100]
    model, saved = checkpoint.load(path) if path.exists() else (_new_model(config, sample), {})
    if plan.encoder_from:
        _borrow_encoder(model, plan.encoder_from)
    model.to(memory_format=torch.channels_last)  # type: ignore[call-overload]
    objective = Objective(model.config.width, sample)
    parameters = [*model.parameters(), *objective.parameters()]
    optimiser = Optimiser(parameters, plan.learning_rate, plan.steps)
    parts: dict[str, Any] = {"objective": objective, **optimiser.parts}
    for name in parts.keys() & saved.keys():
        parts[name].load_state_dict(saved[name])

    totals: Counter[str] = Counter()
    for step in track(range(saved.get("step", 0) + 1, plan.steps + 1), "Training"):
        rng = np.random.default_rng(step)
        clips = data.draw(rng, plan.pairs)
        if plan.whole_clips_only:
            clips = _whole_only(clips)
        elif not config.front_end:  # which would encode each prefix anew
            clips = clips.with_more_reports(_FREE_REPORTS, rng)
        vary_bands(model.train(), rng)
        model.encoder.train(not plan.encoder_from)
        samples, clips = vary_clips(clips, rng)
        output = model.score_clips(samples, clips.report_at)
        loss, losses = objective(output, clips, model.decoder.bins)
        totals.update({**losses, "steps": 1})
        optimiser.descend(loss, step)
        _settle(model)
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


def _whole_only(clips: Clips) -> Clips:
    return replace(clips, report_at=clips.report_at[:, -1:], scores=clips.scores[:, -1:])


def _borrow_encoder(model: QualityModel, path: Path) -> None:
    """Variants of the decoder can then be compared in minutes."""
    trained = checkpoint.load(path)[0]
    for name in ("encoder", "norm", "speech"):
        setattr(model, name, getattr(trained, name).requires_grad_(False))


def _settle(model: QualityModel) -> None:
    if isinstance(model.encoder, CausalEncoder):
        model.encoder.settle()


@torch.no_grad()
def _test_pearson(model: QualityModel, test: Dataset) -> dict[str, float]:
    vary_bands(model.eval(), None)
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
