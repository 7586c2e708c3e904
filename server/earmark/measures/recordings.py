"""Inside a worker: a file and its reference, decoded and aligned once for all their metrics."""

from collections.abc import Callable
from contextlib import nullcontext, suppress
from dataclasses import dataclass
from functools import cache, lru_cache
from pathlib import Path
from typing import Any

import numpy as np

from earmark.audio import Samples, resample
from earmark.audio.files import read_whole
from earmark.errors import DeviceError, InvalidAudioError, TooLargeError, UnmeasurableError
from earmark.measures.align import find_delay, overlap
from earmark.measures.catalogue import FAMILY_OF
from earmark.runtime.model import DeviceChoice
from earmark_client.wire import Alignment

MAX_SECONDS = 600

_LEAST_SECONDS = 0.1


@dataclass(frozen=True)
class Files:
    audio: Path
    reference: Path | None = None


@dataclass(frozen=True)
class _Pair:
    audio: Samples
    reference: Samples
    alignment: Alignment


@lru_cache(maxsize=2)
def _read(path: Path) -> tuple[Samples, int]:
    try:
        return read_whole(path, MAX_SECONDS)
    except OSError as error:
        raise InvalidAudioError(f"{path}: {error.strerror}") from error
    except TooLargeError as error:
        raise UnmeasurableError(
            f"measured metrics take up to {MAX_SECONDS // 60} minutes of audio"
        ) from error


@lru_cache(maxsize=1)
def _pair(files: Files) -> _Pair:
    if files.reference is None:
        raise UnmeasurableError("needs a reference")
    audio, audio_rate = _read(files.audio)
    try:
        reference, reference_rate = _read(files.reference)
    except InvalidAudioError as error:
        raise InvalidAudioError(f"reference: {error}") from error
    if reference.shape[1] not in (1, audio.shape[1]):
        raise UnmeasurableError(
            f"the reference has {reference.shape[1]} channels and the file {audio.shape[1]}"
        )
    # The higher rate, so that a band which was lost counts as lost.
    rate = max(audio_rate, reference_rate)
    audio, reference = resample(audio, audio_rate, rate), resample(reference, reference_rate, rate)
    reference = np.broadcast_to(reference, (len(reference), audio.shape[1]))
    delay = find_delay(audio, reference, rate)
    audio, reference = overlap(audio, reference, delay)
    return _Pair(
        audio,
        reference,
        Alignment(
            delay=round(delay / rate, 6),
            compared_seconds=round(len(audio) / rate, 6),
            sample_rate=rate,
        ),
    )


@cache
def _load(name: str, weights: Path, device: DeviceChoice) -> Callable[..., Any]:
    family = FAMILY_OF[name]
    if family.load_on_cuda and device != "cpu":
        with suppress(DeviceError) if device == "auto" else nullcontext():
            return family.load_on_cuda()
    return family.load(weights)


def align(files: Files) -> Alignment:
    return _pair(files).alignment


def compute(
    name: str, files: Files, channel: int, weights: Path, device: DeviceChoice
) -> dict[str, float]:
    """The metrics of `name`'s family."""
    family = FAMILY_OF[name]
    if family.reference:
        pair = _pair(files)
        signals, rate = (
            {"audio": pair.audio, "reference": pair.reference},
            pair.alignment.sample_rate,
        )
    else:
        audio, rate = _read(files.audio)
        signals = {"audio": audio}
    seconds = len(signals["audio"]) / rate
    if seconds < _LEAST_SECONDS:
        raise UnmeasurableError(f"needs {_LEAST_SECONDS} s of audio")
    if seconds > (family.most_seconds or MAX_SECONDS):
        raise UnmeasurableError(f"takes up to {family.most_seconds} s of audio")
    inputs = []
    for role, signal in signals.items():
        signal = signal if family.across_channels else signal[:, channel]
        if not np.ptp(signal):
            raise UnmeasurableError(f"the {role} is silent")
        inputs.append(resample(signal, rate, family.rate or rate))
    values = np.atleast_1d(_load(name, weights, device)(*inputs)).astype(float)
    if not np.isfinite(values).all():
        raise UnmeasurableError("it is undefined for this audio")
    return dict(zip(family.names, values.round(4).tolist(), strict=True))
