"""Finds how much later a recording runs than its reference."""

import numpy as np

from earmark.audio import Samples
from earmark.measures import Array

_ENVELOPE_RATE = 500
_FINE_SECONDS = 0.03
_FINE_EXCERPT_SECONDS = 30
# In standard deviations. Under this the waveforms do not match, as with a vocoder.
_CLEAR_PEAK = 6


def find_delay(audio: Samples, reference: Samples, rate: int) -> int:
    """In samples. Loudness contours find it roughly, and the waveforms exactly where they can."""
    frame = rate // _ENVELOPE_RATE
    if min(len(audio), len(reference)) < 4 * _FINE_SECONDS * rate:
        return 0
    contours = [
        np.square(x[: len(x) // frame * frame]).reshape(len(x) // frame, -1).mean(axis=1) ** 0.3
        for x in (audio, reference)
    ]
    lags, match = _correlate(
        contours[0] - contours[0].mean(), contours[1] - contours[1].mean(), whiten=False
    )
    rough = int(lags[np.argmax(match)]) * frame

    ours, theirs = overlap(audio, reference, rough)
    loudest = int(np.argmax(np.square(theirs).sum(axis=0)))
    start = max(0, int(np.argmax(np.abs(theirs[:, loudest]))) - _FINE_EXCERPT_SECONDS * rate // 2)
    excerpt = slice(start, start + _FINE_EXCERPT_SECONDS * rate)
    lags, match = _correlate(ours[excerpt, loudest], theirs[excerpt, loudest], whiten=True)
    near = np.abs(lags) <= _FINE_SECONDS * rate
    lags, match = lags[near], np.abs(match[near])
    clear = match.max() > _CLEAR_PEAK * 1.48 * np.median(match)
    return rough + int(lags[np.argmax(match)]) * bool(clear)


def overlap(audio: Samples, reference: Samples, delay: int) -> tuple[Samples, Samples]:
    audio, reference = audio[max(0, delay) :], reference[max(0, -delay) :]
    return audio[: len(reference)], reference[: len(audio)]


def _correlate(first: Array, second: Array, whiten: bool) -> tuple[Array, Array]:
    size = 1 << (len(first) + len(second)).bit_length()
    spectrum = np.fft.rfft(first, size) * np.fft.rfft(second, size).conj()
    if whiten:
        # Partly, so that pitch periods make no false peaks and empty bands add no noise.
        spectrum /= np.abs(spectrum) ** 0.7 + 1e-20
    lags = np.arange(1 - len(second), len(first))
    return lags, np.fft.irfft(spectrum, size)[lags]
