"""Changes to a batch that are too small to alter its scores."""

from dataclasses import replace

import torch
from torch import Tensor, nn

from earmark_export.data import BLOCK
from earmark_export.metrics import METRICS
from earmark_export.nets.features import BANDS, FrontEnd, band_matrix
from earmark_export.training.dataset import Clips

_GAIN_DB, _EQUALISER_DB, _WARP = 1.5, 0.7, 0.04
# Where a resampler's filter starts to fall, and in how much it ends, as shares of the band.
_ROLL_OFF_STARTS, _ROLL_OFF_WIDTH = (0.9, 0.97), 0.05
_GATED_SHARE, _GATED_POWER = 0.7, 2e-3


def _uniform(*shape: int) -> Tensor:
    return 2 * torch.rand(shape) - 1


def _as_if_resampled(samples: Tensor) -> Tensor:
    """Which nobody hears, but which ripples the flat tops of clipping and softens clicks."""
    spectrum = torch.fft.rfft(samples)
    starts = torch.empty(len(samples), 1).uniform_(*_ROLL_OFF_STARTS)
    fallen = (torch.linspace(0, 1, spectrum.shape[1]) - starts) / _ROLL_OFF_WIDTH
    return torch.fft.irfft(spectrum * (fallen.clamp(0, 1) * (torch.pi / 2)).cos() ** 2)


def _with_gated_pauses(samples: Tensor) -> Tensor:
    """Digital silence with hard edges, as between a synthesiser's sentences. No speech is lost."""
    blocks = samples.unflatten(1, (-1, BLOCK))
    power = blocks.square().mean(2, keepdim=True)
    quiet = power < _GATED_POWER * power.mean(1, keepdim=True)
    gated = quiet & quiet.roll(1, 1) & (torch.rand(len(samples), 1, 1) < _GATED_SHARE)
    return (blocks * ~gated).flatten(1)


def vary_clips(clips: Clips) -> tuple[Tensor, Clips]:
    """Samples with another polarity, a little gain and a delay of up to a block; their labels."""
    count, length = clips.audio.shape
    shifts = torch.randint(BLOCK, (count,))
    samples, scores = clips.samples, clips.scores.clone()
    # One clip of every other pair. Of the teachers, PLCMOS minds these changes.
    samples[1::4] = _as_if_resampled(_with_gated_pauses(samples[1::4]))
    scores[1::4, ..., METRICS.index("plcmos")].fill_(torch.nan)
    delays = nn.functional.pad(samples, (BLOCK, 0)).unfold(1, length, 1)
    gains = _uniform(count, 1).sign() * (_uniform(count, 1) * (_GAIN_DB / 6)).exp2()

    def delayed(labels: Tensor) -> Tensor:
        share = (shifts / BLOCK).reshape(-1, *[1] * (labels.dim() - 1))
        before = torch.cat([labels[:, :1], labels[:, :-1]], dim=1)
        return labels.float().lerp(before.float(), share)

    by_block = ("faults", "speech", "tracks", "disturbance")
    labels = {name: delayed(getattr(clips, name)) for name in by_block}
    samples = delays[torch.arange(count), BLOCK - shifts] * gains
    return samples, replace(clips, scores=scores, **labels)


def vary_bands(model: nn.Module) -> None:
    """A slightly different voice and microphone while training, and otherwise the true ones."""
    amount = float(model.training)
    knots = torch.randn(1, 1, 6) * (amount * _EQUALISER_DB)
    decibels = nn.functional.interpolate(knots, BANDS, mode="linear", align_corners=True)[0]
    bands = band_matrix(1 + _uniform() * (amount * _WARP)) * (decibels / 3).exp2()
    for module in model.modules():
        if isinstance(module, FrontEnd):
            module.bands.copy_(bands)
