"""The paper's encoder: a frozen self-supervised model under four Transformer layers.

It hears the future, so it cannot stream and each prefix is encoded again from the start.
"""

import torch
from torch import Tensor, nn

from earmark_export.data import BLOCK
from earmark_export.nets.state import State


class SslEncoder(nn.Module):
    def __init__(self, name: str, width: int) -> None:
        from transformers import AutoModel

        super().__init__()
        frozen = AutoModel.from_pretrained(name).eval().requires_grad_(False)
        # In a list, so that it stays out of checkpoints and out of training mode.
        self._frozen = [frozen]
        self.layer_weights = nn.Parameter(torch.zeros(frozen.config.num_hidden_layers + 1))
        self.join = nn.Linear(frozen.config.hidden_size, width)
        layer = nn.TransformerEncoderLayer(width, 8, 4 * width, batch_first=True, norm_first=True)
        self.layers = nn.TransformerEncoder(layer, 4, enable_nested_tensor=False)

    def forward(self, audio: Tensor, state: State) -> Tensor:
        with torch.no_grad():
            normalised = nn.functional.layer_norm(audio, audio.shape[1:])
            frozen = self._frozen[0].to(audio.device)
            hidden = torch.stack(frozen(normalised, output_hidden_states=True).hidden_states, 3)
        frames = self.join(hidden @ self.layer_weights.softmax(0))
        blocks = nn.functional.adaptive_avg_pool1d(frames.mT, audio.shape[1] // BLOCK).mT
        return self.layers(blocks)
