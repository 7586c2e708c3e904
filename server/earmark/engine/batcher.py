"""Gathers the steps of all streams into batches. Live calls go first.

Batches run on the event loop itself. A replica has one core, so a thread would only add
hand-overs, and the frames that arrive during a batch are read together after it.
"""

import asyncio
import logging
import time
from collections import deque
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from earmark.audio import SAMPLE_RATE, Samples
from earmark.errors import InferenceError
from earmark.runtime.model import Model
from earmark.runtime.slots import Slot

# Audio per batch. Larger batches outgrow a CPU's cache, and make live calls wait.
_BATCH_SECONDS = {"cpu": 12, "cuda": 128}
# Under constant live load, bulk work still gets one batch this often.
_BULK_PATIENCE_SECONDS = 0.1

_log = logging.getLogger(__name__)

Reading = list[float]


class _Job(NamedTuple):
    audio: Samples
    report_at: list[int]
    slot: Slot
    shape: tuple[int, int]
    future: asyncio.Future[list[Reading]]


class Batcher:
    """The queues need no limit of their own: each channel has at most one step in them."""

    def __init__(self, model: Model, on_batch: Callable[[int, float], None] | None = None) -> None:
        """`on_batch` is told each batch's size and seconds."""
        self.model = model
        self._on_batch = on_batch
        self._live: deque[_Job] = deque()
        self._bulk: deque[_Job] = deque()
        self._last_bulk = 0.0

    async def run(
        self, audio: Samples, report_at: list[int], slots: list[Slot], live: bool
    ) -> list[list[Reading]]:
        """Advance each channel, and return its readings."""
        loop, shape = asyncio.get_running_loop(), (audio.shape[1], len(report_at))
        if not (self._live or self._bulk):
            self._schedule()
        jobs = [
            _Job(audio[row], report_at, slot, shape, loop.create_future())
            for row, slot in enumerate(slots)
        ]
        (self._live if live else self._bulk).extend(jobs)
        try:
            return [await job.future for job in jobs]
        finally:
            for job in jobs:
                job.future.cancel()

    def _schedule(self) -> None:
        # A turn later, so that the calls whose frames came during the last batch join this one.
        loop = asyncio.get_running_loop()
        loop.call_soon(loop.call_soon, self._run_batch)

    def _run_batch(self) -> None:
        if batch := self._next_batch():
            try:
                for job, readings in zip(batch, self._infer(batch), strict=True):
                    job.future.set_result(readings)
            except Exception:
                _log.exception("A batch of %d steps failed", len(batch))
                for job in batch:
                    job.future.set_exception(
                        InferenceError("the model failed on this audio's batch")
                    )
        if self._live or self._bulk:
            self._schedule()

    def _next_batch(self) -> list[_Job]:
        """Whatever is waiting, at once: batches form by themselves when the model falls behind."""
        queue, now = self._live, time.monotonic()
        if self._bulk and (not queue or now - self._last_bulk > _BULK_PATIENCE_SECONDS):
            queue, self._last_bulk = self._bulk, now
        shape = queue[0].shape
        room = max(1, _BATCH_SECONDS[self.model.device] * SAMPLE_RATE // shape[0])
        batch: list[_Job] = []
        others: list[_Job] = []
        while queue and len(batch) < room:
            # A cancelled step's slot may already be another stream's.
            if not (job := queue.popleft()).future.done():
                (batch if job.shape == shape else others).append(job)
        queue.extendleft(reversed(others))
        return batch

    def _infer(self, batch: list[_Job]) -> list[list[Reading]]:
        started = time.perf_counter()
        readings = self.model.step(
            np.array([job.audio for job in batch]),
            np.array([job.report_at for job in batch], np.int64),
            [job.slot for job in batch],
        )
        if self._on_batch:
            self._on_batch(len(batch), time.perf_counter() - started)
        return readings.astype(np.float64).round(3).tolist()
