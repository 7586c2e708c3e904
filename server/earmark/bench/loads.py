"""The loads: many calls in real time, one very long call, and an upload."""

import asyncio
import gc
import io
import time
from contextlib import AsyncExitStack
from dataclasses import dataclass

import numpy as np
import soundfile

from earmark.audio import SAMPLE_RATE
from earmark.bench.replica import Replica
from earmark.samples import demo_call
from earmark_client import AsyncClient, AsyncStream, wire

_INTERVAL_SECONDS = 0.5


@dataclass(frozen=True)
class LiveFigures:
    calls: int
    p50_ms: float
    p99_ms: float
    cpu_share: float
    megabytes_per_call: float
    answered_share: float


def _pcm(seconds: float) -> bytes:
    return np.resize((demo_call() * 32767).astype("<i2"), round(seconds * SAMPLE_RATE)).tobytes()


async def live_calls(replica: Replica, calls: int, seconds: int, frame_ms: int) -> LiveFigures:
    """Latency runs from when an interval's last frame was due, so a slow sender hides nothing."""
    frame, size = frame_ms / 1000, 2 * SAMPLE_RATE * frame_ms // 1000
    audio = _pcm(seconds)
    frames = [audio[start : start + size] for start in range(0, len(audio), size)]
    offsets = np.random.default_rng(0).uniform(0, _INTERVAL_SECONDS, calls)
    schedule = sorted(
        (offset + (n + 1) * frame, call, n)
        for call, offset in enumerate(offsets.tolist())
        for n in range(len(frames))
    )
    latencies: list[float] = []

    async def listen(stream: AsyncStream, began: float) -> None:
        async for message in stream:
            if isinstance(message, wire.Scores):
                last_frame_due = began + np.ceil(round(message.end / frame, 6)) * frame
                latencies.append(time.monotonic() - last_frame_due)

    idle = replica.usage()
    gc.freeze()
    async with AsyncExitStack() as stack, asyncio.TaskGroup() as tasks:
        client = AsyncClient(replica.url)
        streams = [await stack.enter_async_context(client.stream()) for _ in range(calls)]
        before, started = replica.usage(), time.monotonic()
        for stream, offset in zip(streams, offsets, strict=True):
            tasks.create_task(listen(stream, started + offset))
        for due, call, index in schedule:
            if (wait := started + due - time.monotonic()) > 0:
                await asyncio.sleep(wait)
            await streams[call].send(frames[index])
        busy = await asyncio.to_thread(replica.usage)
        for stream in streams:
            await stream.finish()
    p50, p99 = np.percentile(latencies, [50, 99]) * 1000
    return LiveFigures(
        calls,
        p50,
        p99,
        (busy.cpu_seconds - before.cpu_seconds) / seconds,
        (busy.megabytes - idle.megabytes) / calls,
        len(latencies) / (calls * seconds / _INTERVAL_SECONDS),
    )


async def long_call(replica: Replica, minutes: int, parts: int = 6) -> list[tuple[float, float]]:
    """For each part of one call sent in lockstep: median ms per chunk, and the server's MB."""
    audio, size = _pcm(20), round(2 * SAMPLE_RATE * _INTERVAL_SECONDS)
    figures = []
    async with AsyncClient(replica.url).stream() as stream:
        for _ in range(parts):
            costs = []
            for chunk in range(round(minutes * 60 / _INTERVAL_SECONDS / parts)):
                start, sent = chunk * size % len(audio), time.perf_counter()
                await stream.send(audio[start : start + size])
                while not isinstance(await stream.receive(), wire.Scores):
                    pass
                costs.append(time.perf_counter() - sent)
            figures.append((1000 * float(np.median(costs)), replica.usage().megabytes))
    return figures


def upload_speed(replica: Replica, seconds: int) -> float:
    """Seconds of audio per second, from the first byte sent to the last received."""
    file = io.BytesIO()
    soundfile.write(file, np.frombuffer(_pcm(seconds), "<i2"), SAMPLE_RATE, format="WAV")
    started = time.perf_counter()
    replica.http.post("/v1/score", files={"file": file.getvalue()}).raise_for_status()
    return seconds / (time.perf_counter() - started)
