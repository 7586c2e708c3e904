"""One thread owns the model and serves every stream. Live calls go first."""

import asyncio
import logging
import threading
import time
from collections import deque
from collections.abc import Callable
from dataclasses import dataclass
from typing import Self

import numpy as np

from earmark.audio import SAMPLE_RATE, Samples
from earmark.errors import InferenceError
from earmark.runtime.model import Floats, Model

# Audio per batch. Larger batches outgrow a CPU's cache, and make live calls wait.
_BATCH_SECONDS = {"cpu": 4, "cuda": 256}
# Under constant live load, bulk work still gets one batch this often.
_BULK_PATIENCE_SECONDS = 0.1

_log = logging.getLogger(__name__)

Reading = list[float]


@dataclass(frozen=True, eq=False)
class _Job:
    audio: Samples
    report_at: list[int]
    state: Floats
    future: asyncio.Future[list[Reading]]

    @property
    def shape(self) -> tuple[int, int]:
        return len(self.audio), len(self.report_at)


class Batcher:
    """The queues need no limit of their own: each channel has at most one step in them."""

    def __init__(self, model: Model, on_batch: Callable[[int, float], None] | None = None) -> None:
        """`on_batch` is told each batch's size and seconds, on the batcher's thread."""
        self.model = model
        self._on_batch = on_batch
        self._live: deque[_Job] = deque()
        self._bulk: deque[_Job] = deque()
        self._changed = threading.Condition()
        self._last_bulk = 0.0
        self._open = True
        self._thread = threading.Thread(target=self._serve, name="batcher", daemon=True)

    def __enter__(self) -> Self:
        self._loop = asyncio.get_running_loop()
        self._thread.start()
        return self

    def __exit__(self, *_: object) -> None:
        with self._changed:
            self._open = False
            self._changed.notify()
        self._thread.join()

    async def run(
        self, audio: Samples, report_at: list[int], states: list[Floats], live: bool
    ) -> list[list[Reading]]:
        """Advance each channel's state in place, and return its readings."""
        jobs = [
            _Job(row, report_at, state, self._loop.create_future())
            for row, state in zip(audio, states, strict=True)
        ]
        with self._changed:
            (self._live if live else self._bulk).extend(jobs)
            self._changed.notify()
        try:
            return [await job.future for job in jobs]
        finally:
            for job in jobs:
                job.future.cancel()

    def _serve(self) -> None:
        while batch := self._next_batch():
            results: list[list[Reading]] | None = None
            try:
                results = self._infer(batch)
            except Exception:
                _log.exception("A batch of %d steps failed", len(batch))
            self._loop.call_soon_threadsafe(_deliver, batch, results)

    def _next_batch(self) -> list[_Job]:
        """Whatever is waiting, at once: batches form by themselves when the model falls behind."""
        with self._changed:
            self._changed.wait_for(lambda: self._live or self._bulk or not self._open)
            if not self._open:
                return []
            queue, now = self._live, time.monotonic()
            if self._bulk and (not queue or now - self._last_bulk > _BULK_PATIENCE_SECONDS):
                queue, self._last_bulk = self._bulk, now
            shape = queue[0].shape
            room = max(1, _BATCH_SECONDS[self.model.device] * SAMPLE_RATE // shape[0])
            batch: list[_Job] = []
            others: list[_Job] = []
            while queue and len(batch) < room:
                job = queue.popleft()
                (batch if job.shape == shape else others).append(job)
            queue.extendleft(reversed(others))
            return batch

    def _infer(self, batch: list[_Job]) -> list[list[Reading]]:
        started = time.perf_counter()
        readings, states = self.model.run(
            np.array([job.audio for job in batch]),
            np.array([job.report_at for job in batch], np.int64),
            np.array([job.state for job in batch]),
        )
        for job, state in zip(batch, states, strict=True):
            job.state[:] = state
        if self._on_batch:
            self._on_batch(len(batch), time.perf_counter() - started)
        return readings.astype(np.float64).round(3).tolist()


def _deliver(batch: list[_Job], results: list[list[Reading]] | None) -> None:
    for row, job in enumerate(batch):
        if job.future.done():
            continue
        if results is None:
            job.future.set_exception(InferenceError("the model failed on this audio's batch"))
        else:
            job.future.set_result(results[row])
