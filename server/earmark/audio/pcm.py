"""Raw audio from a socket, cut anywhere, to samples."""

import io

import numpy as np
import soundfile

from earmark.audio import Samples
from earmark.audio.mislabelled import Decode, check_encoding, check_not_a_file
from earmark.errors import InvalidAudioError
from earmark_client.wire import Encoding

# Well past any honest overshoot of full scale, and well short of integers stored as floats.
_LOUDEST = 32.0
SILENT_SAMPLES = {"pcm_s16le": bytes(2), "pcm_f32le": bytes(4), "mulaw": b"\xff", "alaw": b"\xd5"}


def _companded(subtype: str) -> Decode:
    codes = io.BytesIO(bytes(range(256)))
    table = soundfile.read(
        codes, dtype="float32", format="RAW", subtype=subtype, samplerate=8000, channels=1
    )[0]
    return lambda data: table.take(np.frombuffer(data, np.uint8))


def _integers(order: str) -> Decode:
    return lambda data: np.frombuffer(data, f"{order}i2") * np.float32(1 / 32768)


_DECODERS: dict[str, Decode] = {
    "pcm_s16le": _integers("<"),
    "pcm_f32le": lambda data: np.frombuffer(data, "<f4"),
    "mulaw": _companded("ULAW"),
    "alaw": _companded("ALAW"),
    "big-endian PCM, which must be swapped": _integers(">"),
}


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
        # Anything else sent as floats soon holds a NaN or a huge sample.
        self._at_start, self._encoding_is_sure = True, encoding == "pcm_f32le"

    def take(self) -> Samples:
        """Remove the whole frames, and return them as frames by channels."""
        whole = len(self.data) // self.frame_bytes * self.frame_bytes
        data, self.data = bytes(self.data)[:whole], self.data[whole:]
        if self._at_start and data:
            check_not_a_file(data)
            self._at_start = False
        samples = _DECODERS[self._encoding](data)
        if self._encoding == "pcm_f32le":
            check_samples(samples)
        if not self._encoding_is_sure:
            self._encoding_is_sure = check_encoding(data, self._encoding, _DECODERS, self._channels)
        return samples.reshape(-1, self._channels)
