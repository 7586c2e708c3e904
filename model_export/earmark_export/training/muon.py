"""Muon (Jordan et al., 2024): momentum with each matrix's update orthogonalised.

PyTorch's own takes no convolutions and works in bfloat16, which most CPUs emulate slowly.
"""

from collections.abc import Iterable
from typing import Any

import torch
from torch import Tensor, nn


class Muon(torch.optim.Optimizer):
    def __init__(self, parameters: Iterable[nn.Parameter], lr: float, weight_decay: float) -> None:
        super().__init__(parameters, {"lr": lr, "weight_decay": weight_decay})

    @torch.no_grad()
    def step(self, closure: Any = None) -> Any:
        for group in self.param_groups:
            for weight in (p for p in group["params"] if p.grad is not None):
                if not (state := self.state[weight]):
                    state["momentum"] = torch.zeros_like(weight)
                momentum = state["momentum"].lerp_(weight.grad, 0.07)
                update = _orthogonalise(weight.grad.lerp(momentum, 0.93).flatten(1))
                weight.mul_(1 - group["lr"] * group["weight_decay"])
                # Scaled to the size of an AdamW update, so that the two share a learning rate.
                rate = group["lr"] * (0.2 * max(update.shape) ** 0.5)
                weight.sub_(update.reshape(weight.shape) * rate)


def _orthogonalise(matrix: Tensor) -> Tensor:
    if matrix.shape[0] > matrix.shape[1]:
        return _orthogonalise(matrix.T).T
    matrix = matrix / (matrix.norm() + 1e-7)
    for _ in range(4):
        gram = matrix @ matrix.T
        matrix = matrix.addmm(
            gram.addmm(gram, gram, beta=-4.775, alpha=2.0315), matrix, beta=3.4445
        )
    return matrix
