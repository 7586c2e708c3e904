"""The fixed front end: a spectrum, the shape of the waveform, and evidence of echo."""

import math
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
_LOG_FLOOR = math.log(_POWER_FLOOR) * 0.22
_HARMONIC_BINS = 90
_ECHO_BINS = slice(5, 29)
_ECHO_OFFSETS = 20
_ECHO_DECAY = 0.935


class Features(NamedTuple):
    spectrum: Tensor
    """Batch, hops, and three sets of bands: log power, then two of phase. All 0 in silence."""
    waveform: Tensor
    """Batch, hops, `WAVEFORM_FEATURES`."""
    echo: Tensor
    """Batch, blocks, `ECHO_LAGS`."""


def band_matrix(warp: Tensor | float = 1.0) -> Tensor:
    """Bins to bands: narrow enough to part harmonics low down, and wider above."""
    position = torch.linspace(0, 1, BANDS + 1)
    edges = (70 + 3500 * position + 3700 * position**4) * warp
    centres, widths = edges[:-1].clamp(max=7150), edges.diff().clamp(min=_BIN_HZ)
    hertz = torch.arange(1, _BINS + 1) * _BIN_HZ
    weights = (1 - (hertz[:, None] - centres).abs() / widths).clamp(min=0)
    return weights / weights.sum(0)


def log_power(power: Tensor) -> Tensor:
    """One unit is about 20 dB."""
    return (power + _POWER_FLOOR).log() * 0.22


class FrontEnd(nn.Module):
    cosines: Tensor
    sines: Tensor
    bands: Tensor

    def __init__(self) -> None:
        super().__init__()
        # Matrix products, since the STFT operator would run on the CPU.
        from_centre = torch.arange(HOP, dtype=torch.float64) + 0.5
        window = (from_centre * torch.pi / WINDOW).cos()[:, None] ** 2
        window /= window.norm() * 2**0.5
        angles = torch.outer(from_centre, torch.arange(1, _BINS + 1)) * 2 * torch.pi / WINDOW
        self.register_buffer("cosines", (window * angles.cos()).float(), persistent=False)
        self.register_buffer("sines", (-window * angles.sin()).float(), persistent=False)
        self.register_buffer("bands", band_matrix(), persistent=False)
        self.echo = EchoEvidence()

    @torch.no_grad()
    def forward(self, audio: Tensor, state: State) -> Features:
        wave = audio.reshape(audio.shape[0], -1, HOP)
        before = state.with_past(wave, 1, HOP)[:, :-1]
        # Folding each window about its centre halves the work.
        mirrored = before.flip(2)
        real, imaginary = (wave + mirrored) @ self.cosines, (wave - mirrored) @ self.sines
        power = real * real + imaginary * imaginary
        magnitude = (power + 10 * _POWER_FLOOR).sqrt()
        cos, sin = real / magnitude, imaginary / magnitude
        # Neighbouring bins agree in phase when the sound is at the window's centre.
        centred = (cos[..., 1:] * cos[..., :-1] + sin[..., 1:] * sin[..., :-1]) @ self.bands[1:]
        steady = _phase_steadiness(cos, sin, state) @ self.bands[:_HARMONIC_BINS]
        return Features(
            torch.cat([log_power(power @ self.bands) - _LOG_FLOOR, centred, steady], dim=2),
            _waveform(wave, before, state),
            self.echo(torch.cat([cos[..., _ECHO_BINS], sin[..., _ECHO_BINS]], dim=2), state),
        )


def _phase_steadiness(cos: Tensor, sin: Tensor, state: State) -> Tensor:
    """1 where the phase advances as it did a hop ago. Splices, rooms and vocoders upset it."""
    cos, sin = (state.with_past(x[..., :_HARMONIC_BINS], 2, _HARMONIC_BINS) for x in (cos, sin))
    cos_now, sin_now, cos_last, sin_last = cos[:, 1:], sin[:, 1:], cos[:, :-1], sin[:, :-1]
    real = cos_now * cos_last + sin_now * sin_last
    imaginary = sin_now * cos_last - cos_now * sin_last
    return real[:, 1:] * real[:, :-1] + imaginary[:, 1:] * imaginary[:, :-1]


def _waveform(wave: Tensor, before: Tensor, state: State) -> Tensor:
    """What a spectrum hides: flat tops, clicks and gaps of a few milliseconds."""
    longer = torch.cat([before[..., -4:], wave], dim=2)
    treble = wave + longer[..., :-4] - 2 * longer[..., 2:-2]
    peaks = torch.cat([wave.amax(2, keepdim=True), wave.amin(2, keepdim=True)], dim=2) ** 2
    peak_levels = state.with_past(log_power(peaks) - _LOG_FLOOR, 1, 2)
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
    levels = log_power(pieces.mean(3))
    level = levels[..., :1]
    crests = (peak_levels[:, 1:] + _LOG_FLOOR - level).clamp(min=-0.5) * 3 - 1
    dips = log_power(pieces.amin(3)) - levels
    click = (log_power(pieces[:, :, 1:].amax(3)) - levels[..., 1:]) * 6 - 1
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
        earlier = torch.arange(phases.shape[1] // 4)[:, None] * 4 + torch.arange(ECHO_LAGS, 0, -1)

        def products(hop: int) -> Tensor:
            now = phases[:, hop::4, None, None]
            swapped = torch.cat([now[..., self._bins :], now[..., : self._bins]], dim=4)
            return history[:, earlier + (hop - 1)].unsqueeze(3) * torch.cat([now, swapped], dim=3)

        # Hops overlap by half, so two of a block's four say nearly everything.
        fresh = ((products(1) + products(3)).flatten(3) @ self.to_delays).flatten(2)

        # The recurrence `held = decay * held + fresh`, for all blocks in one product.
        held = state.take(fresh, 1, ECHO_LAGS * 2 * _ECHO_OFFSETS)
        steps = torch.arange(fresh.shape[1] + 1, dtype=torch.float32)
        age = steps[1:, None] - steps
        decay = (age.abs() * math.log(_ECHO_DECAY)).exp() * (age >= 0)
        held = decay @ torch.cat([held, fresh], dim=1)
        # Denormal numbers, reached in long silence, would slow every step.
        state.keep(held[:, -1:] + 1e-15)
        squares = (held * held).reshape(batch, -1, ECHO_LAGS, 2, _ECHO_OFFSETS)
        return ((squares[..., 0, :] + squares[..., 1, :]).amax(3) + 2e-4).log() * 0.7 + 4.2
