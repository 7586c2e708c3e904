"""The sample call as each kind of client sends it."""

import base64
import io
import json
from dataclasses import dataclass

import numpy as np
import soundfile

from earmark.audio import SAMPLE_RATE, Samples, resample
from earmark.samples import demo_call


def call_audio(seconds: float, rate: int = SAMPLE_RATE, channels: int = 1) -> Samples:
    """Frames by channels."""
    audio = np.resize(resample(demo_call(), SAMPLE_RATE, rate).clip(-1, 1), round(seconds * rate))
    return np.stack([np.roll(audio, n * rate) for n in range(channels)], axis=1)


def encoded(audio: Samples, rate: int, format: str, subtype: str | None = None) -> bytes:
    file = io.BytesIO()
    with soundfile.SoundFile(file, "w", rate, audio.shape[1], subtype, format=format) as writer:
        for start in range(0, len(audio), rate):  # large writes crash some of its encoders
            writer.write(audio[start : start + rate])
    return file.getvalue()


@dataclass(frozen=True)
class Format:
    route: str = "stream?"
    rate: int = SAMPLE_RATE
    subtype: str = "PCM_16"
    channels: int = 1
    opening: object = None
    """A vendor's first message. Vendors are sent no scores."""
    enveloped: bool = False

    def frames(self, seconds: int, frame_ms: int) -> list[bytes | str]:
        data = encoded(
            call_audio(seconds, self.rate, self.channels), self.rate, "RAW", self.subtype
        )
        size = len(data) * frame_ms // (1000 * seconds)
        pieces = (data[start : start + size] for start in range(0, len(data), size))
        return [_envelope(n, frame_ms, x) if self.enveloped else x for n, x in enumerate(pieces)]


def _envelope(number: int, frame_ms: int, audio: bytes) -> str:
    media = {"track": "inbound", "chunk": str(number + 1), "timestamp": str(number * frame_ms)}
    media["payload"] = base64.b64encode(audio).decode()
    fields = {"sequenceNumber": str(number + 2), "media": media, "streamSid": "MZ" + "0" * 32}
    return json.dumps({"event": "media", **fields})


WIDEBAND = Format()
_TELNYX_START = {"event": "start", "start": {"media_format": {"encoding": "PCMU"}}}
FORMATS = {
    "16 kHz": WIDEBAND,
    "8 kHz mu-law": Format("stream?sample_rate=8000&encoding=mulaw&", 8000, "ULAW"),
    "48 kHz stereo": Format("stream?sample_rate=48000&channels=2&", 48_000, channels=2),
    "Twilio": Format("twilio?", 8000, "ULAW", opening={"event": "start"}, enveloped=True),
    "Telnyx": Format("telnyx?", 8000, "ULAW", opening=_TELNYX_START, enveloped=True),
    "Vonage": Format("vonage?", opening={"content-type": "audio/l16;rate=16000"}),
    "jambonz": Format("jambonz?", 8000, opening={"sampleRate": 8000}),
    "FreeSWITCH": Format("freeswitch?", 8000, opening={"sample_rate": 8000}),
    "Asterisk": Format(
        "asterisk?", 8000, "ULAW", opening={"event": "MEDIA_START", "format": "ulaw"}
    ),
}
