"""Trains a model, with a checkpoint every few hundred steps from which it resumes."""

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
from earmark_export.training.dataset import Clips, TrainingSet, load_split
from earmark_export.training.objective import LOSS_WEIGHTS, Objective
from earmark_export.training.optimiser import Optimiser
from earmark_export.training.replay import Replayed

_STEPS_PER_CHECKPOINT = {"cpu": 250, "cuda": 1000}
_FREE_REPORTS = 4
_SAMPLED_CLIPS = 1000


@dataclass(frozen=True)
class Plan:
    steps: int
    pairs: int = 8
    learning_rate: float = 2.5e-3
    whole_clips_only: bool = False
    encoder_from: Path | None = None
    device: str = "cpu"


def train(work: Path, path: Path, config: Config, plan: Plan) -> None:
    torch.manual_seed(0)
    data, test = TrainingSet(work, plan.device), load_split(work, "test")
    sample = [clips[:_SAMPLED_CLIPS].to("cpu") for clips in data.by_length.values()]
    model, saved = checkpoint.load(path) if path.exists() else (_new_model(config, sample), {})
    if plan.encoder_from:
        _borrow_encoder(model, plan.encoder_from)
    model.to(plan.device, memory_format=torch.channels_last)  # type: ignore[call-overload]
    objective = Objective(model.config.width, sample).to(plan.device)
    objective.load_state_dict(saved.get("objective", objective.state_dict()))
    parameters = [*model.parameters(), *objective.parameters()]
    optimiser = Optimiser(parameters, plan.learning_rate, plan.steps, saved)
    parts: dict[str, Any] = {"objective": objective, **optimiser.parts}
    totals = torch.zeros(len(LOSS_WEIGHTS), device=plan.device)

    def learn(clips: Clips) -> None:
        with torch.device(plan.device):
            if plan.whole_clips_only:
                clips = _whole_only(clips)
            elif not config.front_end:  # which would encode each prefix anew
                clips = clips.with_more_reports(_FREE_REPORTS)
            vary_bands(model.train())
            model.encoder.train(not plan.encoder_from)
            samples, clips = vary_clips(clips)
            output = model.score_clips(samples, clips.report_at)
            loss, losses = objective(output, clips, model.decoder.bins)
            totals.add_(losses)
            optimiser.descend(loss)
            if isinstance(model.encoder, CausalEncoder):
                model.encoder.settle()

    run = Replayed(learn) if plan.device == "cuda" and not config.front_end else learn
    last_saved = saved.get("step", 0)
    torch.manual_seed(last_saved)
    for step in track(range(last_saved + 1, plan.steps + 1), "Training"):
        optimiser.begin(step)
        run(data.draw(np.random.default_rng(step), plan.pairs))
        if step % _STEPS_PER_CHECKPOINT[plan.device] == 0 or step == plan.steps:
            states = {name: part.state_dict() for name, part in parts.items()}
            checkpoint.save(path, model, {"step": step, **states})
            means = zip(LOSS_WEIGHTS, (totals / (step - last_saved)).tolist(), strict=True)
            print(f"step {step}, {len(data)} clips:", *(f"{n} {v:.3f}" for n, v in means))
            pearson = _test_pearson(model, test, plan.device)
            print("  test Pearson:", *(f"{n} {v:.3f}" for n, v in pearson.items()))
            totals.zero_()
            last_saved = step
            data.refresh()


def _new_model(config: Config, sample: list[Clips]) -> QualityModel:
    model = QualityModel(config)
    labels = torch.cat([clips.scores[:, :, :2].flatten(0, 2) for clips in sample])
    if not labels[:, METRICS.index("mos")].isfinite().any():
        raise ValueError("a new model needs some shards that were labelled without `--cheap`")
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


@torch.no_grad()
def _test_pearson(model: QualityModel, test: list[Clips], device: str) -> dict[str, float]:
    with torch.device(device):
        vary_bands(model.eval())
        placed = (clips.to(device) for clips in test)
        scores = [model.score_clips(c.samples, c.report_at[:, -1:]).scores[:, 0, 1] for c in placed]
    truth = torch.cat([clips.scores[:, -1, 1] for clips in test])
    pairs = torch.stack([torch.cat(scores).cpu(), truth])
    return {
        name: pairs[:, truth[:, m].isfinite(), m].corrcoef()[0, 1].item()
        for m, name in enumerate(METRICS)
    }
