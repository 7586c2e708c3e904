"""Muon for matrices and AdamW for the rest, on one schedule."""

from collections.abc import Iterable, Mapping
from typing import Any

import torch
from torch import Tensor, nn

from earmark_export.training.muon import Muon

_WARM_UP_STEPS = 100
_DECAY_SHARE = 0.45
_WEIGHT_DECAY = 0.1


class Optimiser:
    def __init__(
        self, parameters: Iterable[nn.Parameter], rate: float, steps: int, saved: Mapping[str, Any]
    ) -> None:
        """`saved` may hold the state of its `parts`, from any device."""
        self._parameters, self._peak_rate, self._steps = list(parameters), rate, steps
        # A tensor, so that a CUDA graph of `descend` follows the schedule.
        self._rate = self._parameters[0].new_zeros(())
        matrices = [p for p in self._parameters if _is_matrix(p)]
        others = [p for p in self._parameters if not _is_matrix(p)]
        self.parts: dict[str, torch.optim.Optimizer] = {
            "muon": Muon(matrices, rate, _WEIGHT_DECAY),
            "adamw": torch.optim.AdamW(others, rate, betas=(0.9, 0.98), weight_decay=0.01),
        }
        self._resume(saved)

    def begin(self, step: int) -> None:
        # Flat until the last part, so that a run can be resumed with more steps.
        left = (self._steps + 1 - step) / (_DECAY_SHARE * self._steps)
        self._rate.fill_(self._peak_rate * min(1, step / _WARM_UP_STEPS, left))

    def descend(self, loss: Tensor) -> None:
        loss.backward()
        nn.utils.clip_grad_norm_(self._parameters, 3.0)
        for part in self.parts.values():
            part.step()
            part.zero_grad()

    def _resume(self, saved: Mapping[str, Any]) -> None:
        settings = {"lr": self._rate, "capturable": self._rate.is_cuda}
        for name, part in self.parts.items():
            fresh = part.state_dict()
            state = saved.get(name, fresh)
            # A checkpoint from before a layer was added keeps its weights, but not its momentum.
            if state["param_groups"][0]["params"] != fresh["param_groups"][0]["params"]:
                state = fresh
            part.load_state_dict(state | {"param_groups": [state["param_groups"][0] | settings]})
            part.param_groups[0].update(settings)  # loading made a copy


def _is_matrix(parameter: nn.Parameter) -> bool:
    return parameter.dim() > 1 and min(parameter.flatten(1).shape) >= 32
