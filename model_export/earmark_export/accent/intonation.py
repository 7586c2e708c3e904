"""Pitch contours by Fujisaki's model, so that training does not rest on one synthesiser's."""

from collections.abc import Sequence

import numpy as np
from numpy.random import Generator
from scipy import ndimage, signal

from earmark.accent import FRAME_SECONDS
from earmark.accent.moras import Phrase
from earmark_export.data.dsp import Signal


def contour(phrases: Sequence[Phrase], moras: Signal, rng: Generator) -> Signal:
    """Log pitch per frame. It draws alike from `rng` whatever the accents."""
    count = sum(len(phrase.moras) for phrase in phrases)
    edges = np.searchsorted(np.maximum.accumulate(moras), range(count))
    ends = edges + np.bincount(moras[moras >= 0], minlength=count)
    frame = FRAME_SECONDS
    breaths, accents = np.zeros(len(moras)), np.zeros(len(moras))
    lateness, flat_share = rng.uniform(-0.07, 0.01), rng.uniform(0.45, 0.9)
    first, height, fresh = 0, 1.0, True
    for phrase in phrases:
        last = first + len(phrase.moras) - 1
        rise, fall = np.round((lateness + rng.normal(0, 0.018, 2)) / frame).astype(int)
        size, breath, reset, tail = rng.lognormal(0, 0.3), *rng.random(3)
        if fresh or reset < 0.25:
            breaths[max(0, edges[first] - round(0.2 / frame))] = (0.1 + 0.3 * breath) / frame
            height = 1.0
        start = edges[first] - round(0.05 / frame) if phrase.nucleus == 1 else ends[first]
        end = ends[first + phrase.nucleus - 1 if phrase.nucleus else last]
        strength = 0.42 * size * height * (1 if phrase.nucleus else flat_share)
        accents[max(0, start + rise) : max(0, end + fall)] += strength
        if tail < (
            0.3 if phrase.pause_after else 0.04
        ):  # a question, or a rise that holds the floor
            accents[max(0, edges[last] + rise) : ends[last]] += 0.1 + breath * 0.3
        # Each fall lowers the phrases after it.
        height = max(0.4, height * (0.72 if phrase.nucleus else 0.95))
        first, fresh = last + 1, phrase.pause_after
    alpha, beta = rng.uniform(2, 3.5), rng.uniform(16, 30)
    return _damped(breaths, alpha * frame) + _damped(accents, beta * frame)


def wander(frames: int, frames_per_swing: float, rng: Generator) -> Signal:
    """Smooth noise of unit size."""
    noise = ndimage.gaussian_filter1d(rng.standard_normal(frames), frames_per_swing)
    return noise * np.sqrt(2 * np.sqrt(np.pi) * frames_per_swing)


def _damped(command: Signal, rate: float) -> Signal:
    pole = np.exp(-rate)
    return signal.lfilter([(1 - pole) ** 2], [1, -2 * pole, pole**2], command)
