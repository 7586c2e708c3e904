"""Small signal-processing steps that the simulator shares."""

from typing import Any

import numpy as np
import soxr
from numpy.random import Generator
from numpy.typing import NDArray
from scipy import fft, ndimage, signal

from earmark.audio import SAMPLE_RATE
from earmark_export.data import BLOCK

Signal = NDArray[Any]

TINY = 1e-12


def log_uniform(rng: Generator, low: float, high: float) -> float:
    return float(np.exp(rng.uniform(np.log(low), np.log(high))))


def from_db(decibels: float) -> float:
    return float(10 ** (decibels / 20))


def rms(audio: Signal) -> float:
    return float(np.sqrt(np.mean(np.square(audio)) + TINY))


def block_mean(values: Signal) -> Signal:
    return values[: len(values) // BLOCK * BLOCK].reshape(-1, BLOCK).mean(axis=1)


def block_rms(audio: Signal) -> Signal:
    return np.sqrt(block_mean(np.square(audio)))


def active_rms(audio: Signal) -> float:
    """The level of the louder blocks, so that pauses do not lower it."""
    levels = block_rms(audio)
    return rms(levels[levels >= 0.1 * np.percentile(levels, 97)])


def fit(audio: Signal, length: int) -> Signal:
    return np.pad(audio[:length], (0, max(0, length - len(audio))))


def change_speed(audio: Signal, factor: float) -> Signal:
    """Play faster or slower, which moves pitch and formants too."""
    return soxr.resample(audio, SAMPLE_RATE * factor, SAMPLE_RATE)


def shape_spectrum(audio: Signal, hertz: Signal, gains_db: Signal) -> Signal:
    """Filter without delay, through the given points."""
    size = fft.next_fast_len(len(audio) + 2048, real=True)
    gains = 10 ** (np.interp(fft.rfftfreq(size, 1 / SAMPLE_RATE), hertz, gains_db) / 20)
    return fft.irfft(fft.rfft(audio, size) * gains.astype(np.float32), size)[: len(audio)]


def random_equaliser(audio: Signal, rng: Generator, spread_db: float) -> Signal:
    hertz = np.geomspace(60, SAMPLE_RATE / 2, rng.integers(3, 11))
    return shape_spectrum(audio, hertz, rng.normal(0, spread_db, len(hertz)))


def stft(audio: Signal, size: int = 512) -> Signal:
    """Frequency by time, with three quarters of overlap."""
    return signal.stft(audio, nperseg=size, noverlap=size * 3 // 4)[2]


def istft(spectrum: Signal, length: int) -> Signal:
    size = 2 * (len(spectrum) - 1)
    return fit(signal.istft(spectrum, nperseg=size, noverlap=size * 3 // 4)[1], length)


def smooth(values: Signal, samples: int) -> Signal:
    return ndimage.uniform_filter1d(values.astype(np.float32), max(1, samples))


def align(audio: Signal, reference: Signal, most_delay: int = 2400) -> Signal:
    """Remove a codec's delay."""
    audio = fit(audio, len(reference) + most_delay)
    delay = int(np.argmax(np.abs(signal.correlate(audio, reference, "valid", "fft"))))
    return audio[delay : delay + len(reference)]


def roll_off(audio: Signal, rng: Generator) -> Signal:
    """The filter of some resampler, which empties the very top of the band."""
    taps, cutoff = 2 * int(log_uniform(rng, 24, 160)) + 1, rng.uniform(7300, 7750)
    response = signal.firwin(taps, cutoff, window=("kaiser", 9), fs=SAMPLE_RATE)
    return np.convolve(audio, response.astype(np.float32), "same")
