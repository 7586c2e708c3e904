"""Lost packets, their concealment, and the time warping of jitter buffers."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.random import Generator
from scipy import signal

from earmark.audio import SAMPLE_RATE
from earmark_export.data import dsp
from earmark_export.data.corpus import Corpus
from earmark_export.data.damage import opus
from earmark_export.data.damage.outcome import Outcome
from earmark_export.data.dsp import Signal

_MS = SAMPLE_RATE // 1000
_PITCH_LAGS = np.arange(40, 280)


def packet_loss(audio: Signal, rng: Generator, corpus: Corpus) -> Outcome:
    concealment = str(
        rng.choice(["silence", "repeat", "pitch", "noise", "opus"], p=[0.3, 0.14, 0.18, 0.06, 0.32])
    )
    frame = opus.FRAME if concealment == "opus" else int(rng.choice([10, 20, 20, 30, 40])) * _MS
    count = len(audio) // frame + 1
    lost = np.zeros(count, bool)
    if rng.random() < 0.25:
        for start in rng.integers(count // 10, count * 3 // 4, rng.integers(1, 3)):
            lost[start : start + int(dsp.log_uniform(rng, 60, 600) * _MS / frame)] = True
    else:
        rate, mean_burst = dsp.log_uniform(rng, 0.008, 0.35), dsp.log_uniform(rng, 1, 5)
        for start in np.flatnonzero(rng.random(count) < rate / mean_burst):
            lost[start : start + rng.geometric(1 / mean_burst)] = True
    mask = np.repeat(lost, frame)[: len(audio)]
    if concealment == "opus":
        damaged = opus.transmit(audio, int(rng.uniform(14_000, 40_000)), lost)
    else:
        mask = np.roll(mask, rng.integers(frame))
        damaged = _conceal(audio, mask, concealment, frame, rng)
    return _losses(damaged, mask, concealment)


def chop(audio: Signal, rng: Generator, corpus: Corpus) -> Outcome:
    """Short buffer under-runs at a near-steady rate, off any frame grid."""
    width = int(dsp.log_uniform(rng, 3, 70) * _MS)
    period = max(2 * width, SAMPLE_RATE / dsp.log_uniform(rng, 0.6, 12))
    starts = np.arange(rng.uniform(0, period), len(audio), period)
    starts = (starts + rng.choice([0, 0.5]) * period * rng.random(len(starts))).astype(int)
    mask = np.zeros(len(audio), bool)
    for start in starts:
        mask[start : start + width] = True
    concealment = str(rng.choice(["silence", "repeat", "skip", "stall"], p=[0.35, 0.3, 0.25, 0.1]))
    if concealment == "skip":
        time_map = np.flatnonzero(~mask)
        return _losses(audio[time_map], mask, concealment, time_map)
    if concealment == "stall":
        time_map = np.cumsum(~mask).clip(max=len(audio) - 1)
        # Tracks run on the input's clock, which stands still during a stall.
        stalled = np.zeros(len(audio), bool)
        for start in time_map[_gaps(mask)[:, 0]]:
            stalled[start : start + width] = True
        return _losses(audio[time_map] * ~mask, stalled, concealment, time_map)
    return _losses(_conceal(audio, mask, concealment, width, rng), mask, concealment)


def time_warp(audio: Signal, rng: Generator, corpus: Corpus) -> Outcome:
    """Overlap-add at a wandering speed, with or without a search for the best splice."""
    hop, depth = int(rng.choice([160, 320])), rng.uniform(0.05, 0.5)
    search = int(rng.choice([0, 120, 120]))
    steps = len(audio) // hop
    stretch = rng.integers(8, 40)
    speeds = (
        1
        + np.repeat(depth * rng.uniform(-1, 1, steps) * (rng.random(steps) < 0.5), stretch)[:steps]
    )
    padded = np.pad(audio, (0, len(audio)))
    fade = np.sin(np.linspace(0, np.pi / 2, hop)) ** 2
    pieces, positions, position, ideal = [], [], 0, 0.0
    for speed in speeds:
        natural = padded[position : position + hop]
        if speed != 1:
            ideal += (speed - 1) * hop
            first = max(0, int(ideal) - search)
            match = signal.correlate(
                padded[first : first + hop + 2 * search], natural, "valid", "direct"
            )
            position = first + int(np.argmax(match))
        pieces.append(natural * (1 - fade) + padded[position : position + hop] * fade)
        positions.append(np.arange(position, position + hop))
        position, ideal = position + hop, ideal + hop
    time_map = np.concatenate(positions).clip(max=len(audio) - 1)
    return Outcome(
        np.concatenate(pieces), {"depth": depth, "search": search}, {"warp": 1.0}, time_map
    )


def _gaps(mask: Signal) -> Signal:
    return np.flatnonzero(np.diff(mask, prepend=False, append=False)).reshape(-1, 2)


def _losses(
    audio: Signal, mask: Signal, concealment: str, time_map: Signal | None = None
) -> Outcome:
    settings = {"concealment": concealment, "gaps": (_gaps(mask) / SAMPLE_RATE).round(3).tolist()}
    return Outcome(audio, settings, {"loss": dsp.block_mean(mask)}, time_map)


def _conceal(audio: Signal, mask: Signal, concealment: str, frame: int, rng: Generator) -> Signal:
    fade = 4 * _MS if concealment == "pitch" or rng.random() < 0.2 else 0
    history = max(frame, 2 * int(_PITCH_LAGS[-1]))
    output = np.pad(audio, (history, fade))
    comfort = dsp.active_rms(audio) * dsp.from_db(rng.uniform(-45, -20))
    for start, end in _gaps(mask) + history:
        past, size = output[start - history : start], end - start + fade
        if concealment == "repeat":
            fill = np.resize(past[-frame:], size)
        elif concealment == "pitch":
            earlier = sliding_window_view(past, 200)[-1 - _PITCH_LAGS]
            likeness = earlier @ past[-200:] / (np.linalg.norm(earlier, axis=1) + dsp.TINY)
            lag = _PITCH_LAGS[np.argmax(likeness)]
            # As in G.711 Appendix I: hold for 10 ms, silent by 60 ms.
            fill = np.resize(past[-lag:], size) * np.interp(
                np.arange(size), [10 * _MS, 60 * _MS], [1, 0]
            )
        else:
            fill = rng.standard_normal(size) * (comfort if concealment == "noise" else 0)
        blend = np.ones(size)
        if fade:
            blend[-fade:] = np.linspace(1, 0, fade)
            if concealment != "pitch":
                blend[:fade] *= np.linspace(0, 1, fade)
        output[start : start + size] += blend * (fill - output[start : start + size])
    return output[history : history + len(audio)]
