"""Live calls, their watchers, and a bounded list of recent summaries."""

import asyncio
import heapq
import math
from collections import deque
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from datetime import UTC, datetime

from earmark.errors import NotFoundError, OverloadedError
from earmark.scoring.stream import LiveStream
from earmark_client.wire import Message, Scores, StreamInfo, StreamList

RECENT_KEPT = 1000
_WATCHERS_PER_CALL = 16
_WATCHER_BACKLOG = 256


class Entry:
    def __init__(self, stream: LiveStream, source: str) -> None:
        self.stream, self.source = stream, source
        self._started_at = datetime.now(UTC)
        self._latest: dict[int, Scores] = {}
        self._watchers: list[asyncio.Queue[Message]] = []

    def publish(self, message: Message) -> None:
        if isinstance(message, Scores):
            self._latest[message.channel] = message
        for queue in self._watchers:
            if queue.full():
                queue.get_nowait()  # a slow watcher misses the oldest, and never holds up the call
            queue.put_nowait(message)

    @contextmanager
    def watch(self) -> Iterator[asyncio.Queue[Message]]:
        if len(self._watchers) >= _WATCHERS_PER_CALL:
            raise OverloadedError(f"this call already has {_WATCHERS_PER_CALL} watchers")
        queue: asyncio.Queue[Message] = asyncio.Queue(_WATCHER_BACKLOG)
        queue.put_nowait(self.stream.ready)
        self._watchers.append(queue)
        try:
            yield queue
        finally:
            self._watchers.remove(queue)

    @property
    def mos(self) -> float | None:
        """Of the worst channel, so far."""
        channels = (channel for leg in self.stream.legs.values() for channel in leg.call.channels)
        return min((s["mos"] for c in channels if (s := c.so_far().scores)), default=None)

    def info(self, live: bool = True) -> StreamInfo:
        return StreamInfo(
            **dict(self.stream.summary()),
            source=self.source,
            started_at=self._started_at,
            live=live,
            mos=self.mos,
            mos_now=min(
                (s.chunk["mos"] for s in self._latest.values() if s.chunk and live), default=None
            ),
        )


class Registry:
    def __init__(self) -> None:
        self._live: dict[Entry, None] = {}
        self._recent: deque[StreamInfo] = deque(maxlen=RECENT_KEPT)

    def add(self, entry: Entry) -> None:
        self._live[entry] = None

    def retire(self, entry: Entry) -> None:
        del self._live[entry]
        self._recent.appendleft(entry.info(live=False))

    def live_entry(self, stream_id: str) -> Entry:
        """Ids come from clients and may repeat; the newest call answers to one."""
        for entry in reversed(self._live):
            if entry.stream.id == stream_id:
                return entry
        raise NotFoundError("no live stream on this replica has that id")

    def find(self, stream_id: str) -> StreamInfo:
        live = (entry.info() for entry in reversed(self._live) if entry.stream.id == stream_id)
        recent = (info for info in self._recent if info.stream_id == stream_id)
        if found := next(live, None) or next(recent, None):
            return found
        raise NotFoundError("no live or recent stream on this replica has that id")

    def worst_first(self, tags: Mapping[str, str], live: bool | None, limit: int) -> StreamList:
        found: list[Entry | StreamInfo] = []
        if live is not False:
            found += (e for e in self._live if tags.items() <= e.stream.ready.tags.items())
        if live is not True:
            found += (info for info in self._recent if tags.items() <= info.tags.items())
        # Summing a call up takes far longer than ranking it.
        worst = heapq.nsmallest(limit, found, key=lambda call: call.mos or math.inf)
        streams = [call.info() if isinstance(call, Entry) else call for call in worst]
        return StreamList(streams=streams, total=len(found))
