"""Routes for the orchestrator and for Prometheus."""

from fastapi import APIRouter, Request, Response
from prometheus_client import CONTENT_TYPE_PLAIN_0_0_4, generate_latest
from pydantic import BaseModel

from earmark.api.service import service_of
from earmark.scoring.call import model_info
from earmark_client.wire import ModelInfo

router = APIRouter()
prometheus = APIRouter()


class Health(BaseModel):
    status: str


class Readiness(Health):
    device: str
    provider: str
    model: ModelInfo


@router.get("/healthz")
async def health() -> Health:
    return Health(status="ok")


@router.get("/readyz")
async def readiness(request: Request) -> Readiness:
    """The port opens only once the model has run, so this fails only while shutting down."""
    service_of(request).drain.check()
    model = service_of(request).batcher.model
    return Readiness(
        status="ready",
        device=model.device,
        provider=model.backend.provider,
        model=model_info(model),
    )


@prometheus.get("/metrics", response_class=Response)
async def metrics(request: Request) -> Response:
    return Response(
        generate_latest(service_of(request).monitor.registry), media_type=CONTENT_TYPE_PLAIN_0_0_4
    )
