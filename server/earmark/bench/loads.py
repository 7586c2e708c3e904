"""The loads on a server: many calls in real time, the most that it carries, and one long call."""

import time
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from earmark.audio import SAMPLE_RATE
from earmark.bench.callers import INTERVAL_SECONDS, burst, connected, talk
from earmark.bench.formats import WIDEBAND, Format
from earmark.bench.replica import Replica
from earmark_client import Client, wire

# Half an interval: a server that is falling behind passes this within seconds.
_KEEPING_UP_P99_MS = 250
_CAPACITY_WITHIN = 1.05
_SHORT_CALLS_AT_ONCE = 50


@dataclass(frozen=True)
class LiveFigures:
    admitted: int
    p50_ms: float
    p99_ms: float
    cpu_share: float
    megabytes_per_call: float

    @property
    def keeps_up(self) -> bool:
        return self.p99_ms < _KEEPING_UP_P99_MS


def live_calls(
    replica: Replica, calls: int, seconds: int, frame_ms: int, format: Format = WIDEBAND
) -> LiveFigures:
    messages, idle = format.frames(seconds, frame_ms), replica.usage()
    with connected(replica.url, format, calls) as callers:
        before = replica.usage()
        latencies = talk(callers, messages, frame_ms)
        busy, admitted = replica.usage(), len(callers.lines)
    p50, p99 = np.percentile(latencies, [50, 99], method="higher") * 1000
    cpu_share = (busy.cpu_seconds - before.cpu_seconds) / seconds
    return LiveFigures(admitted, p50, p99, cpu_share, (busy.megabytes - idle.megabytes) / admitted)


def capacity(keeps_up: Callable[[int], bool], guess: int, most: int) -> int:
    """The most calls that were kept up with, to within 5%."""
    good, bad, calls = 0, None, guess
    while good < most and (bad is None or bad > max(good + 1, _CAPACITY_WITHIN * good)):
        good, bad = (calls, bad) if keeps_up(calls) else (good, calls)
        calls = (
            min(most, round(1.4 * good)) if bad is None else max((good + bad) // 2, bad * 3 // 4)
        )
    return good


def long_call(replica: Replica, minutes: int, parts: int = 6) -> list[tuple[float, float, float]]:
    """For each part of one call sent in lockstep: median ms and `mos` per chunk, and server MB."""
    pieces = WIDEBAND.frames(20, round(1000 * INTERVAL_SECONDS))
    figures: list[tuple[float, float, float]] = []
    with Client(replica.url).stream(sample_rate=SAMPLE_RATE) as stream:
        for _ in range(parts):
            costs, scores = [], []
            for chunk in range(round(minutes * 60 / INTERVAL_SECONDS / parts)):
                piece, sent = pieces[chunk % len(pieces)], time.perf_counter()
                assert isinstance(piece, bytes)
                stream.send(piece)
                while not isinstance(message := stream.receive(), wire.Scores):
                    pass
                costs.append(1000 * (time.perf_counter() - sent))
                scores += [message.chunk["mos"]] if message.chunk else []
            figures.append((np.median(costs), np.median(scores), replica.usage().megabytes))
    return figures


def short_connections(replica: Replica, count: int, parts: int = 5) -> list[float]:
    """The server's MB after each part. Each call sends 100 ms of audio and vanishes."""
    messages, megabytes = WIDEBAND.frames(1, 100)[:1], []
    for _ in range(parts):
        for _ in range(count // parts // _SHORT_CALLS_AT_ONCE):
            with connected(replica.url, WIDEBAND, _SHORT_CALLS_AT_ONCE) as callers:
                burst(callers, messages)
        megabytes.append(replica.usage().megabytes)
    return megabytes
