"""Signal ratios in dB, as TorchMetrics defines them, and damage to the stereo image."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from earmark.errors import UnmeasurableError
from earmark.measures import Array

_LIMIT_DB = 100
_SDR_TAPS = 512
_IMAGE_FRAMES = 8


def _decibels(wanted: float, unwanted: float) -> float:
    """Limited, so that identical signals give a number."""
    floor = (wanted + unwanted) * 10 ** (-_LIMIT_DB / 10)
    return float(10 * np.log10(max(wanted, floor) / max(unwanted, floor)))


def _energy(signal: Array) -> float:
    return float(np.square(signal, dtype=np.float64).sum())


def _stft(signal: Array, size: int) -> Array:
    frames = sliding_window_view(np.pad(signal, size // 2), size)[:: size // 4]
    return np.fft.rfft(frames * np.hanning(size + 1)[:-1].astype(np.float32))


def snr(audio: Array, reference: Array) -> float:
    return _decibels(_energy(reference), _energy(audio - reference))


def si_sdr(audio: Array, reference: Array) -> float:
    """Over several channels at once, this is SA-SDR."""
    target = reference * ((audio * reference).sum(dtype=np.float64) / _energy(reference))
    return _decibels(_energy(target), _energy(audio - target))


def si_snr(audio: Array, reference: Array) -> float:
    return si_sdr(audio - audio.mean(), reference - reference.mean())


def c_si_snr(audio: Array, reference: Array) -> float:
    return si_sdr(*(_stft(x, 512).view(x.dtype) for x in (audio, reference)))


def sdr(audio: Array, reference: Array) -> float:
    """BSS Eval's: whatever a 512-tap filter of the reference explains is not distortion."""
    from scipy import fft, linalg

    size = fft.next_fast_len(len(audio) + _SDR_TAPS, real=True)
    ours, theirs = (
        fft.rfft(x.astype(np.float64) / np.sqrt(_energy(x)), size) for x in (audio, reference)
    )
    auto, cross = (fft.irfft(theirs.conj() * x, size)[:_SDR_TAPS] for x in (theirs, ours))
    auto[0] += 1e-12  # a band-limited reference is otherwise singular
    explained = min(1.0, float(cross @ linalg.solve_toeplitz(auto, cross)))
    return _decibels(explained, 1 - explained)


def stereo_image(audio: Array, reference: Array) -> float:
    """How far balance, phase and coherence between two channels moved, weighted by loudness.

    In each band and moment these make a point in a unit ball. The result is half the mean distance
    between the two signals' points: 0 if the image is kept, 1 if left and right trade places.
    """
    if reference.shape[1] != 2:
        raise UnmeasurableError("needs two channels")
    (ours, _), (theirs, power) = _image(audio), _image(reference)
    return float(np.average(np.linalg.norm(ours - theirs, axis=0) / 2, weights=power**0.3))


def _image(stereo: Array) -> tuple[Array, Array]:
    left, right = (_stft(channel, 2048) for channel in stereo.T)
    cross, on_left, on_right = 2 * left * right.conj(), np.abs(left) ** 2, np.abs(right) ** 2
    tiles = np.array([on_left + on_right, on_left - on_right, cross.real, cross.imag])
    tiles = np.add.reduceat(tiles, np.arange(0, len(left), _IMAGE_FRAMES), axis=1)
    tiles = np.add.reduceat(tiles, np.unique(np.geomspace(2, 900, 24).astype(int)), axis=2)
    return tiles[1:] / (tiles[0] + 1e-20), tiles[0]
