"""Clean speech, varied so that the model cannot tell damage by the kind of recording."""

import numpy as np
from numpy.random import Generator
from scipy import ndimage

from earmark.audio import SAMPLE_RATE
from earmark_export.data import BLOCK, dsp
from earmark_export.data.corpus import Corpus, read_excerpt
from earmark_export.data.dsp import Signal

NOMINAL_RMS = 0.05

_SHORTEST_TURN, _LONGEST_TURN = 30, 75  # blocks


def draw_talk(corpus: Corpus, rng: Generator, length: int) -> tuple[Signal, str]:
    """One speaker's sentences with pauses between them, and the name of their folder."""
    name, speakers = corpus.speech[rng.integers(len(corpus.speech))]
    files = speakers[rng.integers(len(speakers))]
    index = int(rng.integers(len(files)))
    speed = dsp.log_uniform(rng, 0.84, 1.16) if rng.random() < 0.6 else 1.0
    pieces = [_pause(rng, 0.3)]
    while sum(map(len, pieces)) < length:
        seconds = 1.2 * length / SAMPLE_RATE if rng.random() < 0.7 else rng.uniform(2, 5)
        piece = dsp.change_speed(read_excerpt(files[index % len(files)], rng, seconds), speed)
        pieces += [_trim(piece, rng) * (NOMINAL_RMS / dsp.active_rms(piece)), _pause(rng, 0.35)]
        index += 1
    talk = np.concatenate(pieces)
    return dsp.fit(_in_turns(talk, rng) if rng.random() < 0.35 else talk, length), name


def draw_source(
    corpus: Corpus, rng: Generator, length: int, busy: bool = False
) -> tuple[Signal, str]:
    """A `busy` one is the talk with the most speech of a few."""
    talks = [draw_talk(corpus, rng, length) for _ in range(2 if busy else 1)]
    audio, name = max(talks, key=lambda talk: speech_activity(talk[0]).sum())
    if rng.random() < 0.6:
        audio = _remove_noise_floor(audio)
    if rng.random() < 0.6:
        audio = dsp.random_equaliser(audio, rng, rng.uniform(1, 4))
    floor = rng.random()
    if floor < 0.15:
        audio = audio * dsp.smooth(np.repeat(_widen(_loud_blocks(audio, -36), 1), BLOCK), 320)
    elif floor < 0.65:
        hiss = dsp.random_equaliser(rng.standard_normal(length, np.float32), rng, 6)
        audio = audio + hiss * (NOMINAL_RMS * dsp.from_db(rng.uniform(-70, -48)) / dsp.rms(hiss))
    return (audio * (NOMINAL_RMS / dsp.active_rms(audio))).astype(np.float32), name


def speech_activity(source: Signal) -> Signal:
    """Blocks of speech, with the short gaps between words included."""
    loud = _loud_blocks(source, -20)
    # Only looking back, as the causal model must.
    return np.convolve(loud, np.ones(5))[: len(loud)] > 0


def _loud_blocks(audio: Signal, above_db: float) -> Signal:
    return dsp.block_rms(audio) > dsp.active_rms(audio) * dsp.from_db(above_db)


def _widen(mask: Signal, blocks: int) -> Signal:
    return ndimage.binary_dilation(mask, iterations=blocks)


def _pause(rng: Generator, chance: float) -> Signal:
    seconds = dsp.log_uniform(rng, 0.1, 1.6) if rng.random() < chance else 0.0
    return np.zeros(int(seconds * SAMPLE_RATE), np.float32)


def _trim(piece: Signal, rng: Generator) -> Signal:
    """Shorten the silence at both ends, and fade so that a cut makes no click."""
    loud = np.flatnonzero(_loud_blocks(piece, -20))
    if len(loud):
        margin = int(rng.integers(3, 10))
        piece = piece[max(0, loud[0] - margin) * BLOCK : (loud[-1] + margin) * BLOCK]
    return _fade(piece, 0.03)


def _fade(piece: Signal, seconds: float) -> Signal:
    position = np.arange(len(piece), dtype=np.float32) / SAMPLE_RATE
    return piece * np.minimum(1, np.minimum(position, position[::-1]) / seconds)


def _in_turns(talk: Signal, rng: Generator) -> Signal:
    """Cut at its quietest moments, with the long silences of one side of a conversation."""
    levels = ndimage.uniform_filter1d(dsp.block_rms(talk), 4)
    pieces, start, pause = [], 0, rng.uniform(0, 1.2)
    while start < len(levels):
        endings = levels[start + _SHORTEST_TURN : start + _LONGEST_TURN]
        end = start + _SHORTEST_TURN + int(np.argmin(endings) if len(endings) else 0)
        turn = _fade(talk[start * BLOCK : end * BLOCK], rng.uniform(0.03, 0.15))
        pieces += [np.zeros(int(pause * SAMPLE_RATE), np.float32), turn]
        start, pause = end, rng.uniform(0.4, 2)
    return np.concatenate(pieces)


def _remove_noise_floor(audio: Signal) -> Signal:
    """A gentle Wiener filter, which brings home recordings closer to a studio's."""
    spectrum = dsp.stft(audio)
    power = np.abs(spectrum) ** 2
    energy = power.sum(axis=0)
    sounding = energy > 1e-7 * energy.max()
    quiet = sounding & (energy <= np.percentile(energy[sounding], 8))
    floor = np.minimum(power[:, quiet].mean(axis=1), 3e-3 * power.mean(axis=1).max())
    smoothed = ndimage.uniform_filter(power, (3, 5)).clip(0)
    gain = smoothed / (smoothed + 3 * floor[:, None] + dsp.TINY**2)
    return dsp.istft(spectrum * gain.clip(0.1), len(audio))
