"""Speaks with an Open JTalk voice through `hts_engine`, which also tells each phone's time."""

import re
import subprocess
import tempfile
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
import soundfile

from earmark.accent.dictionary import group_words, open_jtalk
from earmark.accent.moras import Phrase
from earmark.audio import SAMPLE_RATE, resample
from earmark_export.data.dsp import Signal

FRAME_MS = 5

_VOICE_RATE, _VOICE_HOP, _ALL_PASS = 48_000, 240, 0.55
_BINS = 257


class Speech(NamedTuple):
    """The first four have a row per frame."""

    cepstrum: Signal
    pitch: Signal
    phones: Signal
    """Open JTalk's names."""
    moras: Signal
    """Numbers, and -1 in a pause."""
    audio: Signal | None

    def envelope(self, formant_scale: float) -> Signal:
        """The mel-cepstrum as WORLD's power spectrum."""
        angle = np.linspace(0, np.pi * SAMPLE_RATE / _VOICE_RATE / formant_scale, _BINS)
        warped = angle + 2 * np.arctan2(_ALL_PASS * np.sin(angle), 1 - _ALL_PASS * np.cos(angle))
        basis = np.cos(np.outer(np.arange(self.cepstrum.shape[1]), warped)).astype(np.float32)
        return np.exp(2 * self.cepstrum @ basis) / 32768**2


def speak(text: str, accents: Sequence[Phrase], voice: Path, speed: float, audio: bool) -> Speech:
    """Without `audio` only the parameters are made, which is ten times as fast."""
    words = open_jtalk().run_frontend(text)
    for (_, word), wanted in zip(list(group_words(words)), accents, strict=True):
        word["acc"] = wanted.accent
    hop = _VOICE_HOP if audio else 1
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        (folder / "labels").write_text("\n".join(open_jtalk().make_label(words)) + "\n")
        command = f"-p {hop} -r {speed} -od times -om cepstrum -of pitch -ow audio labels".split()
        subprocess.run(["hts_engine", "-m", voice.resolve(), *command], cwd=folder, check=True)
        pitch = np.exp(np.fromfile(folder / "pitch", np.float32))
        cepstrum = np.fromfile(folder / "cepstrum", np.float32).reshape(len(pitch), -1)
        timed = re.findall(r"^\d+ (\d+) \S+?-(\w+)\+", (folder / "times").read_text(), re.MULTILINE)
        wave = soundfile.read(folder / "audio", dtype="float32")[0]
    ends, phones = map(np.array, zip(*timed, strict=True))
    lengths = np.diff(np.round(ends.astype(float) * _VOICE_RATE / 1e7 / hop), prepend=0).astype(int)
    closes_mora = np.isin(np.char.lower(phones), list("aiueo")) | np.isin(phones, ["N", "cl"])
    moras = np.where(np.isin(phones, ["sil", "pau"]), -1, closes_mora.cumsum() - closes_mora)
    heard = resample(wave, _VOICE_RATE, SAMPLE_RATE) if audio else None
    return Speech(cepstrum, pitch, phones.repeat(lengths), moras.repeat(lengths), heard)
