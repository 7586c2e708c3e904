"""Real codecs, and the 8 kHz telephone band."""

import io
import subprocess

import numpy as np
import soundfile
from numpy.random import Generator
from scipy import signal

from earmark.audio import SAMPLE_RATE
from earmark_export.data import dsp
from earmark_export.data.corpus import Corpus
from earmark_export.data.damage import opus
from earmark_export.data.damage.outcome import Outcome
from earmark_export.data.dsp import Signal

# Sample rate, container and encoder options for ffmpeg.
_FFMPEG = {
    "g722": (16_000, "g722", "-c:a g722"),
    "speex_low": (16_000, "ogg", "-c:a libspeex -cbr_quality 2"),
    "speex": (16_000, "ogg", "-c:a libspeex -cbr_quality 6"),
    "speex_narrow": (8000, "ogg", "-c:a libspeex -cbr_quality 4"),
    "g723_1": (8000, "g723_1", "-c:a g723_1 -b:a 6300"),
    "g726_16k": (8000, "wav", "-c:a g726 -b:a 16k"),
    "codec2": (8000, "codec2", "-c:a libcodec2 -mode 3200"),
    "codec2_low": (8000, "codec2", "-c:a libcodec2 -mode 1300"),
    "aac": (16_000, "nut", "-c:a aac -aac_coder fast -b:a 20k"),
}
# Sample rate, format and subtype for libsndfile.
_SOUNDFILE = {
    "mulaw": (8000, "WAV", "ULAW"),
    "alaw": (8000, "WAV", "ALAW"),
    "pcm": (8000, "WAV", "PCM_16"),
    "gsm": (8000, "WAV", "GSM610"),
    "g726_32k": (8000, "AU", "G721_32"),
    "mp3": (16_000, "MP3", "MPEG_LAYER_III"),
    "vorbis": (16_000, "OGG", "VORBIS"),
}


def codec(audio: Signal, rng: Generator, corpus: Corpus) -> Outcome:
    if rng.random() < 0.4:
        bitrate = int(dsp.log_uniform(rng, 6000, 40_000))
        # At its lowest rates Opus codes the telephone band alone.
        tracks = {"codec": 1.0, "lost_band": 0.5 * (bitrate < 9000)}
        return Outcome(
            opus.transmit(audio, bitrate), {"codec": "opus", "bitrate": bitrate}, dict(tracks)
        )
    name = str(rng.choice([*_FFMPEG, "g722", "gsm", "gsm", "g726_32k", "mp3", "mp3", "vorbis"]))
    rate = (_FFMPEG | _SOUNDFILE)[name][0]
    tracks = {"codec": 1.0, "lost_band": 1 - rate / SAMPLE_RATE}
    return Outcome(_round_trip(audio, name, rng), {"codec": name}, dict(tracks))


def telephone(audio: Signal, rng: Generator, corpus: Corpus) -> Outcome:
    filtered = rng.random() < 0.35
    if filtered:
        band = signal.butter(3, (rng.uniform(100, 300), 3500), "band", fs=SAMPLE_RATE, output="sos")
        audio = signal.sosfiltfilt(band, audio)
    name = str(rng.choice(["mulaw", "alaw", "pcm"], p=[0.45, 0.2, 0.35]))
    return Outcome(
        _round_trip(audio, name, rng), {"codec": name, "filtered": filtered}, {"lost_band": 0.5}
    )


def _round_trip(audio: Signal, name: str, rng: Generator) -> Signal:
    rate, container, encoder = (_FFMPEG | _SOUNDFILE)[name]
    gain = min(dsp.from_db(rng.uniform(-8, 6)), 0.9 / (np.abs(audio).max() + dsp.TINY))
    sent = dsp.change_speed((audio * gain).astype(np.float32), SAMPLE_RATE / rate)
    if name in _FFMPEG:
        raw = f"-f f32le -ac 1 -ar {rate}"
        coded = _ffmpeg(f"{raw} -i - {encoder} -f {container} -", sent.tobytes())
        received = np.frombuffer(_ffmpeg(f"-f {container} -i - {raw} -", coded), np.float32)
    else:
        file = io.BytesIO()
        level = rng.uniform(0.3, 0.98) if container in ("MP3", "OGG") else None
        soundfile.write(file, sent, rate, encoder, format=container, compression_level=level)
        file.seek(0)
        received = soundfile.read(file, dtype="float32")[0]
    return dsp.align(dsp.change_speed(received, rate / SAMPLE_RATE), audio) / gain


def _ffmpeg(arguments: str, data: bytes) -> bytes:
    command = ["ffmpeg", "-v", "error", *arguments.split()]
    return subprocess.run(command, input=data, capture_output=True, check=True).stdout
