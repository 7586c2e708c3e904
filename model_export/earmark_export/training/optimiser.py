"""Muon for matrices and AdamW for the rest, on one schedule."""

from collections.abc import Iterable

import torch
from torch import Tensor, nn

from earmark_export.training.muon import Muon

_WARM_UP_STEPS = 100
_DECAY_SHARE = 0.45
_WEIGHT_DECAY = 0.1


class Optimiser:
    def __init__(self, parameters: Iterable[nn.Parameter], rate: float, steps: int) -> None:
        self._parameters, self._rate, self._steps = list(parameters), rate, steps
        matrices = [p for p in self._parameters if _is_matrix(p)]
        others = [p for p in self._parameters if not _is_matrix(p)]
        self.parts: dict[str, torch.optim.Optimizer] = {
            "muon": Muon(matrices, rate, _WEIGHT_DECAY),
            "adamw": torch.optim.AdamW(others, rate, betas=(0.9, 0.98), weight_decay=0.01),
        }

    def descend(self, loss: Tensor, step: int) -> None:
        loss.backward()
        nn.utils.clip_grad_norm_(self._parameters, 3.0)
        # Flat until the last part, so that a run can be resumed with more steps.
        left = (self._steps + 1 - step) / (_DECAY_SHARE * self._steps)
        for part in self.parts.values():
            part.param_groups[0]["lr"] = self._rate * min(1, step / _WARM_UP_STEPS, left)
            part.step()
            part.zero_grad()


def _is_matrix(parameter: nn.Parameter) -> bool:
    return parameter.dim() > 1 and min(parameter.flatten(1).shape) >= 32
