"""Bytes and files to samples at the model's rate."""

import numpy as np
import soxr
from numpy.typing import NDArray

SAMPLE_RATE = 16_000

Samples = NDArray[np.float32]


def resample(samples: Samples, rate: float, new_rate: float) -> Samples:
    samples = np.ascontiguousarray(samples)
    return samples if rate == new_rate else soxr.resample(samples, rate, new_rate)
