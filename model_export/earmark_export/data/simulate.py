"""Draws a chain of damage, in the order that a call would suffer it, and keeps its record."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.random import Generator

from earmark.audio import SAMPLE_RATE
from earmark_export.data import BLOCK, dsp, sounds
from earmark_export.data.corpus import Corpus
from earmark_export.data.damage import acoustic, codecs, device, network, processing
from earmark_export.data.damage.outcome import TRACKS, Damage
from earmark_export.data.dsp import Signal
from earmark_export.data.sources import NOMINAL_RMS, speech_activity

# In the order applied, with how often each is drawn. The last two move time, so only one is used.
CHAIN: dict[Damage, float] = {
    acoustic.room: 12,
    acoustic.competing_talker: 7,
    acoustic.noise: 23,
    acoustic.echo: 10,
    device.colouring: 3,
    device.clipping: 9,
    device.distortion: 5,
    processing.suppressor: 3,
    processing.masking_suppressor: 5,
    processing.vocoder: 3,
    processing.parametric_vocoder: 4,
    processing.neural_codec: 5,
    device.band_limit: 3,
    codecs.codec: 10,
    codecs.telephone: 0,
    network.packet_loss: 13,
    network.chop: 8,
    network.time_warp: 2.5,
}
_DAMAGE_COUNT_ODDS = (0.07, 0.53, 0.26, 0.1, 0.04)
_TELEPHONE_SHARE = 0.28
_LOCAL_SHARE = 0.2
_CROSSFADE = SAMPLE_RATE // 100


@dataclass
class Clip:
    audio: Signal
    source: Signal
    time_map: Signal
    """For each sample of `audio`, its sample in `source`."""
    speech: Signal
    tracks: Signal
    """Blocks by `TRACKS`."""
    log: list[dict[str, Any]] = field(default_factory=list)


def draw_chain(rng: Generator) -> list[Damage]:
    kinds, weights = list(CHAIN), np.array(list(CHAIN.values()))
    count = rng.choice(len(_DAMAGE_COUNT_ODDS), p=_DAMAGE_COUNT_ODDS)
    chosen = {kinds[i] for i in rng.choice(len(kinds), count, False, weights / weights.sum())}
    if acoustic.noise in chosen and rng.random() < 0.15:
        chosen.add(processing.suppressor)
    if rng.random() < _TELEPHONE_SHARE:
        chosen.add(codecs.telephone)
    if network.chop in chosen:
        chosen.discard(network.time_warp)
    return [kind for kind in kinds if kind in chosen]


def degrade(
    source: Signal, length: int, chain: Sequence[Damage], rng: Generator, corpus: Corpus
) -> Clip:
    """Damage `source`, which should be longer than `length` to leave room for skipped audio."""
    audio, time_map, log = source, np.arange(len(source)), []
    tracks = np.zeros((len(source) // BLOCK, len(TRACKS)), np.float32)
    for damage in chain:
        outcome = damage(audio, rng, corpus)
        start, end = 0, len(source)
        if outcome.time_map is not None:
            audio, time_map = outcome.audio, outcome.time_map
        elif damage is not codecs.telephone and rng.random() < _LOCAL_SHARE:
            size = int(dsp.log_uniform(rng, 0.1, 0.7) * length) // BLOCK * BLOCK
            start = int(rng.integers(-size // 2, length - size // 2)) // BLOCK * BLOCK
            start, end = max(0, start), start + size
            inside = dsp.smooth((time_map >= start) & (time_map < end), _CROSSFADE)
            audio = audio + inside * (outcome.audio - audio)
        else:
            audio = outcome.audio
        audio = audio.astype(np.float32)
        blocks = slice(start // BLOCK, end // BLOCK)
        for name, strength in outcome.tracks.items():
            track = tracks[blocks, TRACKS.index(name)]
            np.maximum(track, np.broadcast_to(strength, len(tracks))[blocks], out=track)
        when = {"start": start / SAMPLE_RATE, "end": min(end, length) / SAMPLE_RATE}
        log.append({"damage": damage.__name__, **when, **outcome.settings})

    time_map = np.pad(time_map[:length], (0, max(0, length - len(time_map))), "edge")
    source_blocks = time_map.reshape(-1, BLOCK) // BLOCK
    # Over a skip, a block inherits the strongest value of all that it spans.
    spanned = [tracks[row.min() : row.max() + 1].max(axis=0) for row in source_blocks]
    speech = speech_activity(source)[source_blocks[:, BLOCK // 2]]
    audio = _set_level(dsp.fit(audio, length), rng, clipped=device.clipping in chain)
    return Clip(audio, source, time_map, speech, np.array(spanned), log)


def without_speech(source: Signal, length: int, rng: Generator, corpus: Corpus) -> Clip:
    """Tones, music, noise or silence, sometimes with speech before or after."""
    kinds = (sounds.music, sounds.tones, sounds.noise, sounds.machine, sounds.silence)
    sound = kinds[rng.choice(len(kinds), p=[0.25, 0.08, 0.45, 0.2, 0.02])](corpus, rng, len(source))
    sound = (sound * (NOMINAL_RMS / dsp.rms(sound))).astype(np.float32)
    talking = np.zeros(len(source) // BLOCK, bool)
    if rng.random() < 0.25:
        talking[: int(rng.uniform(0.25, 0.75) * length) // BLOCK] = True
        talking ^= rng.random() < 0.5
    line = [(codecs.telephone, 0.4), (codecs.codec, 0.1), (network.packet_loss, 0.08)]
    chain: list[Damage] = [damage for damage, chance in line if rng.random() < chance]
    if rng.random() < 0.3:
        hiss = sounds.noise(corpus, rng, len(source))
        sound += hiss * (NOMINAL_RMS * dsp.from_db(rng.uniform(-50, -10)) / dsp.rms(hiss))
    clip = degrade(np.where(np.repeat(talking, BLOCK), source, sound), length, chain, rng, corpus)
    clip.speech = (speech_activity(source) & talking)[: length // BLOCK]
    if not talking.any() and rng.random() < 0.2:
        clip.audio *= dsp.from_db(rng.uniform(-50, -10))
    return clip


def _set_level(audio: Signal, rng: Generator, clipped: bool) -> Signal:
    level_db = rng.uniform(-56, -34) if rng.random() < 0.16 else rng.uniform(-34, -13)
    full_scale = 1 / (np.abs(audio).max() + dsp.TINY)
    if clipped and rng.random() < 0.4:
        return audio * full_scale
    return audio * min(dsp.from_db(level_db) / dsp.active_rms(audio), full_scale)
