"""Averages blocks of speech over the last 2 s and over the utterance so far.

An average ignores order, so early and late damage weigh alike however long a call lasts.
"""

from typing import NamedTuple

import torch
from torch import Tensor, nn

from earmark_export.data import BLOCKS_PER_SECOND, CHUNK_BLOCKS
from earmark_export.nets.state import State

_TINY = 1e-4


class Pooled(NamedTuple):
    """Each is batch by reports, by features where it has them."""

    chunk: Tensor
    prefix: Tensor
    chunk_speech: Tensor
    """Seconds, as are the next two."""
    prefix_speech: Tensor
    densest_speech: Tensor
    """The most that any chunk so far has held, which stray blocks in hold music never raise."""


def pool(blocks: Tensor, weights: Tensor, report_at: Tensor, size: int, state: State) -> Pooled:
    """`report_at` counts the blocks of this step that each report has heard."""
    recent = state.with_past(blocks, CHUNK_BLOCKS, size)
    recent_weights = state.with_past(weights, CHUNK_BLOCKS)
    age = report_at[:, :, None] + (CHUNK_BLOCKS - 1) - torch.arange(recent.shape[1])
    heard = (age >= 0).float()
    in_chunk = heard * (age < CHUNK_BLOCKS) * recent_weights[:, None]
    chunk_weight = in_chunk.sum(2, keepdim=True)
    chunk = (in_chunk / (chunk_weight + _TINY)) @ recent

    # One more row, which has heard everything, becomes the next state.
    heard = nn.functional.pad(heard[..., CHUNK_BLOCKS:], (0, 0, 0, 1), value=1.0)
    in_prefix = heard * weights[:, None]
    mean, total, densest = (
        state.take(blocks, 1, size),
        state.take(blocks, 1, 1),
        state.take(blocks, 1, 1),
    )
    added = in_prefix.sum(2, keepdim=True)
    total = total + added
    # A running mean keeps its precision over hours, where a sum would not.
    mean = mean + (in_prefix @ blocks - added * mean) / (total + _TINY)
    density = nn.functional.avg_pool1d(recent_weights[:, None, 1:], CHUNK_BLOCKS, 1) * CHUNK_BLOCKS
    densest = torch.maximum(densest, (heard * density).amax(2, keepdim=True))
    for piece in (mean, total, densest):
        state.keep(piece[:, -1])
    seconds = [
        x[..., 0] / BLOCKS_PER_SECOND for x in (chunk_weight, total[:, :-1], densest[:, :-1])
    ]
    return Pooled(chunk, mean[:, :-1], *seconds)
