"""Streaming state as one flat tensor per stream, all zeros at the start."""

from math import prod

import torch
from torch import Tensor


class State:
    """Layers take their pieces in a fixed order, and keep the new ones in the same order."""

    def __init__(self, flat: Tensor | None = None) -> None:
        self._flat = flat
        self._offset = 0
        self._kept: list[Tensor] = []

    def take(self, like: Tensor, *shape: int) -> Tensor:
        if self._flat is None:
            return like.new_zeros(like.shape[0], *shape)
        start, self._offset = self._offset, self._offset + prod(shape)
        return self._flat[:, start : self._offset].reshape(-1, *shape)

    def keep(self, piece: Tensor) -> None:
        self._kept.append(piece)

    def with_past(self, frames: Tensor, *shape: int) -> Tensor:
        """Put the previous `shape[0]` frames before `frames`, along the second axis."""
        joined = torch.cat([self.take(frames, *shape), frames], dim=1)
        self.keep(joined[:, -shape[0] :])
        return joined

    def flatten(self) -> Tensor:
        return torch.cat([piece.flatten(1) for piece in self._kept], dim=1)
