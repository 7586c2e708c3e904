"""Raw audio from a socket, cut anywhere, to samples."""

import io
import re

import numpy as np
import soundfile

from earmark.audio import Samples
from earmark.errors import InvalidAudioError
from earmark_client.wire import Encoding

# Well past any honest overshoot of full scale, and well short of integers stored as floats.
_LOUDEST = 32.0
_CONTAINER = re.compile(
    rb"RIFF.{4}WAVE|OggS\0|fLaC[\0\x80]|ID3[\2-\4]\0|\x1a\x45\xdf\xa3|.{4}ftyp", re.DOTALL
)
SILENT_SAMPLES = {"pcm_s16le": bytes(2), "pcm_f32le": bytes(4), "mulaw": b"\xff", "alaw": b"\xd5"}


def _companding_table(subtype: str) -> Samples:
    codes = io.BytesIO(bytes(range(256)))
    return soundfile.read(
        codes, dtype="float32", format="RAW", subtype=subtype, samplerate=8000, channels=1
    )[0]


_TABLES = {"mulaw": _companding_table("ULAW"), "alaw": _companding_table("ALAW")}


def check_samples(samples: Samples) -> Samples:
    peak = np.abs(samples).max(initial=0)
    if not np.isfinite(peak):
        raise InvalidAudioError("the audio holds NaN or infinite samples")
    if peak > _LOUDEST:
        raise InvalidAudioError(f"float samples must be scaled to -1..1, and one is {peak:.6g}")
    return samples


class PcmBuffer:
    def __init__(self, encoding: Encoding, channels: int) -> None:
        self._encoding, self._channels = encoding, channels
        self.frame_bytes = len(SILENT_SAMPLES[encoding]) * channels
        self.data = bytearray()
        self._at_start = True

    def take(self) -> Samples:
        """Remove the whole frames, and return them as frames by channels."""
        whole = len(self.data) // self.frame_bytes * self.frame_bytes
        data = self.data[:whole]
        del self.data[:whole]
        if self._at_start and _CONTAINER.match(data):
            raise InvalidAudioError(
                "the stream begins with a file header: "
                "send bare samples, or upload the file to /v1/score"
            )
        self._at_start = self._at_start and not data
        if self._encoding == "pcm_s16le":
            samples = np.frombuffer(data, "<i2") * np.float32(1 / 32768)
        elif self._encoding == "pcm_f32le":
            samples = check_samples(np.frombuffer(data, "<f4"))
        else:
            samples = _TABLES[self._encoding][np.frombuffer(data, np.uint8)]
        return samples.reshape(-1, self._channels)
