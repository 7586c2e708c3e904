"""The fixed front end: a spectrum, the shape of the waveform, and evidence of echo."""

from typing import NamedTuple

import torch
from torch import Tensor, nn

from earmark.audio import SAMPLE_RATE
from earmark_export.data import BLOCK
from earmark_export.nets.state import State

HOP = BLOCK // 4
WINDOW = 2 * HOP
BANDS = 96
WAVEFORM_FEATURES = 10
ECHO_LAGS = 40

# Up to 7.2 kHz. Resamplers differ above that, and nobody hears the difference.
_BINS = 180
_BIN_HZ = SAMPLE_RATE / WINDOW
# Just above the rounding noise of 16-bit audio, so that dither changes nothing.
_POWER_FLOOR = 2e-10
_ECHO_BINS = slice(5, 29)
_ECHO_OFFSETS = 20
_ECHO_DECAY = 0.935


class Features(NamedTuple):
    spectrum: Tensor
    """Batch, hops, bands: log power."""
    waveform: Tensor
    """Batch, hops, `WAVEFORM_FEATURES`."""
    echo: Tensor
    """Batch, blocks, `ECHO_LAGS`."""


def band_matrix(warp: float = 1.0) -> Tensor:
    """Bins to bands: narrow enough to part harmonics low down, and wider above."""
    position = torch.linspace(0, 1, BANDS + 1)
    edges = (70 + 3500 * position + 3700 * position**4) * warp
    centres, widths = edges[:-1].clamp(max=7150), edges.diff().clamp(min=_BIN_HZ)
    hertz = torch.arange(1, _BINS + 1) * _BIN_HZ
    weights = (1 - (hertz[:, None] - centres).abs() / widths).clamp(min=0)
    return weights / weights.sum(0)


def _log(power: Tensor) -> Tensor:
    """One unit is about 20 dB."""
    return (power + _POWER_FLOOR).log() * 0.22


class FrontEnd(nn.Module):
    basis: Tensor
    bands: Tensor

    def __init__(self) -> None:
        super().__init__()
        window = torch.hann_window(WINDOW, dtype=torch.float64)
        angles = torch.outer(torch.arange(WINDOW), torch.arange(1, _BINS + 1)).double()
        angles *= 2 * torch.pi / WINDOW
        # A matrix product, since the STFT operator would run on the CPU.
        basis = torch.cat([angles.cos(), -angles.sin()], 1) * (window / window.norm())[:, None]
        self.register_buffer("basis", basis.float(), persistent=False)
        self.register_buffer("bands", band_matrix(), persistent=False)
        self.echo = EchoEvidence()

    @torch.no_grad()
    def forward(self, audio: Tensor, state: State) -> Features:
        hops = state.with_past(audio.reshape(audio.shape[0], -1, HOP), 1, HOP)
        frames = torch.cat([hops[:, :-1], hops[:, 1:]], dim=2)
        real, imaginary = (frames @ self.basis).split(_BINS, dim=2)
        power = real * real + imaginary * imaginary
        low = torch.cat([real[..., _ECHO_BINS], imaginary[..., _ECHO_BINS]], dim=2)
        magnitude = (power[..., _ECHO_BINS] + 10 * _POWER_FLOOR).sqrt()
        phases = low / torch.cat([magnitude, magnitude], dim=2)
        return Features(
            _log(power @ self.bands), _waveform(frames, state), self.echo(phases, state)
        )


def _waveform(frames: Tensor, state: State) -> Tensor:
    """What magnitudes hide: flat tops, clicks and gaps of a few milliseconds."""
    wave = frames[..., HOP:]
    treble = wave + frames[..., HOP - 4 : -4] - 2 * frames[..., HOP - 2 : -2]
    peaks = torch.cat([wave.amax(2, keepdim=True), wave.amin(2, keepdim=True)], dim=2) ** 2
    peak_levels = state.with_past(_log(peaks), 1, 2)
    # A limiter holds the peak of one hop exactly at that of the last.
    steadiness = ((peak_levels[:, 1:] - peak_levels[:, :-1]).abs() + 0.003).log() * 0.5 + 1.5
    square = wave * wave
    near_peak = square / (peaks.amax(2, keepdim=True) + _POWER_FLOOR)
    flatness = (near_peak * near_peak * near_peak).mean(2, keepdim=True) * 8 - 1
    pieces = (
        torch.stack([square, treble * treble], dim=2)
        .reshape(*wave.shape[:2], 2, 8, HOP // 8)
        .mean(4)
    )
    levels = _log(pieces.mean(3))
    level = levels[..., :1]
    crests = (peak_levels[:, 1:] - level).clamp(min=-0.5) * 3 - 1
    dips = _log(pieces.amin(3)) - levels
    click = (_log(pieces[:, :, 1:].amax(3)) - levels[..., 1:]) * 6 - 1
    return torch.cat([levels + 2, crests, steadiness, flatness, dips * 2, click], dim=2)


class EchoEvidence(nn.Module):
    """How well the phases now match those of each hop in the last 500 ms, held for about 0.75 s.

    An echo repeats the waveform exactly, which speech never does by itself.
    """

    to_delays: Tensor

    def __init__(self) -> None:
        super().__init__()
        bins = torch.arange(1, _BINS + 1)[_ECHO_BINS]
        self._bins = len(bins)
        # An inverse transform, for delays that fall between two hops.
        offsets = (torch.arange(_ECHO_OFFSETS) + 0.5) * HOP / _ECHO_OFFSETS - HOP / 2
        angles = torch.outer(bins, offsets) * (2 * torch.pi / WINDOW)
        from_real = torch.cat([angles.cos(), angles.sin()], dim=1)
        from_imaginary = torch.cat([-angles.sin(), angles.cos()], dim=1)
        to_delays = torch.cat([from_real, from_real, from_imaginary, -from_imaginary])
        scale = (1 - _ECHO_DECAY) / (2 * self._bins)
        self.register_buffer("to_delays", to_delays * scale, persistent=False)

    def forward(self, phases: Tensor, state: State) -> Tensor:
        batch, width = phases.shape[0], 2 * self._bins
        history = state.with_past(phases, ECHO_LAGS, width)
        now = phases[:, 1::2, None]
        swapped = torch.cat([now[..., self._bins :], now[..., : self._bins]], dim=3)
        rows = torch.arange(now.shape[1])[:, None] * 2 + torch.arange(ECHO_LAGS, 0, -1)
        products = history[:, rows].unsqueeze(3) * torch.stack([now, swapped], dim=3)
        products = products.reshape(batch, -1, 2, ECHO_LAGS, 2 * width)
        fresh = ((products[:, :, 0] + products[:, :, 1]) @ self.to_delays).flatten(2)

        # The recurrence `held = decay * held + fresh`, for all blocks in one product.
        held = state.take(fresh, 1, ECHO_LAGS * 2 * _ECHO_OFFSETS)
        steps = torch.arange(fresh.shape[1] + 1, dtype=torch.float32)
        age = steps[1:, None] - steps
        held = (_ECHO_DECAY ** age.abs() * (age >= 0)) @ torch.cat([held, fresh], dim=1)
        # Denormal numbers, reached in long silence, would slow every step.
        state.keep(held[:, -1:] + 1e-15)
        squares = (held * held).reshape(batch, -1, ECHO_LAGS, 2, _ECHO_OFFSETS)
        return ((squares[..., 0, :] + squares[..., 1, :]).amax(3) + 2e-4).log() * 0.7 + 4.2
