"""What the band above 7.2 kHz does to PLCMOS, which scores higher when a resampler has emptied it.

It is kept out of the encoder's spectrum, so that no other metric comes to depend on the resampler.
"""

import torch
from torch import Tensor, nn

from earmark.audio import SAMPLE_RATE
from earmark_export.nets.features import WINDOW, log_power

# The first is under any resampler's filter, and the others are measured against it.
_HERTZ = (7000, 7500, 7750, 7950)
_HIDDEN = 32


class TopBand(nn.Module):
    basis: Tensor

    def __init__(self, width: int) -> None:
        super().__init__()
        window = torch.hann_window(WINDOW, dtype=torch.float64)[:, None]
        angles = torch.outer(torch.arange(WINDOW), torch.tensor(_HERTZ)).double()
        angles *= 2 * torch.pi / SAMPLE_RATE
        basis = torch.cat([angles.cos(), angles.sin()], dim=1) * window / window.norm()
        self.register_buffer("basis", basis.float(), persistent=False)
        self.read = nn.Linear(width + 2 * len(_HERTZ), _HIDDEN)
        self.lift = nn.Linear(_HIDDEN, 1, bias=False)
        nn.init.zeros_(self.lift.weight)

    def forward(self, audio: Tensor, blocks: Tensor) -> Tensor:
        """Batch by blocks by one: how much to add to PLCMOS. A block holds two windows."""
        batch = audio.shape[0]
        parts = audio.reshape(batch, -1, WINDOW) @ self.basis
        real, imaginary = (parts * parts).split(len(_HERTZ), dim=2)
        below, above = log_power(real + imaginary).split([1, len(_HERTZ) - 1], dim=2)
        levels = torch.cat([below + 3, (above - below) * 3], dim=2)
        levels = levels.reshape(batch, -1, 2 * len(_HERTZ))
        return self.lift(self.read(torch.cat([blocks, levels], dim=2)).relu())
