import asyncio
from types import SimpleNamespace

import numpy as np
import pytest

from earmark.engine import capacity
from earmark.engine.batcher import Batcher
from earmark.errors import InferenceError
from earmark.runtime.slots import Slot


class RecordingModel:
    """Records each batch by its rows' first samples."""

    device = "cpu"

    def __init__(self):
        self.batches = []

    def step(self, audio, report_at, slots):
        self.batches.append(audio[:, 0].tolist())
        if (audio < 0).any():
            raise RuntimeError("out of memory")
        return audio[:, None, :1]


def submit(batcher, label, live, samples=8000):
    audio = np.full((1, samples), label, np.float32)
    return asyncio.ensure_future(batcher.run(audio, [1], [Slot(2)], live))


def run_jobs(jobs, cancel=()):
    model = RecordingModel()

    async def scenario():
        batcher = Batcher(model)
        tasks = [submit(batcher, *job) for job in jobs]
        await asyncio.sleep(0)
        for index in cancel:
            tasks[index].cancel()
        return await asyncio.gather(*tasks, return_exceptions=True)

    return asyncio.run(scenario()), model.batches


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


def test_a_cancelled_step_is_not_run_since_its_slot_may_be_reused():
    results, batches = run_jobs([(1, True), (2, True)], cancel=[0])
    assert (results[1], batches) == ([[[2]]], [[2]])


def test_batched_equals_solo(model, speech):
    audio = speech[: 8 * 16_000].reshape(4, -1) * np.float32([[1], [0.1], [0], [3]])
    report_at, slots = np.array([[10, 40]] * 4), model.slots.take(8)
    batched = model.step(audio, report_at, slots[4:])
    for row in range(4):
        solo = model.step(audio[row, None], report_at[:1], [slots[row]])
        assert batched[row] == pytest.approx(solo[0], abs=0.01)
    model.slots.release(slots)


@pytest.mark.parametrize(("quota", "channels"), [("max 100000", 230), ("30000 100000", 70)])
def test_the_default_limit_follows_speed_and_quota(model, monkeypatch, tmp_path, quota, channels):
    (tmp_path / "cpu.max").write_text(quota)
    clock = iter(np.arange(1000) * 0.008)  # 1 ms a step, in batches of 8
    monkeypatch.setattr(capacity, "_CPU_QUOTA", tmp_path / "cpu.max")
    monkeypatch.setattr(capacity, "_CHANNELS_AT_1_MS", 230)
    monkeypatch.setattr(capacity, "time", SimpleNamespace(perf_counter=clock.__next__))
    assert capacity.fitting_channels(model) == channels
