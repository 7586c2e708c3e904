"""Puts one track's timestamped frames in order, and fills what is missing with silence."""

import heapq
from collections.abc import Iterator
from itertools import pairwise

REORDER_MS = 200
LONGEST_GAP_MS = 30_000
# Timestamps are rounded and may wander. Under this, frames are taken to follow on.
_SLACK_MS = 15
# A first timestamp under this is the vendor's set-up time, and no missing audio.
_SET_UP_MS = 1000


class Timeline:
    def __init__(self, sample_rate: int, silent_sample: bytes) -> None:
        self._samples_per_ms, self._silence = sample_rate / 1000, silent_sample
        self._held: list[tuple[float, bytes]] = []
        self._held_ms = self._position = 0.0
        self._ticks_per_ms = 1.0
        self._last: float | None = None

    def add(self, timestamp: float, data: bytes) -> Iterator[bytes]:
        if self._last is not None and timestamp / self._ticks_per_ms < self._last - LONGEST_GAP_MS:
            # The sender's clock began again.
            yield from self.flush()
            self._position = timestamp / self._ticks_per_ms
            self._last = self._position - 1
        if data:
            heapq.heappush(self._held, (timestamp, data))
            self._held_ms += self._duration(data)
        while self._held and (
            self._is_next() or (self._held_ms > REORDER_MS and len(self._held) > 1)
        ):
            yield from self._release()

    def flush(self) -> Iterator[bytes]:
        while self._held:
            yield from self._release()

    def _duration(self, data: bytes) -> float:
        return len(data) / len(self._silence) / self._samples_per_ms

    def _is_next(self) -> bool:
        return (
            self._last is not None
            and self._held[0][0] / self._ticks_per_ms < self._position + _SLACK_MS
        )

    def _release(self) -> Iterator[bytes]:
        if self._last is None:
            self._learn_clock()
        ticks, data = heapq.heappop(self._held)
        timestamp = ticks / self._ticks_per_ms
        self._held_ms -= self._duration(data)
        if self._last is not None and timestamp <= self._last:  # a repeat, or too late
            return
        if (gap := timestamp - self._position) >= _SLACK_MS:
            yield self._silence * round(min(gap, LONGEST_GAP_MS) * self._samples_per_ms)
            self._position = timestamp
        self._last = timestamp
        self._position += self._duration(data)
        yield data

    def _learn_clock(self) -> None:
        """Telnyx does not say whether it counts milliseconds or, as RTP does, samples."""
        frames = sorted(self._held)
        steps = [
            (later - ticks, len(data) // len(self._silence))
            for (ticks, data), (later, _) in pairwise(frames)
        ]
        if 2 * sum(step == samples for step, samples in steps) > len(steps):
            self._ticks_per_ms = self._samples_per_ms
        first = frames[0][0] / self._ticks_per_ms
        began_late = self._ticks_per_ms == 1 and _SET_UP_MS <= first <= LONGEST_GAP_MS
        self._position = 0 if began_late else first
