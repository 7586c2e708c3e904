"""One call's life in the server. However it ends, it leaves its summary and frees its places."""

import time
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import ExitStack, suppress
from typing import Self

from earmark.api.service import Service
from earmark.errors import EarmarkError
from earmark.results.registry import Entry
from earmark.scoring.stream import Leg, LiveStream
from earmark_client.wire import Event, Message, StreamOptions, Summary

Send = Callable[[Message], Awaitable[None]]


class Session:
    def __init__(self, service: Service, options: StreamOptions, source: str) -> None:
        self._service, self._held = service, ExitStack()
        self.stream = LiveStream(service.batcher, options)
        self._entry = Entry(self.stream, source)
        self.last_messages: list[Message] = []
        """What closing gave rise to, for a client that is still there."""

    def leg(self, first_channel: int) -> Leg:
        if leg := self.stream.legs.get(first_channel):
            return leg
        self._held.enter_context(self._service.live_channels.hold(self.stream.ready.channels))
        leg = self.stream.open_leg(first_channel)
        self._held.callback(leg.call.close)
        return leg

    async def __aenter__(self) -> Self:
        monitor = self._service.monitor
        self._labels = monitor.record_start(self._entry.source, self.stream.ready.tags)
        self._held.enter_context(monitor.active_streams.track_inprogress())
        self._service.registry.add(self._entry)
        self._held.callback(self._service.registry.retire, self._entry)
        return self

    async def __aexit__(self, kind: type[BaseException] | None, *_: object) -> None:
        with self._held:
            try:
                # After a failure, that failure is the one to report.
                with suppress(EarmarkError) if kind else ExitStack():
                    for leg in self.stream.legs.values():
                        await self.relay(leg.flush(), self._keep)
            finally:
                for message in self.stream.close():
                    self._publish(message)
                    self.last_messages.append(message)

    async def score(self, leg: Leg, send: Send | None = None) -> None:
        started = time.perf_counter()
        await self.relay(leg.score(), send)
        self._service.monitor.lag.observe(time.perf_counter() - started)

    async def relay(self, messages: AsyncIterator[Message], send: Send | None) -> None:
        async for message in messages:
            self._publish(message)
            if send:
                await send(message)

    async def _keep(self, message: Message) -> None:
        self.last_messages.append(message)

    def _publish(self, message: Message) -> None:
        self._service.monitor.record(message, self._labels)
        self._entry.publish(message)
        if isinstance(message, Event | Summary):
            self._service.announce(message, self._entry)
