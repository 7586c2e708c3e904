"""Triples on disk: one sentence and one way of speaking it, at the three severities."""

import json
from collections.abc import Sequence
from dataclasses import asdict
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from numpy.random import Generator
from scipy import ndimage

from earmark.accent import features
from earmark.accent.dictionary import group_words, open_jtalk
from earmark.accent.moras import PHONES, Phrase
from earmark.accent.pitch import track_pitch
from earmark.audio import SAMPLE_RATE
from earmark_export.accent import hts, intonation
from earmark_export.accent.sentences import draw_triple
from earmark_export.data import dsp, shards, sounds, world
from earmark_export.data.corpus import Corpus, Split
from earmark_export.data.damage import acoustic, codecs
from earmark_export.data.damage.outcome import Outcome
from earmark_export.data.dsp import Signal
from earmark_export.data.sources import NOMINAL_RMS

TRIPLES_PER_SHARD = 25

Clip = dict[str, Any]

_NATIVE_SHARE = 0.06
_MOST_SENTENCES_TRIED = 1000
_SOUNDS_LIKE = {"sil": "pause", "pau": "pause", "I": "i", "U": "u", "v": "b"}


def synthesise(
    work: Path,
    split: Split,
    sentences: Sequence[str],
    voices: Sequence[Path],
    noise: Corpus,
    count: int,
    workers: int,
) -> None:
    (work / split).mkdir(parents=True, exist_ok=True)
    paths = (work / split / f"{n:05}.clips.npz" for n in range(-(-count // TRIPLES_PER_SHARD)))
    write = partial(_write_shard, split, sentences, voices, noise)
    shards.run_jobs(write, [p for p in paths if not p.exists()], workers, f"Speaking {split}")


def load(work: Path, split: Split) -> list[list[Clip]]:
    triples = []
    for path in shards.clip_shards(work, split):
        clips: dict[str, Clip] = {}
        for key, value in np.load(path).items():
            number, name = key.split(".")
            clips.setdefault(number, {})[name] = value
        for clip in clips.values():
            clip["phrases"] = [Phrase(**fields) for fields in json.loads(str(clip["phrases"]))]
        flat = list(clips.values())
        triples += [flat[n : n + 3] for n in range(0, len(flat), 3)]
    if not triples:
        raise FileNotFoundError(f"no {split} triples in {work}: run `accent synthesise`")
    return triples


def surroundings(audio: Signal, rng: Generator, noise: Corpus) -> Signal:
    """A microphone, and sometimes a room, noise or a telephone."""
    audio = dsp.random_equaliser(audio * (NOMINAL_RMS / dsp.active_rms(audio)), rng, 4)
    damages = ((acoustic.room, 0.3), (_noise, 0.6), (codecs.telephone, 0.12))
    for damage, chance in damages:
        # Each has its own generator, so that the clips of a triple draw alike.
        own = np.random.default_rng(rng.integers(2**32))
        audio = damage(audio, own, noise).audio if own.random() < chance else audio
    return audio.astype(np.float32)


def _noise(audio: Signal, rng: Generator, corpus: Corpus) -> Outcome:
    snr_db = rng.uniform(10, 45)
    added = sounds.noise(corpus, rng, 4 * SAMPLE_RATE)
    return acoustic.mix(audio, np.resize(added, len(audio)), snr_db, "noise", "noise")


def _write_shard(
    split: Split, sentences: Sequence[str], voices: Sequence[Path], noise: Corpus, path: Path
) -> None:
    rng = np.random.default_rng([split == "test", shards.shard_number(path)])
    clips: list[Clip] = []
    for _ in range(_MOST_SENTENCES_TRIED):
        text = sentences[int(rng.integers(len(sentences)))]
        voice = int(rng.integers(len(voices)))
        phrases = [phrase for phrase, _ in group_words(open_jtalk().run_frontend(text))]
        if versions := draw_triple(phrases, rng):
            shared = {"text": text, "voice": voice, "phrases": json.dumps([*map(asdict, phrases)])}
            speak = _test_clips if split == "test" else _training_clips
            for clip, version in zip(
                speak(text, versions, voices[voice], rng, noise), versions, strict=False
            ):
                changed = [a != b for a, b in zip(version, phrases, strict=True)]
                clips.append({**clip, **shared, "changed": changed})
        if len(clips) == 3 * TRIPLES_PER_SHARD:
            break
    shards.save(path, {f"{n}.{k}": v for n, clip in enumerate(clips) for k, v in clip.items()})


def _test_clips(
    text: str, versions: Sequence[Sequence[Phrase]], voice: Path, rng: Generator, noise: Corpus
) -> list[Clip]:
    """The voice as it is, through its own vocoder; and that in varied surroundings."""
    seed, clips = rng.integers(2**32), []
    for version in versions:
        speech = hts.speak(text, version, voice, 1.0, audio=True)
        assert speech.audio is not None
        varied = surroundings(speech.audio, np.random.default_rng(seed), noise)
        moras = _per_frame(speech.moras, len(varied))
        audios = {"plain": speech.audio.astype(np.float16), "varied": varied.astype(np.float16)}
        clips.append({**audios, "moras": moras})
    return clips


def _training_clips(
    text: str, versions: Sequence[Sequence[Phrase]], voice: Path, rng: Generator, noise: Corpus
) -> list[Clip]:
    native, speed = rng.random() < _NATIVE_SHARE, dsp.log_uniform(rng, 0.75, 1.35)
    seed, clips = rng.integers(2**32), []
    for version in versions:
        speech = hts.speak(text, version, voice, speed, native)
        if speech.moras.max() + 1 != sum(len(phrase.moras) for phrase in version):
            return []  # Open JTalk counts some rare kana differently
        voice_rng, room_rng = np.random.default_rng(seed).spawn(2)
        if speech.audio is None:
            audio = _vocode(speech, voice_rng)
        else:
            audio = dsp.change_speed(speech.audio, dsp.log_uniform(voice_rng, 0.85, 1.18))
        audio = surroundings(audio, room_rng, noise)
        mels = features.spectrum(audio)
        prosody = features.prosody(*track_pitch(audio, len(mels) // 2), mels)
        clips.append(
            {
                "mels": mels.astype(np.float16),
                "prosody": prosody,
                "phones": _per_frame(_phone_numbers(speech.phones), len(audio)),
                "moras": _per_frame(speech.moras, len(audio)),
            }
        )
    return clips


def _vocode(speech: hts.Speech, rng: Generator) -> Signal:
    """Another person: a different pitch, range, vocal tract and breathiness."""
    formants, centre = dsp.log_uniform(rng, 0.82, 1.2), dsp.log_uniform(rng, 85, 340)
    reach, breath, ripple = dsp.log_uniform(rng, 0.55, 1.4), rng.uniform(1.5, 7), rng.random()
    voiced, logs = speech.pitch > 0, np.log(speech.pitch.clip(1))
    logs = (logs - np.median(logs[voiced])) * reach
    logs += 0.015 * ripple * intonation.wander(len(logs), 4, rng)
    step = world.FRAME_MS // hts.FRAME_MS
    envelope = speech._replace(cepstrum=speech.cepstrum[::step]).envelope(formants)
    # Statistical voices are smoother than people.
    texture = ndimage.gaussian_filter(
        rng.standard_normal((len(envelope), 33), np.float32), (2, 0.8)
    )
    envelope *= np.exp(3 * ripple * texture).repeat(8, axis=1)[:, : envelope.shape[1]]
    aperiodicity = np.exp(np.linspace(-breath, -0.1, envelope.shape[1]))
    pitch = ((centre * np.exp(logs)).clip(60, 700) * voiced)[::step]
    return world.synthesise(world.Voice(pitch, envelope, np.tile(aperiodicity, (len(pitch), 1))))


def _phone_numbers(names: Signal) -> Signal:
    def number(name: str) -> int:
        name = _SOUNDS_LIKE.get(name, name)
        return PHONES.index(name if name in PHONES else name[0])

    # A doubled consonant's first half is that consonant.
    later = np.where(names == "cl", len(names) - 1, np.arange(len(names)))
    held = names[np.minimum.accumulate(later[::-1])[::-1]]
    kinds, which = np.unique(held, return_inverse=True)
    return np.array([number(kind) for kind in kinds])[which]


def _per_frame(values: Signal, samples: int) -> Signal:
    middles = (np.arange(samples // features.FRAME) + 0.5) * features.FRAME / samples
    return values[(middles * len(values)).astype(int)].astype(np.int16)
