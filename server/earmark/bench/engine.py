"""The model alone, without sockets: each way of running it against the CPU, and its speed."""

import time
from collections.abc import Callable, Iterator
from functools import partial
from typing import NamedTuple

import numpy as np

from earmark.audio import SAMPLE_RATE
from earmark.bench.callers import INTERVAL_SECONDS
from earmark.bench.formats import call_audio
from earmark.measures.dnsmos import P835
from earmark.runtime.backend import Backend
from earmark.runtime.model import Model
from earmark.runtime.session import Device
from earmark.runtime.steps import FIXED_BATCHES, LIVE_BLOCKS

SIZES = FIXED_BATCHES[LIVE_BLOCKS, 1]

_DNSMOS_SECONDS = 60


class StepTime(NamedTuple):
    size: int
    milliseconds: float

    @property
    def calls(self) -> int:
        return round(1000 * INTERVAL_SECONDS * self.size / self.milliseconds)


def step_times(model: Model, backend: Backend) -> Iterator[StepTime]:
    """With the copies to and from the device."""
    for size in SIZES:
        audio = call_audio(size * INTERVAL_SECONDS).reshape(size, -1)
        slots = model.slots.take(size)
        step = partial(backend.step, audio, np.full((size, 1), LIVE_BLOCKS, np.int64), slots)
        yield StepTime(size, 1000 * _median_seconds(step))
        model.slots.release(slots)


def dnsmos(device: Device) -> tuple[float, float]:
    """Its largest difference from the CPU's, and seconds of audio per second."""
    audio, network = call_audio(_DNSMOS_SECONDS)[:, 0], P835(device)
    excerpt = audio[: 12 * SAMPLE_RATE]
    difference = np.abs(network(excerpt) - P835()(excerpt)).max()
    return float(difference), _DNSMOS_SECONDS / _median_seconds(partial(network, audio))


def _median_seconds(work: Callable[[], object]) -> float:
    times: list[float] = []
    while sum(times) < 1:
        started = time.perf_counter()
        work()
        times.append(time.perf_counter() - started)
    return float(np.median(times))
