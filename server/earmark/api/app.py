"""Assembles the application."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from importlib.metadata import version

from fastapi import FastAPI

from earmark.api import probes, problems, score, stream
from earmark.api.service import Service
from earmark.runtime.model import Model
from earmark.settings import Settings


def create_app(model: Model, settings: Settings) -> FastAPI:
    service = Service(model, settings)

    @asynccontextmanager
    async def lifespan(_: FastAPI) -> AsyncIterator[None]:
        with service.batcher, service.workers:
            yield

    app = FastAPI(
        title="Earmark",
        version=version("earmark"),
        description="Speech quality scores. Live audio goes to the WebSocket at `/v1/stream`.",
        lifespan=lifespan,
        redoc_url=None,
    )
    app.state.service = service
    problems.install(app)
    for router in (stream.router, score.router, score.catalogue, probes.router):
        app.include_router(router)
    return app
