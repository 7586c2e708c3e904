import asyncio
import threading

import numpy as np
import pytest

from earmark.engine.batcher import Batcher
from earmark.errors import InferenceError


class GatedModel:
    """Records each batch by its rows' first samples, and waits to be let through."""

    device = "cpu"

    def __init__(self):
        self.batches, self.entered, self.gate = [], threading.Event(), threading.Event()

    def run(self, audio, report_at, state):
        self.batches.append(audio[:, 0].tolist())
        self.entered.set()
        assert self.gate.wait(10)
        if (audio < 0).any():
            raise RuntimeError("out of memory")
        return audio[:, None, :1], state + 1


def submit(batcher, label, live, samples=8000):
    audio = np.full((1, samples), label, np.float32)
    return asyncio.ensure_future(batcher.run(audio, [1], [np.zeros(1, np.float32)], live))


async def queue_behind_a_running_batch(model, batcher, jobs):
    first = submit(batcher, 0, live=False)
    await asyncio.to_thread(model.entered.wait, 10)
    tasks = [submit(batcher, *job) for job in jobs]
    await asyncio.sleep(0)
    return first, tasks


def run_jobs(jobs, cancel=()):
    model = GatedModel()

    async def scenario():
        with Batcher(model) as batcher:
            first, tasks = await queue_behind_a_running_batch(model, batcher, jobs)
            for index in cancel:
                tasks[index].cancel()
            model.gate.set()
            await first
            return await asyncio.gather(*tasks, return_exceptions=True)

    return asyncio.run(scenario()), model.batches[1:]


def test_waiting_steps_of_one_shape_share_a_batch():
    results, batches = run_jobs([(1, True), (2, True, 4000), (3, True)])
    assert batches == [[1, 3], [2]]
    assert results == [[[[1]]], [[[2]]], [[[3]]]]


def test_live_calls_overtake_queued_uploads():
    _, batches = run_jobs([*[(n, False, 64_000) for n in range(1, 6)], (9, True)])
    # At most the one batch that keeps uploads from starving goes first.
    assert batches.index([9]) <= 1


def test_a_failure_stays_in_its_batch():
    results, _ = run_jobs([(-1, True), (2, True, 4000)])
    assert isinstance(results[0], InferenceError)
    assert results[1] == [[[2]]]


def test_a_cancelled_step_does_not_disturb_its_batch():
    results, _ = run_jobs([(1, True), (2, True)], cancel=[0])
    assert results[1] == [[[2]]]


def test_batched_equals_solo(model, speech):
    audio = speech[: 8 * 16_000].reshape(4, -1) * np.float32([[1], [0.1], [0], [3]])
    report_at, state = np.array([[10, 40]] * 4), np.stack([model.new_state()] * 4)
    batched = model.run(audio, report_at, state)[0]
    for row in range(4):
        solo = model.run(audio[row, None], report_at[:1], state[:1])[0]
        assert batched[row] == pytest.approx(solo[0], abs=0.01)
