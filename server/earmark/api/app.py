"""Assembles the application."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from importlib.metadata import version

from fastapi import FastAPI

from earmark.api import probes, problems, score, stream
from earmark.api.service import Service
from earmark.runtime.model import Model
from earmark.settings import Limits


def create_app(model: Model, limits: Limits) -> FastAPI:
    service = Service(model, limits)

    @asynccontextmanager
    async def lifespan(_: FastAPI) -> AsyncIterator[None]:
        with service.batcher:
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
    for routes in (stream, score, probes):
        app.include_router(routes.router)
    return app
