"""What calls carry besides speech: noise, signalling tones and hold music."""

import numpy as np
from numpy.random import Generator
from scipy import signal

from earmark.audio import SAMPLE_RATE
from earmark_export.data import dsp
from earmark_export.data.corpus import Corpus, read_excerpt
from earmark_export.data.dsp import Signal

_CALL_PROGRESS_HZ = [(350, 440), (440, 480), (480, 620), (400, 450), (425,), (400,), (1000,)]
_DTMF_HZ = ((697, 770, 852, 941), (1209, 1336, 1477, 1633))


def noise(corpus: Corpus, rng: Generator, length: int) -> Signal:
    if rng.random() < 0.3:
        return _synthetic_noise(rng, length)
    if rng.random() < 0.12:
        return _knocks(rng, length)
    audio = read_excerpt(corpus.noise[rng.integers(len(corpus.noise))], rng, 12)
    audio = dsp.change_speed(audio, dsp.log_uniform(rng, 0.7, 1.4))
    audio = np.resize(np.roll(audio, rng.integers(len(audio))), length)
    audio = dsp.random_equaliser(audio, rng, rng.uniform(0, 6))
    if rng.random() < 0.3:
        bed = _synthetic_noise(rng, length)
        audio = audio + bed * (dsp.rms(audio) / dsp.rms(bed) * dsp.from_db(rng.uniform(-15, 5)))
    return audio


def music(corpus: Corpus, rng: Generator, length: int) -> Signal:
    if not corpus.music or rng.random() < 0.3:
        return _synthetic_music(rng, length)
    audio = read_excerpt(corpus.music[rng.integers(len(corpus.music))], rng, 16)
    audio = np.resize(dsp.change_speed(audio, dsp.log_uniform(rng, 0.7, 1.45)), length)
    return dsp.random_equaliser(audio, rng, rng.uniform(0, 6))


