"""Damage that happens before the microphone: rooms, noise, other talkers and echo."""

import numpy as np
from numpy.random import Generator
from scipy import signal

from earmark.audio import SAMPLE_RATE
from earmark_export.data import dsp, sounds
from earmark_export.data.corpus import Corpus
from earmark_export.data.damage.outcome import Outcome
from earmark_export.data.dsp import Signal
from earmark_export.data.sources import draw_talk


def room(audio: Signal, rng: Generator, corpus: Corpus) -> Outcome:
    """The direct sound, then reflections that grow denser and duller as they decay."""
    rt60, direct_db = dsp.log_uniform(rng, 0.12, 1.3), rng.uniform(-6, 20)
    seconds = np.arange(int(rt60 * SAMPLE_RATE)) / SAMPLE_RATE
    density = np.clip((seconds / rng.uniform(0.02, 0.09)) ** 2, 0.01, 1)
    arrives = (rng.random(len(seconds)) < density) & (seconds > 0.002)
    reflections = rng.standard_normal(len(seconds)) * arrives / np.sqrt(density)
    low = signal.lfilter(*signal.butter(1, rng.uniform(800, 3000), fs=SAMPLE_RATE), reflections)
    decay = 10 ** (-3 * seconds / rt60)
    response = low * decay + (reflections - low) * decay ** rng.uniform(1, 2.2)
    response *= dsp.from_db(-direct_db) / np.linalg.norm(response)
    response[0] = 1
    early = SAMPLE_RATE // 20
    late = float(np.linalg.norm(response[early:]) / np.linalg.norm(response[:early]))
    wet = signal.fftconvolve(audio, response.astype(np.float32))[: len(audio)]
    wet *= dsp.rms(audio) / dsp.rms(wet)
    return Outcome(wet, {"rt60": rt60, "direct_db": direct_db}, {"reverb": late})


def noise(audio: Signal, rng: Generator, corpus: Corpus) -> Outcome:
    kinds = {"noise": sounds.noise, "music": sounds.music, "machine": sounds.machine}
    kind = rng.choice([*kinds, "babble"], p=[0.72, 0.05, 0.08, 0.15])
    if kind == "babble":
        voices = [draw_talk(corpus, rng, len(audio))[0] for _ in range(4)]
        added = sum(
            np.roll(voices[n % 4], rng.integers(len(audio))) for n in range(rng.integers(4, 24))
        )
        added = room(np.asarray(added), rng, corpus).audio
    else:
        added = kinds[kind](corpus, rng, len(audio))
    snr_db = rng.uniform(-10, 5) if rng.random() < 0.14 else rng.uniform(5, 46)
    return mix(audio, added, snr_db, "noise", str(kind))


def competing_talker(audio: Signal, rng: Generator, corpus: Corpus) -> Outcome:
    voice = draw_talk(corpus, rng, len(audio))[0]
    if rng.random() < 0.3:
        voice = room(voice, rng, corpus).audio
    return mix(audio, voice, rng.uniform(3, 48), "talker", "talker")


def echo(audio: Signal, rng: Generator, corpus: Corpus) -> Outcome:
    gain = dsp.log_uniform(rng, 0.012, 0.7)
    delay = int(rng.uniform(0.015, 0.25 if rng.random() < 0.65 else 0.48) * SAMPLE_RATE)
    repeats = int(rng.choice([1, 1, 2, 4]))
    returned = audio
    if rng.random() < 0.3:
        returned = dsp.random_equaliser(audio, rng, 5)
        if rng.random() < 0.5:
            returned = room(returned, rng, corpus).audio
        returned = returned * (dsp.rms(audio) / dsp.rms(returned))
    mixed = audio.copy()
    for n in range(1, repeats + 1):
        mixed[n * delay :] += gain**n * returned[: -n * delay]
    settings = {"gain": gain, "delay": delay / SAMPLE_RATE, "repeats": repeats}
    # Under 50 ms the ear hears colouring, and no repeat.
    heard_as = (
        {"echo": gain} if delay > SAMPLE_RATE // 20 else {"colouring": 1.0, "echo": min(gain, 0.05)}
    )
    return Outcome(mixed, settings, dict(heard_as))


def mix(audio: Signal, added: Signal, snr_db: float, track: str, kind: str) -> Outcome:
    level = dsp.active_rms(audio)
    added = added * (level * dsp.from_db(-snr_db) / dsp.rms(added))
    # Rumble counts for little: it is neither heard nor sent.
    heard = signal.lfilter(*signal.butter(2, 150, "high", fs=SAMPLE_RATE), added)
    return Outcome(
        audio + added, {"sound": kind, "snr_db": snr_db}, {track: dsp.block_rms(heard) / level}
    )
