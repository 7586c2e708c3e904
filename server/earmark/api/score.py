"""`POST /v1/score`."""

import asyncio
from collections.abc import Callable, Coroutine
from typing import Annotated, Any

from fastapi import APIRouter, Form, HTTPException, Request, Response, UploadFile
from fastapi.routing import APIRoute
from pydantic import BaseModel, ConfigDict, Field
from starlette.types import Message

from earmark.api.service import service_of
from earmark.errors import InvalidParameterError
from earmark.scoring.upload import score_file
from earmark_client.wire import ErrorResponse, FileResult


class _GuardedRoute(APIRoute):
    """Applies the limits before FastAPI has read the body, and while it does."""

    def get_route_handler(self) -> Callable[[Request], Coroutine[Any, Any, Response]]:
        handle = super().get_route_handler()

        async def guarded(request: Request) -> Response:
            service, received = service_of(request), 0
            megabytes = service.limits.max_upload_mb

            def check(size: int) -> None:
                if size > megabytes * 2**20:
                    raise HTTPException(413, f"the upload is over the limit of {megabytes} MB")

            async def receive() -> Message:
                nonlocal received
                message = await request.receive()
                received += len(message.get("body", b""))
                check(received)
                return message

            check(int(request.headers.get("content-length", 0)))
            with service.uploads.hold():
                return await handle(Request(request.scope, receive))

        return guarded


class ScoreForm(BaseModel):
    model_config = ConfigDict(extra="forbid")

    file: UploadFile = Field(description="WAV, FLAC, Ogg, MP3 or AIFF.")
    reference: UploadFile | None = Field(default=None, description="For measured metrics.")
    metrics: str = Field(default="", description="Published metrics to measure, comma-separated.")


router = APIRouter(route_class=_GuardedRoute)


@router.post(
    "/v1/score",
    response_model=FileResult,
    responses={status: {"model": ErrorResponse} for status in (400, 413, 422, 503)},
)
async def score(
    request: Request, form: Annotated[ScoreForm, Form(media_type="multipart/form-data")]
) -> Response:
    """Score a recording. Each channel is scored separately."""
    service = service_of(request)
    wanted = [name.strip() for name in form.metrics.split(",") if name.strip()]
    if unknown := set(wanted) - set(service.batcher.model.manifest.metrics):
        raise InvalidParameterError(f"metrics: unknown name {min(unknown)[:64]!r}")
    async with service.upload_turn:
        result = await score_file(service.batcher, form.file.file)
    for channel in result.channels:
        channel.unavailable = dict.fromkeys(wanted, "this version only estimates it; see `scores`")
    service.monitor.uploads.inc()
    service.monitor.uploaded_audio.inc(result.duration * len(result.channels))
    return Response(await asyncio.to_thread(result.model_dump_json), media_type="application/json")
