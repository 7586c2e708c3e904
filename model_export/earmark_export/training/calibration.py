"""Fits the width of `mos`'s interval on clips that the model has not trained on.

A model is surer of its training clips than it should be of new ones, and most so early in a clip.
"""

from pathlib import Path

import torch

from earmark.scoring.readings import LEAST_SPEECH_SECONDS
from earmark_export.data import shards
from earmark_export.metrics import METRICS
from earmark_export.nets.model import Output, QualityModel
from earmark_export.training.dataset import load_split

_STEPS = 200
# A little over 80%, as these clips have the training speakers, and new ones are harder.
_LEVELS = (0.085, 0.915)


def calibrate(model: QualityModel, work: Path) -> None:
    """Leaves the interval as it is if the work folder has no calibration split."""
    if not shards.clip_shards(work, "calibration"):
        return
    torch.manual_seed(0)
    batches = [clips.with_more_reports(5) for clips in load_split(work, "calibration")]
    with torch.no_grad():
        outputs = [model.score_clips(clips.samples, clips.report_at)[2:] for clips in batches]
    unused = torch.empty(0)
    output = Output(unused, unused, *map(torch.cat, zip(*outputs, strict=True)))
    truth = torch.cat([clips.scores[..., METRICS.index("mos")] for clips in batches])
    known = truth.isfinite() & (output.speech[..., 1:2] >= LEAST_SPEECH_SECONDS)

    levels = torch.tensor(_LEVELS)
    optimiser = torch.optim.Adam([model.widening.requires_grad_()], 0.02)
    for _ in range(_STEPS):
        miss = truth[known][:, None] - model.mos_interval(output)[known]
        optimiser.zero_grad()
        torch.maximum(levels * miss, (levels - 1) * miss).mean().backward()  # the pinball loss
        optimiser.step()
    model.widening.requires_grad_(False)
