"""Damage from microphones, amplifiers and filters."""

import numpy as np
from numpy.random import Generator
from scipy import signal

from earmark.audio import SAMPLE_RATE
from earmark_export.data import dsp
from earmark_export.data.corpus import Corpus
from earmark_export.data.damage.outcome import Outcome
from earmark_export.data.dsp import Signal

_NYQUIST = SAMPLE_RATE / 2


def clipping(audio: Signal, rng: Generator, corpus: Corpus) -> Outcome:
    overdrive = dsp.log_uniform(rng, 1.2, 10 if rng.random() < 0.6 else 60)
    limit = (np.abs(audio).max() + dsp.TINY) / overdrive
    shape = rng.choice(["hard", "oversampled", "soft", "uneven"], p=[0.4, 0.35, 0.15, 0.1])
    if shape == "oversampled":
        # Clipped at 48 kHz, the flat tops ripple once resampled.
        clipped = dsp.change_speed(dsp.change_speed(audio, 1 / 3).clip(-limit, limit), 3)
        clipped = dsp.fit(clipped, len(audio))
    elif shape == "soft":
        clipped = limit * np.tanh(audio / limit)
    else:
        clipped = audio.clip(-limit * (rng.uniform(1, 3) if shape == "uneven" else 1), limit)
    strength = dsp.block_rms(audio - clipped) / dsp.active_rms(audio)
    clipped = clipped * (dsp.rms(audio) / dsp.rms(clipped)) ** rng.random()
    return Outcome(clipped, {"shape": str(shape), "overdrive": overdrive}, {"clipping": strength})


def band_limit(audio: Signal, rng: Generator, corpus: Corpus) -> Outcome:
    cutoff, order = min(dsp.log_uniform(rng, 1400, 9000), 7000), int(rng.choice([2, 4, 8, 30]))
    hertz = np.linspace(0, _NYQUIST, 400)
    gains = -20 * np.log10(1 + (hertz / cutoff) ** (2 * order))
    limited = dsp.shape_spectrum(audio, hertz, gains)
    edge = min(_NYQUIST, cutoff * 10 ** (0.5 / order))  # where it is 20 dB down
    return Outcome(limited, {"cutoff": cutoff, "order": order}, {"lost_band": 1 - edge / _NYQUIST})


def colouring(audio: Signal, rng: Generator, corpus: Corpus) -> Outcome:
    if rng.random() < 0.5:
        cutoff = dsp.log_uniform(rng, 120, 1000)
        coloured = signal.sosfiltfilt(
            signal.butter(2, cutoff, "high", fs=SAMPLE_RATE, output="sos"), audio
        )
        return Outcome(coloured, {"high_pass": cutoff}, {"colouring": 1.0})
    spread_db = rng.uniform(5, 11)
    return Outcome(
        dsp.random_equaliser(audio, rng, spread_db), {"spread_db": spread_db}, {"colouring": 1.0}
    )


def distortion(audio: Signal, rng: Generator, corpus: Corpus) -> Outcome:
    kind = rng.choice(
        ["modulated_noise", "few_bits", "clicks", "pumping"], p=[0.4, 0.15, 0.2, 0.25]
    )
    level, severity = dsp.active_rms(audio), rng.random()
    if kind == "modulated_noise":  # the reference unit of ITU-T P.810
        damaged = audio * (1 + dsp.from_db(-45 + 42 * severity) * rng.standard_normal(len(audio)))
    elif kind == "few_bits":
        step = level * dsp.from_db(-32 + 30 * severity)
        damaged = np.round(audio / step) * step
    elif kind == "clicks":
        spikes = rng.standard_normal(len(audio)) * (rng.random(len(audio)) < 6e-5 * 40**severity)
        damaged = audio + level * rng.uniform(0.5, 5) * signal.lfilter(
            [1], [1, -rng.uniform(0, 0.9)], spikes
        )
    else:
        held = np.repeat(rng.normal(0, 2 + 7 * severity, 200), len(audio) // rng.integers(8, 60))
        damaged = audio * dsp.smooth(10 ** (held[: len(audio)] / 20), int(rng.integers(40, 1600)))
    return Outcome(damaged, {"kind": str(kind), "severity": severity}, {"distortion": 1.0})
