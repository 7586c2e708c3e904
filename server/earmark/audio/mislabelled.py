"""Tells when a socket's bytes are not what its client says they are."""

import re
from collections.abc import Callable, Mapping

import numpy as np

from earmark.audio import Samples
from earmark.errors import InvalidAudioError

Decode = Callable[[bytes], Samples]

_CONTAINER = re.compile(
    rb"(RIFF|RF64).{4}WAVE|FORM.{4}AIF|OggS\0|fLaC[\0\x80]|ID3[\2-\4]\0|\x1a\x45\xdf\xa3|.{4}ftyp"
    rb"|#!AMR|\.snd\0\0|caff\0\1",
    re.DOTALL,
)
_MPEG_FRAME = re.compile(rb"\xff[\xe0-\xfe]")
_ADVICE = "send bare samples, or upload the file to /v1/score"
_MOST_BYTES = 1 << 15
# Fewer kinds of byte than this is silence or a plain tone, which every encoding explains.
_TELLING_BYTE_VALUES = 24
# Mean steps between samples, of full scale. Speech stays under the first when read rightly.
_SMOOTH, _ROUGH = 0.07, 0.15


def check_not_a_file(data: bytes) -> None:
    if _CONTAINER.match(data):
        raise InvalidAudioError(f"the stream begins with a file header: {_ADVICE}")
    # Those two bytes could also be a sample, but not again and again amid random ones.
    recurs = _MPEG_FRAME.match(data) and data.count(data[:2], 0, _MOST_BYTES) > 6
    if recurs and all(_is_random(data[n:_MOST_BYTES:2]) for n in (0, 1)):
        raise InvalidAudioError(f"the stream is MP3 or AAC: {_ADVICE}")


def check_encoding(
    data: bytes, declared: str, decoders: Mapping[str, Decode], channels: int
) -> bool:
    """Refuses what is loud noise as declared, and smooth otherwise. False if it cannot say yet."""
    data = data[: min(len(data), _MOST_BYTES) // (4 * channels) * 4 * channels]
    if np.count_nonzero(np.bincount(np.frombuffer(data, np.uint8))) < _TELLING_BYTE_VALUES:
        return False

    readings = {name: decode(data).reshape(-1, channels) for name, decode in decoders.items()}
    if _roughness(readings[declared]) > _ROUGH:
        # Loud companded bytes make smooth floats too, but impossibly small ones.
        audible = {
            n: _roughness(x) for n, x in readings.items() if np.mean(np.abs(x[x != 0]) > 1e-6) > 0.5
        }
        if audible[best := min(audible, key=audible.__getitem__)] < _SMOOTH:
            raise InvalidAudioError(f"the samples are declared as {declared}, but look like {best}")
    return True


def _is_random(data: bytes) -> bool:
    return len(set(data)) > 240 and _roughness(np.frombuffer(data, np.int8).astype("f")) > 50


def _roughness(samples: Samples) -> float:
    with np.errstate(all="ignore"):
        return float(np.nan_to_num(np.abs(np.diff(samples, axis=0)).mean(), nan=np.inf))
