"""The causal encoder: audio to one vector per 50 ms block."""

import torch
from torch import Tensor, nn

from earmark_export.data import BLOCK
from earmark_export.nets.features import BANDS, ECHO_LAGS, HOP, WAVEFORM_FEATURES, FrontEnd
from earmark_export.nets.state import State

# Together they look back 0.9 s, so damage has left the 2 s chunk within 3 s.
_DILATIONS = (1, 2, 4, 2)
# Hops that the 2-D convolutions need before a block. Recomputing them is cheaper than caching.
_SPECTRUM_CONTEXT = 5
_WAVEFORM_WIDTH = 24
_ECHO_GROUPS = 10


def _convolution(inputs: int, outputs: int, kernel: tuple[int, int], time_stride: int) -> nn.Module:
    layer = nn.Conv2d(inputs, outputs, kernel, (time_stride, 2), (0, kernel[1] // 2), bias=False)
    return nn.Sequential(layer, nn.BatchNorm2d(outputs, momentum=0.02), nn.ReLU(inplace=True))


class CausalLayer(nn.Module):
    rest: Tensor
    """What the layer hears in digital silence. Its state counts from there."""

    def __init__(self, width: int, dilation: int) -> None:
        super().__init__()
        self._width, self._dilation = width, dilation
        self.register_buffer("rest", torch.zeros(width))
        self.norm = nn.LayerNorm(width)
        self.mix = nn.Sequential(nn.Linear(3 * width, width), nn.ReLU(), nn.Linear(width, width))

    def forward(self, blocks: Tensor, state: State) -> Tensor:
        gap, now = self._dilation, self.norm(blocks)
        seen = state.with_past(now - self.rest, 2 * gap, self._width) + self.rest
        return blocks + self.mix(torch.cat([seen[:, : -2 * gap], seen[:, gap:-gap], now], dim=2))


class CausalEncoder(nn.Module):
    def __init__(self, width: int) -> None:
        super().__init__()
        self.front_end = FrontEnd()
        self.spectrum = nn.Sequential(
            _convolution(4, 16, (3, 3), 1),
            _convolution(16, 32, (3, 3), 2),
            _convolution(32, 48, (3, 3), 2),
            _convolution(48, 64, (1, 3), 1),
        )
        self.waveform = nn.Sequential(nn.Linear(WAVEFORM_FEATURES, _WAVEFORM_WIDTH), nn.ReLU())
        joined = 64 * BANDS // 16 + _WAVEFORM_WIDTH * BLOCK // HOP + _ECHO_GROUPS + 8 + 2
        self.join = nn.Linear(joined, width)
        self.layers = nn.ModuleList(CausalLayer(width, dilation) for dilation in _DILATIONS)

    def forward(self, audio: Tensor, state: State) -> Tensor:
        blocks = self._describe(audio, state)
        for layer in self.layers:
            blocks = layer(blocks, state)
        return blocks

    @torch.no_grad()
    def settle(self) -> None:
        """Make a new stream the same as one that has heard only silence, after weights change."""
        training = self.training
        blocks = self.eval()._describe(torch.zeros(1, BLOCK), State())
        for layer in self.layers:
            assert isinstance(layer, CausalLayer)
            layer.rest.copy_(layer.norm(blocks)[0, 0])
            blocks = layer(blocks, State())
        self.train(training)

    def _describe(self, audio: Tensor, state: State) -> Tensor:
        spectrum, waveform, echo = self.front_end(audio, state)
        batch = audio.shape[0]
        spectrum = state.with_past(spectrum, _SPECTRUM_CONTEXT, 3 * BANDS)
        power, centred, steady = spectrum.split(BANDS, dim=2)
        shape = power - power.mean(2, keepdim=True)
        planes = torch.stack([power - 2, shape * 2, centred, steady], dim=1)
        if self.training:
            planes = planes.contiguous(memory_format=torch.channels_last)  # faster
        later = echo[..., 8:]
        parts = [
            self.spectrum(planes).permute(0, 2, 3, 1).flatten(2),
            self.waveform(waveform).reshape(batch, -1, _WAVEFORM_WIDTH * BLOCK // HOP),
            echo[..., :8],
            echo.reshape(batch, -1, _ECHO_GROUPS, ECHO_LAGS // _ECHO_GROUPS).amax(3),
            later.amax(2, keepdim=True) * 2,
            later.mean(2, keepdim=True) * 2,
        ]
        return self.join(torch.cat(parts, dim=2))
