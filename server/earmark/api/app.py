"""Assembles the application."""

from importlib.metadata import version

from fastapi import Depends, FastAPI

from earmark.api import accent, page, probes, problems, score, stream, streams, vendors
from earmark.api.access import require_access
from earmark.api.service import Service


def create_app(service: Service) -> FastAPI:
    app = FastAPI(
        title="Earmark",
        version=version("earmark"),
        description="Speech quality scores. Live audio goes to the WebSocket at `/v1/stream`.",
        lifespan=lambda _: service.running(),
        redoc_url=None,
    )
    app.state.service = service
    problems.install(app)
    for router in (stream.router, streams.router, score.catalogue, probes.prometheus):
        app.include_router(router, dependencies=[Depends(require_access)])
    # The first three check access themselves, in their own ways.
    for router in (score.router, accent.router, vendors.router, probes.router, page.router):
        app.include_router(router)
    return app
