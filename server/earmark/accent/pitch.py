"""Pitch by autocorrelation, after Boersma (1993)."""

import numpy as np

from earmark.accent import FRAME_SECONDS, Array
from earmark.accent.features import frames_of
from earmark.audio import SAMPLE_RATE, Samples, resample

_RATE = 8000
_WINDOW, _TRANSFORM = 360, 512
_LAGS = np.arange(_RATE // 750, _RATE // 55)
_CANDIDATES = 5
_VOICING, _SILENCE = 0.42, 0.025
# Per octave below the highest pitch, per octave jumped, and for a change of voicing.
_OCTAVE_COST, _JUMP_COST, _SWITCH_COST = 0.015, 0.4, 0.1


def track_pitch(audio: Samples, frames: int) -> tuple[Array, Array]:
    """Per frame, hertz and the strength of voicing. Both are 0 where unvoiced."""
    narrow = resample(audio, SAMPLE_RATE, _RATE)
    pieces = frames_of(narrow, frames, round(_RATE * FRAME_SECONDS), _WINDOW)
    hertz, strength, level = map(np.concatenate, zip(*map(_candidates, pieces), strict=True))
    quietness = 1 - level / (_SILENCE * np.percentile(level, 98) + 1e-12)
    merit = np.c_[strength - _OCTAVE_COST * np.log2(750 / hertz), _VOICING + 2 * quietness.clip(0)]
    chosen = np.arange(frames), _best_path(np.log2(hertz), merit)
    unvoiced = np.zeros(frames, np.float32)
    return np.c_[hertz, unvoiced][chosen], np.c_[strength, unvoiced][chosen]


def _autocorrelation(frames: Array) -> Array:
    spectrum = np.fft.rfft(frames, _TRANSFORM)
    power = spectrum.real**2 + spectrum.imag**2
    power[..., :3] = 0  # rumble, under 45 Hz
    return np.fft.irfft(power)[..., : _LAGS[-1] + 2]


def _candidates(frames: Array) -> tuple[Array, Array, Array]:
    window = np.hanning(_WINDOW).astype(np.float32)
    taper = np.correlate(window, window, "full")[_WINDOW - 1 :][: _LAGS[-1] + 2]
    likeness = _autocorrelation((frames - frames.mean(1, keepdims=True)) * window)
    energy = likeness[:, :1].clip(0) + 1e-12
    likeness = likeness / energy * (taper[0] / taper)
    before, here, after = (likeness[:, _LAGS + shift] for shift in (-1, 0, 1))
    is_peak = (here > before) & (here >= after)
    offset = (0.5 * (after - before) / (2 * here - before - after).clip(1e-6)).clip(-0.5, 0.5)
    height = np.where(is_peak, (here + 0.25 * (after - before) * offset).clip(max=1), -1)
    best = np.argsort(_OCTAVE_COST * np.log2(_LAGS) - height)[:, :_CANDIDATES]
    lags, heights = (np.take_along_axis(x, best, 1) for x in (_LAGS + offset, height))
    return _RATE / lags, heights, np.sqrt(energy[:, 0])


def _best_path(octaves: Array, merit: Array) -> list[int]:
    """The last candidate of each frame is to be unvoiced."""
    costs = np.full((len(merit), _CANDIDATES + 1, _CANDIDATES + 1), _SWITCH_COST, np.float32)
    costs[1:, :-1, :-1] = _JUMP_COST * np.abs(octaves[1:, :, None] - octaves[:-1, None])
    costs[:, -1, -1] = 0
    total, came_from = merit[0], []
    for gain in merit[1:, :, None] - costs[1:]:
        options = gain + total
        came_from.append(options.argmax(1))
        total = options.max(1)
    path = [int(total.argmax())]
    for choices in reversed(came_from):
        path.append(int(choices[path[-1]]))
    return path[::-1]
