"""The sample speech, and the damaged call that the demo makes of it."""

from pathlib import Path

import numpy as np
import soundfile

from earmark.audio import SAMPLE_RATE, Samples

SPEECH_PATH = Path(__file__).with_name("speech.flac")

_PACKET = SAMPLE_RATE // 50


def speech() -> Samples:
    return soundfile.read(SPEECH_PATH, dtype="float32")[0]


def lose_packets(audio: Samples, share: float = 0.2) -> Samples:
    kept = np.random.default_rng(1).random(len(audio) // _PACKET + 1) >= share
    return audio * kept.repeat(_PACKET)[: len(audio)]


def add_noise(audio: Samples, snr_db: float = 8) -> Samples:
    noise = np.random.default_rng(2).standard_normal(len(audio), np.float32)
    return audio + noise * np.float32(audio.std() * 10 ** (-snr_db / 20))


# Start in seconds, caption and damage.
_SCRIPT = (
    (0, "a clean line", None),
    (4, "one packet in five is lost", lose_packets),
    (8, "the line recovers", None),
    (13, "loud noise", add_noise),
    (17, "the line recovers", None),
)


def demo_call() -> Samples:
    parts = np.split(speech(), [start * SAMPLE_RATE for start, _, _ in _SCRIPT[1:]])
    return np.concatenate(
        [
            damage(part) if damage else part
            for part, (_, _, damage) in zip(parts, _SCRIPT, strict=True)
        ]
    )


def demo_caption(seconds: float) -> str:
    return [caption for start, caption, _ in _SCRIPT if start <= seconds][-1]
