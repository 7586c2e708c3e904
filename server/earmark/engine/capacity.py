"""How many live channels this machine can carry, from how fast it runs the model."""

import time
from contextlib import suppress
from pathlib import Path

import numpy as np

from earmark.runtime.backend import Setup
from earmark.runtime.model import Model
from earmark.runtime.steps import LIVE_BLOCKS

MOST_CHANNELS = 1000

# Channels in 20 ms frames that keep their latency, on a core that takes 1 ms for a batched step.
# Sockets and messages are included, since they run on the same core.
_CHANNELS_AT_1_MS = 245
_BATCH, _TRIES = 8, 12
_CPU_QUOTA = Path("/sys/fs/cgroup/cpu.max")


def fitting_channels(model: Model) -> int:
    backend = model.backend if model.device == "cpu" else model.open_backend(Setup("cpu"))
    shape = _BATCH, LIVE_BLOCKS * model.manifest.block
    audio = np.random.default_rng(0).normal(0, 0.05, shape).astype(np.float32)
    slots, times = model.slots.take(_BATCH), []
    for _ in range(_TRIES):
        started = time.perf_counter()
        backend.step(audio, np.full((_BATCH, 1), LIVE_BLOCKS, np.int64), slots)
        times.append(1000 * (time.perf_counter() - started) / _BATCH)
    model.slots.release(slots)
    channels = _CHANNELS_AT_1_MS / min(times) * _share_of_a_core()
    return int(np.clip(round(channels, -1), 10, MOST_CHANNELS))


def _share_of_a_core() -> float:
    """Under 1 in a container with a smaller CPU limit."""
    with suppress(OSError, ValueError):
        quota, period = map(int, _CPU_QUOTA.read_text().split())
        return min(1, quota / period)
    return 1
