"""The WORLD vocoder (Morise et al., 2016): speech to pitch, envelope and breathiness, and back."""

from typing import NamedTuple

import numpy as np
import pyworld

from earmark.audio import SAMPLE_RATE
from earmark_export.data.dsp import Signal

FRAME_MS = 10


class Voice(NamedTuple):
    pitch: Signal
    """Hertz per frame, and 0 where unvoiced."""
    envelope: Signal
    """Power, frames by bins."""
    aperiodicity: Signal


def analyse(audio: Signal) -> Voice:
    wave = audio.astype(np.float64)
    pitch, times = pyworld.dio(wave, SAMPLE_RATE, frame_period=FRAME_MS, speed=4)
    pitch = pyworld.stonemask(wave, pitch, times, SAMPLE_RATE)
    return Voice(
        pitch,
        pyworld.cheaptrick(wave, pitch, times, SAMPLE_RATE),
        pyworld.d4c(wave, pitch, times, SAMPLE_RATE),
    )


def synthesise(voice: Voice) -> Signal:
    pitch, envelope, aperiodicity = (np.ascontiguousarray(part, np.float64) for part in voice)
    wave = pyworld.synthesize(pitch, envelope, aperiodicity, SAMPLE_RATE, FRAME_MS)
    return wave.astype(np.float32)
