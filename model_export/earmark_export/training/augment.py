"""Changes to a batch that are too small to alter its scores."""

from dataclasses import replace

import numpy as np
import torch
from numpy.random import Generator
from torch import Tensor, nn

from earmark_export.data import BLOCK, dsp
from earmark_export.nets.features import BANDS, FrontEnd, band_matrix
from earmark_export.training.dataset import Clips


def vary_clips(clips: Clips, rng: Generator) -> tuple[Tensor, Clips]:
    """Samples with another polarity, a little gain and a delay of up to a block; their labels."""
    shifts = rng.integers(BLOCK, size=len(clips))
    varied = torch.zeros_like(clips.samples)
    for source, target, shift in zip(clips.samples, varied, shifts, strict=True):
        gain = rng.choice([-1, 1]) * dsp.from_db(rng.uniform(-3, 3))
        target[shift:] = source[: len(source) - shift] * gain

    def delayed(labels: Tensor) -> Tensor:
        share = torch.from_numpy(shifts / BLOCK).float().reshape(-1, *[1] * (labels.dim() - 1))
        before = torch.cat([labels[:, :1], labels[:, :-1]], dim=1)
        return labels.float().lerp(before.float(), share)

    by_block = ("faults", "speech", "tracks", "disturbance")
    return varied, replace(clips, **{name: delayed(getattr(clips, name)) for name in by_block})


def vary_bands(model: nn.Module, rng: Generator | None) -> None:
    """A slightly different voice and microphone for each batch, or with no `rng` the true ones."""
    bands = band_matrix()
    if rng is not None:
        decibels = np.interp(range(BANDS), np.linspace(0, BANDS, 6), rng.normal(0, 1.2, 6))
        bands = band_matrix(rng.uniform(0.95, 1.05)) * torch.tensor(10 ** (decibels / 10)).float()
    for module in model.modules():
        if isinstance(module, FrontEnd):
            module.bands = bands
