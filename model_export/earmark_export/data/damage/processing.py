"""Artefacts of noise suppressors, vocoders and neural codecs."""

import numpy as np
from numpy.random import Generator
from scipy import ndimage

from earmark.audio import SAMPLE_RATE
from earmark_export import neural_codecs
from earmark_export.data import dsp, sounds, world
from earmark_export.data.corpus import Corpus
from earmark_export.data.damage.outcome import Outcome
from earmark_export.data.dsp import Signal


def suppressor(audio: Signal, rng: Generator, corpus: Corpus) -> Outcome:
    """Spectral subtraction: musical noise when unsmoothed, eaten consonants when strong."""
    spectrum = dsp.stft(audio, rng.choice([256, 512]))
    power = np.abs(spectrum) ** 2
    strength, floor_db = dsp.log_uniform(rng, 2, 30), rng.uniform(-45, -10)
    noise = np.percentile(power, rng.uniform(15, 40), axis=1, keepdims=True)
    noise += power.mean() * dsp.from_db(rng.uniform(-50, -22)) ** 2
    smoothed = ndimage.uniform_filter(power, (rng.choice([1, 3, 9]), rng.choice([1, 3, 7]))).clip(0)
    gain = (1 - strength * noise / (smoothed + dsp.TINY**2)).clip(0) ** rng.choice([0.5, 1])
    cleaned = dsp.istft(spectrum * gain.clip(dsp.from_db(floor_db)), len(audio))
    return Outcome(cleaned, {"strength": strength, "floor_db": floor_db}, {"suppressor": 1.0})


def masking_suppressor(audio: Signal, rng: Generator, corpus: Corpus) -> Outcome:
    """Noise added and then removed by a blurred and mistaken ideal mask, as by a network."""
    level, snr_db, size = dsp.active_rms(audio), rng.uniform(-3, 24), rng.choice([320, 512])
    added = sounds.noise(corpus, rng, len(audio)).astype(np.float32)
    added *= level * dsp.from_db(-snr_db) / dsp.rms(added)
    speech, noise = dsp.stft(audio, size), dsp.stft(added, size)
    blur = (rng.choice([1, 3, 7, 15]), rng.choice([1, 3, 5]))
    wanted, unwanted = (ndimage.uniform_filter(abs(x) ** 2, blur).clip(0) for x in (speech, noise))
    error_db = ndimage.gaussian_filter(rng.standard_normal(speech.shape), rng.uniform(1, 8, 2))
    error_db = rng.uniform(-3, 8) + error_db * (rng.uniform(1, 10) / error_db.std())
    mask = (wanted / (wanted + unwanted * 10 ** (error_db / 10) + dsp.TINY**2)).astype(np.float32)
    mask = (mask ** rng.uniform(0.5, 1.2)).clip(dsp.from_db(rng.uniform(-60, -12)))
    kept, left = (dsp.istft(x * mask, len(audio)) for x in (speech, noise))
    residue = dsp.block_rms(left) / level
    return Outcome(kept + left, {"snr_db": snr_db}, {"suppressor": 1.0, "noise": residue})


def vocoder(audio: Signal, rng: Generator, corpus: Corpus) -> Outcome:
    """Blur the magnitudes and guess the phase again, as a weak neural vocoder does."""
    size = rng.choice([256, 512, 1024])
    spectrum = dsp.stft(audio, size)
    blur = (int(rng.choice([1, 1, 2, 4])), int(rng.choice([1, 2, 4])))
    magnitude = np.sqrt(ndimage.uniform_filter(np.abs(spectrum) ** 2, blur).clip(0))
    kept_hertz = rng.choice([0, 500, 1500, 3000])
    guessed = np.linspace(0, SAMPLE_RATE / 2, len(spectrum))[:, None] >= kept_hertz
    phase = (rng.uniform(0.3, 3) * rng.standard_normal(spectrum.shape)).astype(np.float32)
    estimate = spectrum * np.exp(1j * phase)
    rounds = int(rng.choice([1, 2, 4, 8]))
    for _ in range(rounds):
        estimate = np.where(guessed, magnitude * estimate / (np.abs(estimate) + dsp.TINY), spectrum)
        audio = dsp.istft(estimate, len(audio))
        estimate = dsp.stft(audio, size)
    settings = {"blur": blur, "rounds": rounds, "kept_hertz": int(kept_hertz)}
    return Outcome(audio, settings, {"vocoder": 1.0})


def parametric_vocoder(audio: Signal, rng: Generator, corpus: Corpus) -> Outcome:
    """Speech made anew from its pitch and envelope, as by low-rate codecs and statistical TTS."""
    pitch, envelope, aperiodicity = world.analyse(audio)
    severity = rng.random() ** 1.5
    blur = (0.1 + 2.5 * severity * rng.random(), 0.1 + 14 * severity * rng.random())
    coding_error = ndimage.gaussian_filter(rng.standard_normal(envelope.shape), (1, 12))
    coding_error *= 1.2 * severity * rng.random() / coding_error.std()
    envelope = np.exp(ndimage.gaussian_filter(np.log(envelope), blur) + coding_error)
    pitch = pitch * np.exp(rng.normal(0, 0.04 * severity * rng.random(), len(pitch)))
    # From buzzy to hoarse.
    aperiodicity = aperiodicity ** np.exp(rng.normal(0, 0.2 + severity))
    made = dsp.fit(world.synthesise(world.Voice(pitch, envelope, aperiodicity)), len(audio))
    return Outcome(made * dsp.rms(audio) / dsp.rms(made), {"severity": severity}, {"vocoder": 1.0})


def neural_codec(audio: Signal, rng: Generator, corpus: Corpus) -> Outcome:
    import torch

    device = "cuda" if torch.cuda.is_available() else "cpu"
    kbps = float(rng.choice([0.41, 0.55, 0.83, 1.1, 1.65, 2.75]))
    coded = neural_codecs.round_trip("mimi", "kyutai/mimi", kbps, audio, SAMPLE_RATE, device)
    return Outcome(dsp.fit(coded, len(audio)), {"codec": "mimi", "kbps": kbps}, {"vocoder": 1.0})
