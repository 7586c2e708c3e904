"""The losses. Block-level targets teach the encoder what each kind of damage sounds like."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from earmark_export.data.damage.outcome import TRACKS
from earmark_export.metrics import METRICS
from earmark_export.nets.model import Output
from earmark_export.training.dataset import Clips

_TEACHER_COMPONENTS = 24
_AUDIBLE_MOS = 0.1
# The headline and the hardest count for more.
_METRIC_WEIGHTS = {
    "mos": 3.0,
    "pesq": 2.0,
    "distillmos": 2.0,
    "plcmos": 2.5,
    "dnsmos_ovrl": 2.5,
    "dnsmos_sig": 0.7,
    "dnsmos_bak": 0.7,
    "stoi": 0.5,
    "si_snr": 0.5,
}
_RESOLUTION_WEIGHTS = (0.8, 1.2, 0.35)
LOSS_WEIGHTS = {
    "bins": 0.25,
    "value": 2.0,
    "pairs": 0.5,
    "twins": 1.0,
    "steady": 0.3,
    "faults": 4.0,
    "speech": 1.0,
    "tracks": 2.5,
    "disturbance": 0.7,
    "features": 0.5,
}


def _masked_mean(losses: Tensor, weights: Tensor) -> Tensor:
    return (losses * weights).sum() / weights.expand_as(losses).sum().clamp(min=1e-3)


def _huber(error: Tensor, corner: float) -> Tensor:
    return functional.smooth_l1_loss(error, torch.zeros_like(error), reduction="none", beta=corner)


class Objective(nn.Module):
    """Holds the heads that only training needs."""

    feature_mean: Tensor
    feature_basis: Tensor
    score_weights: Tensor

    def __init__(self, width: int, sample: list[Clips]) -> None:
        super().__init__()
        by_metric = torch.tensor([_METRIC_WEIGHTS.get(m, 1.0) for m in METRICS])
        score_weights = torch.tensor(_RESOLUTION_WEIGHTS).outer(by_metric)
        self.register_buffer("score_weights", score_weights, persistent=False)
        features = torch.cat([clips.features.flatten(0, 1) for clips in sample]).float()
        features = features[features[:, 0].isfinite()]
        variances, directions = torch.linalg.eigh(features.T.cov())
        basis = (directions / variances.clamp(min=1e-6).sqrt())[:, -_TEACHER_COMPONENTS:]
        self.register_buffer("feature_mean", features.mean(0))
        self.register_buffer("feature_basis", basis)
        self._sizes = [len(TRACKS), sample[0].disturbance.shape[2], _TEACHER_COMPONENTS]
        self.heads = nn.Sequential(
            nn.Linear(width, width), nn.ReLU(), nn.Linear(width, sum(self._sizes))
        )

    def forward(self, output: Output, clips: Clips, bins: Tensor) -> tuple[Tensor, Tensor]:
        """The loss, and its parts in the order of `LOSS_WEIGHTS`."""
        losses = _score_losses(output, clips, bins, self.score_weights)
        losses |= self._block_losses(output, clips)
        total = torch.stack([weight * losses[name] for name, weight in LOSS_WEIGHTS.items()]).sum()
        return total, torch.stack([losses[name] for name in LOSS_WEIGHTS]).detach()

    def _block_losses(self, output: Output, clips: Clips) -> dict[str, Tensor]:
        tracks, disturbance, features = self.heads(output.blocks).split(self._sizes, dim=2)
        rated = clips.disturbance[..., :1].isfinite()
        focus = rated * (0.3 + clips.speech[..., None])
        # Amplitudes are heard on a log scale.
        strengths = (torch.log1p(clips.tracks * 60) / 4.111).clamp(max=1)
        band = TRACKS.index("lost_band")
        strengths[..., band] = clips.tracks[..., band]
        wanted = (clips.features.float() - self.feature_mean) @ self.feature_basis
        features = features.unflatten(1, (wanted.shape[1], -1)).mean(2)
        # Music and tones mistaken for speech cost more than the edge of a word missed.
        speech_focus = 1 + 1.5 * ~rated[..., 0]
        entropy = functional.binary_cross_entropy_with_logits
        return {
            "speech": _masked_mean(
                entropy(output.speech_logits, clips.speech.float(), reduction="none"), speech_focus
            ),
            "tracks": _masked_mean(entropy(tracks, strengths, reduction="none"), focus),
            "disturbance": _masked_mean(
                _huber(disturbance - clips.disturbance.nan_to_num(), 0.2), focus
            ),
            "features": _masked_mean(
                _huber(features - wanted.nan_to_num(), 1.0), wanted.isfinite()
            ),
        }


def _score_losses(output: Output, clips: Clips, bins: Tensor, weights: Tensor) -> dict[str, Tensor]:
    weights = weights * clips.scores.isfinite() * (output.speech[..., 1, None, None] > 0.2)
    truth = clips.scores.nan_to_num()
    error = (output.scores - truth) / bins.std(1)

    # The label's fractional position among the bins, spread over its neighbours.
    position = (
        ((truth[..., None] - bins[:, :-1]) / bins.diff().clamp(min=1e-6))
        .clamp(0, 1)
        .sum(-1, keepdim=True)
    )
    target = (-0.5 * ((torch.arange(bins.shape[1]) - position) / 0.6) ** 2).softmax(-1)
    cross_entropy = -(target * output.logits.log_softmax(-1)).sum(-1)

    # Two versions of one source must differ as their labels do.
    whole, known = error[:, -1, 1], weights[:, -1, 1]
    both_known = torch.minimum(known[::2], known[1::2])
    twins = (clips.audio[::2] == clips.audio[1::2]).all(1)[:, None] * both_known
    # The headline above all must not move with a delay, or with silence after the speech.
    blocks, mos = clips.speech.shape[1], output.scores[..., 1, METRICS.index("mos")]
    after_end = clips.report_at > blocks
    moves = torch.cat([mos[::2, -1] - mos[1::2, -1], mos[:, 0] - mos[:, -1]]) / _AUDIBLE_MOS
    alike = torch.cat([twins.any(1) * 4, after_end[:, 0] * known.any(1)])
    present = clips.faults.take_along_dim(clips.report_at[..., None].clamp(max=blocks) - 1, dim=1)
    faults = functional.binary_cross_entropy_with_logits(
        output.fault_logits, present.nan_to_num(), reduction="none"
    )
    return {
        "bins": _masked_mean(cross_entropy, weights),
        "value": _masked_mean(_huber(error, 0.4) + error**2 / 2, weights),
        "pairs": _masked_mean(_huber(whole[::2] - whole[1::2], 0.4), both_known),
        "twins": _masked_mean(_huber(whole[::2] - whole[1::2], 0.05), twins),
        "steady": _masked_mean(_huber(moves, 2.0), alike),
        "faults": _masked_mean(faults, present.isfinite() & ~after_end[..., None]),
    }
