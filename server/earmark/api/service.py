"""What the routes of one replica share, and its start and stop."""

import asyncio
from collections.abc import AsyncIterator, Callable, Iterator
from contextlib import AsyncExitStack, asynccontextmanager, contextmanager
from dataclasses import dataclass
from datetime import UTC, datetime

from pydantic_core import to_json
from starlette.requests import HTTPConnection

from earmark.engine.batcher import Batcher
from earmark.errors import DrainingError, OverloadedError
from earmark.measures.workers import Pool
from earmark.results.log import JsonLog
from earmark.results.monitoring import Monitor
from earmark.results.registry import Entry, Registry
from earmark.results.webhook import Webhook
from earmark.runtime.model import Model
from earmark.settings import UPLOADS_AT_ONCE, Settings
from earmark_client.wire import Event, Summary


@dataclass
class Places:
    """Admits a bounded number, and refuses the rest at once."""

    what: str
    limit: int
    taken: int = 0

    def check(self, count: int = 1) -> None:
        if self.taken + count > self.limit:
            raise OverloadedError(
                f"this server is at its limit of {self.limit} {self.what}; retry shortly"
            )

    @contextmanager
    def hold(self, count: int = 1) -> Iterator[None]:
        self.check(count)
        self.taken += count
        try:
            yield
        finally:
            self.taken -= count


class Drain:
    """Lets open sockets finish before the process stops, up to a deadline."""

    def __init__(self) -> None:
        self.sockets = 0
        self._deadline: float | None = None
        self._timeouts: set[asyncio.Timeout] = set()

    @property
    def begun(self) -> bool:
        return self._deadline is not None

    def check(self) -> None:
        if self.begun:
            raise DrainingError("this replica is shutting down; retry shortly")

    def begin(self, seconds: float) -> None:
        self._deadline = asyncio.get_running_loop().time() + seconds
        for timeout in self._timeouts:
            if not timeout.expired():
                timeout.reschedule(self._deadline)

    @contextmanager
    def waiting_for_socket(self) -> Iterator[None]:
        self.sockets += 1
        try:
            yield
        finally:
            self.sockets -= 1

    @asynccontextmanager
    async def until_deadline(self) -> AsyncIterator[asyncio.Timeout]:
        """The block is left quietly when time is up."""
        timeout = asyncio.timeout_at(self._deadline)
        try:
            async with timeout:
                self._timeouts.add(timeout)
                yield timeout
        except TimeoutError:
            if not timeout.expired():
                raise
        finally:
            self._timeouts.discard(timeout)


class Service:
    def __init__(self, model: Model, settings: Settings) -> None:
        self.settings = settings
        self.monitor = Monitor(model, settings.label_tags, settings.max_label_values)
        self.batcher = Batcher(model, self.monitor.record_batch)
        self.registry = Registry()
        self.drain = Drain()
        self.live_channels = Places("live channels", settings.max_channels)
        self.uploads = Places("uploads", settings.max_uploads)
        self.workers = Pool(settings.metric_workers)
        self.accent_workers = Pool(2)  # so that a sentence need not wait for a long passage
        self.upload_turn = asyncio.Semaphore(UPLOADS_AT_ONCE)
        self.monitor.channel_limit.set(settings.max_channels)
        self.monitor.active_channels.set_function(lambda: self.live_channels.taken)
        self._outlets: list[Callable[[bytes], None]] = []

    @asynccontextmanager
    async def running(self) -> AsyncIterator[None]:
        settings, deliveries = self.settings, self.monitor.deliveries
        async with AsyncExitStack() as stack:
            if settings.log_results:
                log = JsonLog(lambda: deliveries.labels("log", "dropped").inc())
                stack.callback(log.close)
                self._outlets.append(log.write)
            if settings.webhook_url and settings.webhook_secret:
                webhook = Webhook(
                    settings.webhook_url,
                    settings.webhook_secret,
                    lambda outcome: deliveries.labels("webhook", outcome).inc(),
                )
                await stack.enter_async_context(webhook.running())
                self._outlets.append(webhook.post)
            with self.workers, self.accent_workers:
                yield

    def announce(self, message: Event | Summary, entry: Entry) -> None:
        """To the log and the webhook."""
        if self._outlets:
            stream = entry.stream
            context = {
                "at": datetime.now(UTC),
                "stream_id": stream.id,
                "source": entry.source,
                "tags": stream.ready.tags,
            }
            record = to_json({"type": message.type} | context | dict(message))
            for outlet in self._outlets:
                outlet(record)


def service_of(connection: HTTPConnection) -> Service:
    return connection.app.state.service
