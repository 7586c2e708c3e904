"""What the routes of one replica share."""

import asyncio
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass

from starlette.requests import HTTPConnection

from earmark.api.monitoring import Monitor
from earmark.engine.batcher import Batcher
from earmark.errors import OverloadedError
from earmark.measures.workers import Pool
from earmark.runtime.model import Model
from earmark.settings import Settings

_UPLOADS_AT_ONCE = 4


@dataclass
class Places:
    """Admits a bounded number, and refuses the rest at once."""

    what: str
    limit: int
    taken: int = 0

    @contextmanager
    def hold(self, count: int = 1) -> Iterator[None]:
        if self.taken + count > self.limit:
            raise OverloadedError(
                f"this server is at its limit of {self.limit} {self.what}; retry shortly"
            )
        self.taken += count
        try:
            yield
        finally:
            self.taken -= count


class Service:
    def __init__(self, model: Model, settings: Settings) -> None:
        self.settings = settings
        self.monitor = Monitor(model)
        self.batcher = Batcher(model, self.monitor.record_batch)
        self.live_channels = Places("live channels", settings.max_channels)
        self.uploads = Places("uploads", settings.max_uploads)
        self.workers = Pool(settings.metric_workers)
        self.upload_turn = asyncio.Semaphore(_UPLOADS_AT_ONCE)


def service_of(connection: HTTPConnection) -> Service:
    return connection.app.state.service
