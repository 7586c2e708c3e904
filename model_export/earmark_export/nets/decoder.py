"""ANCHOR's decoder: distributions over percentile bins, each step conditioned on those before."""

from typing import Literal, NamedTuple

import torch
from torch import Tensor, nn

from earmark_export.metrics import METRICS, RESOLUTIONS

Order = Literal["chunk_first", "interleaved", "unconditioned"]


class Decoded(NamedTuple):
    logits: Tensor
    """Rows, resolutions, metrics, bins."""
    scores: Tensor
    """Rows, resolutions, metrics: the expected values."""
    chunk_hidden: Tensor


class DecoderLayer(nn.Module):
    """A Transformer layer over the steps so far. Without heads, only its feed-forward half."""

    def __init__(self, width: int, heads: int) -> None:
        super().__init__()
        self.attention = nn.MultiheadAttention(width, heads, batch_first=True) if heads else None
        self.norm = nn.LayerNorm(width, elementwise_affine=False)
        self.feed_forward = nn.Sequential(
            nn.Linear(width, width), nn.SiLU(), nn.Linear(width, width)
        )

    def forward(self, hidden: Tensor, earlier: list[Tensor]) -> Tensor:
        if self.attention is not None:
            earlier.append(self.norm(hidden))
            steps = torch.stack(earlier, dim=1)
            hidden = (
                hidden + self.attention(steps[:, -1:], steps, steps, need_weights=False)[0][:, 0]
            )
        return hidden + self.feed_forward(self.norm(hidden))


class Decoder(nn.Module):
    bins: Tensor
    """Metrics by bins: the value of each bin, at evenly spaced percentiles of the labels."""

    def __init__(
        self, inputs: int, width: int, depth: int, heads: int, bins: int, order: Order
    ) -> None:
        super().__init__()
        count = len(METRICS)
        self._order, self._bin_count = order, bins
        groups = (
            [slice(m, m + 1) for m in range(count)] if order == "interleaved" else [slice(0, count)]
        )
        self._steps = [
            (resolution, group) for group in groups for resolution in range(len(RESOLUTIONS))
        ]
        self.register_buffer("bins", torch.linspace(1, 5, bins).repeat(count, 1))
        self.read = nn.Linear(inputs, width)
        self.queries = nn.Parameter(0.1 * torch.randn(len(self._steps), width))
        self.feedback = nn.ModuleList(
            nn.Linear(g.stop - g.start, width, bias=False) for _, g in self._steps[:-1]
        )
        self.layers = nn.ModuleList(DecoderLayer(width, heads) for _ in range(depth))
        self.norm = nn.LayerNorm(width)
        self.head = nn.Linear(width, count * bins)

    def forward(self, chunk: Tensor, prefix: Tensor, chunk_share: Tensor) -> Decoded:
        """`chunk_share` is the chunk's part of the speech so far. It scales the feedback."""
        sources = [self.read(chunk), *[self.read(prefix)] * 2]
        centre, spread = self.bins.mean(1), self.bins.std(1)
        earlier: list[list[Tensor]] = [[] for _ in self.layers]
        logits: list[list[Tensor]] = [[] for _ in RESOLUTIONS]
        scores: list[list[Tensor]] = [[] for _ in RESOLUTIONS]
        hiddens, decided = [], torch.zeros(())
        for step, (resolution, group) in enumerate(self._steps):
            hidden = sources[resolution] + self.queries[step] + decided
            for layer, steps in zip(self.layers, earlier, strict=True):
                hidden = layer(hidden, steps)
            hiddens.append(self.norm(hidden))
            rows = slice(group.start * self._bin_count, group.stop * self._bin_count)
            logit = nn.functional.linear(hiddens[-1], self.head.weight[rows], self.head.bias[rows])
            logit = logit.reshape(-1, group.stop - group.start, self._bin_count)
            # The expectation, since an arg-max token would jump on rounding differences.
            score = (logit.softmax(2) * self.bins[group]).sum(2)
            logits[resolution].append(logit)
            scores[resolution].append(score)
            if self._order != "unconditioned" and step < len(self.feedback):
                told = self.feedback[step]((score.detach() - centre[group]) / spread[group])
                decided = decided + (told * chunk_share if resolution == 0 else told)
        return Decoded(_by_resolution(logits), _by_resolution(scores), hiddens[0])

    def quantiles(self, logits: Tensor, metric: int, levels: Tensor) -> Tensor:
        """Rows by resolutions by levels, interpolated between the bins."""
        probability = logits[:, :, metric, None].softmax(3)
        middle = probability.cumsum(3) - probability / 2
        passed = (levels[:, None] - middle[..., :-1]) / (middle[..., 1:] - middle[..., :-1] + 1e-6)
        values = self.bins[metric]
        return values[0] + passed.clamp(0, 1) @ (values[1:] - values[:-1])


def _by_resolution(groups: list[list[Tensor]]) -> Tensor:
    return torch.stack([torch.cat(group, dim=1) for group in groups], dim=1)