def tones(corpus: Corpus, rng: Generator, length: int) -> Signal:
    """Dial, ring and busy tones, key presses, beeps and sweeps."""
    seconds = np.arange(length) / SAMPLE_RATE
    style = rng.choice(["progress", "keys", "beep", "sweep"], p=[0.3, 0.25, 0.35, 0.1])
    if style == "sweep":
        hertz = np.geomspace(dsp.log_uniform(rng, 50, 7000), dsp.log_uniform(rng, 50, 7000), length)
        return np.sin(2 * np.pi * np.cumsum(hertz) / SAMPLE_RATE)
    on = dsp.log_uniform(rng, 0.05, 0.4 if style == "keys" else 20)
    period = on + dsp.log_uniform(rng, 0.04, 0.5 if style == "keys" else 3)
    beat = (seconds // period).astype(int)
    if style == "keys":
        waves = [rng.choice(group, beat[-1] + 1)[beat] * seconds for group in _DTMF_HZ]
    elif style == "progress":
        waves = [f * seconds for f in _CALL_PROGRESS_HZ[rng.integers(len(_CALL_PROGRESS_HZ))]]
    else:
        pitch = dsp.log_uniform(rng, 50, 4000)
        overtones = range(1, rng.choice([2, 2, 4, 30]), rng.integers(1, 3))
        waves = [pitch * n * seconds for n in overtones if pitch * n < SAMPLE_RATE / 2]
    roll_off = rng.uniform(0, 1.5) if style == "beep" else 0
    tone = sum(np.sin(2 * np.pi * wave) / (n + 1) ** roll_off for n, wave in enumerate(waves))
    return tone * dsp.smooth(seconds % period < on, rng.choice([1, 80]))


def machine(corpus: Corpus, rng: Generator, length: int) -> Signal:
    """Engines, sirens and the like, whose wandering pitch is easily taken for a voice."""
    if rng.random() < 0.5:
        slow = noise(corpus, rng, 2 * length)
        return np.resize(dsp.change_speed(slow, dsp.log_uniform(rng, 0.45, 2)), length)

    def wander(depth: float) -> Signal:
        knots = rng.normal(0, depth, rng.integers(3, 20))
        return np.exp(np.interp(np.linspace(0, len(knots) - 1, length), range(len(knots)), knots))

    pitch = dsp.log_uniform(rng, 30, 700) * wander(rng.uniform(0.02, 0.3))
    strokes = np.diff(np.floor(np.cumsum(pitch) / SAMPLE_RATE), prepend=0)
    roar = rng.standard_normal(length) * (dsp.rms(strokes) * dsp.from_db(rng.uniform(-25, 5)))
    return dsp.random_equaliser((strokes + roar) * wander(rng.uniform(0, 0.7)), rng, 10)


def silence(corpus: Corpus, rng: Generator, length: int) -> Signal:
    return np.full(length, rng.choice([0.0, 1.0]))


def _synthetic_noise(rng: Generator, length: int) -> Signal:
    audio = rng.standard_normal(length, np.float32)
    if rng.random() < 0.25:
        return audio
    hertz = np.geomspace(40, SAMPLE_RATE / 2, 10)
    slope = -rng.uniform(-1, 9) * np.log2(hertz / 40)
    audio = dsp.shape_spectrum(audio, hertz, slope + rng.normal(0, rng.uniform(0, 5), 10))
    if rng.random() < 0.4:
        swells = rng.normal(0, rng.uniform(1, 6), rng.integers(3, 40))
        audio *= 10 ** (
            np.interp(np.linspace(0, len(swells) - 1, length), range(len(swells)), swells) / 20
        )
    if rng.random() < 0.15:
        mains = 2 * np.pi * rng.choice([50, 60]) * np.arange(length) / SAMPLE_RATE
        audio += 3 * dsp.rms(audio) * np.tanh(rng.uniform(1, 20) * (np.sin(mains) + 0.3))
    return audio


def _knocks(rng: Generator, length: int) -> Signal:
    """Keys, dishes, steps and rain: short sounds that ring and die away."""
    audio = _synthetic_noise(rng, length)
    audio *= dsp.from_db(rng.uniform(-50, -20)) / dsp.rms(audio)
    for _ in range(rng.integers(1, 4)):
        seconds = np.arange(SAMPLE_RATE // 4) / SAMPLE_RATE
        modes = np.exp(rng.uniform(np.log(100), np.log(7000), rng.integers(1, 8)))
        ring = np.sin(2 * np.pi * np.outer(modes, seconds)).mean(0) * rng.random()
        ring += dsp.random_equaliser(rng.standard_normal(len(seconds)), rng, 8) * rng.random() ** 2
        ring *= np.exp(-seconds / dsp.log_uniform(rng, 0.003, 0.08))
        struck = rng.random(length) < dsp.log_uniform(rng, 1, 20) / SAMPLE_RATE
        strikes = struck * rng.lognormal(0, 0.5, length)
        audio += signal.oaconvolve(strikes, ring / np.abs(ring).max())[:length]
    return audio


def _synthetic_music(rng: Generator, length: int) -> Signal:
    audio = np.zeros(length)
    root = rng.uniform(110, 330)
    beat = int(rng.uniform(0.12, 0.7) * SAMPLE_RATE)
    for _ in range(rng.integers(1, 5)):
        note = beat * int(rng.choice([1, 1, 2, 4]))
        seconds = np.arange(note) / SAMPLE_RATE
        envelope = np.exp(-seconds * rng.uniform(0, 8))
        envelope *= np.minimum(
            1, np.minimum(seconds, seconds[::-1]) / dsp.log_uniform(rng, 1e-3, 0.1)
        )
        overtones = np.arange(1, rng.integers(2, 10))
        weights = rng.uniform(0.3, 1, len(overtones)) / overtones ** rng.uniform(0.5, 2)
        wobble = rng.choice([0, 0, 3e-4]) * np.sin(2 * np.pi * 5.5 * seconds)
        octave = 2.0 ** rng.integers(-1, 2)
        for start in range(0, length, note):
            pitch = root * octave * 2 ** (rng.choice([0, 2, 4, 5, 7, 9, 11, 12]) / 12)
            audible = weights * (pitch * overtones < SAMPLE_RATE / 2)
            wave = audible @ np.sin(2 * np.pi * pitch * np.outer(overtones, seconds + wobble))
            audio[start : start + note] += (wave * envelope)[: length - start]
    if rng.random() < 0.4:
        audio += (
            rng.standard_normal(length) * np.exp(-(np.arange(length) % beat) / 500) * rng.random()
        )
    return audio
