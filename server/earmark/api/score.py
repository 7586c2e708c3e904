"""`POST /v1/score`, and the list of metrics that it can measure."""

import asyncio
import shutil
import tempfile
from collections.abc import Callable, Coroutine
from pathlib import Path
from typing import Annotated, Any

from fastapi import APIRouter, Form, HTTPException, Request, Response, UploadFile
from fastapi.routing import APIRoute
from pydantic import BaseModel, ConfigDict, Field
from starlette.types import Message

from earmark.api.access import require_access
from earmark.api.service import service_of
from earmark.measures.catalogue import describe_metrics, parse_names
from earmark.measures.measure import Measuring, measure
from earmark.measures.recordings import Files
from earmark.measures.workers import Worker
from earmark.scoring.upload import score_file
from earmark_client.wire import ErrorResponse, FileResult, MetricList


class _GuardedRoute(APIRoute):
    """Checks access and limits before FastAPI has read the body, and while it does."""

    def get_route_handler(self) -> Callable[[Request], Coroutine[Any, Any, Response]]:
        handle = super().get_route_handler()

        async def guarded(request: Request) -> Response:
            service, received = service_of(request), 0
            megabytes = service.settings.max_upload_mb

            def check(size: int) -> None:
                if size > megabytes * 2**20:
                    raise HTTPException(413, f"the upload is over the limit of {megabytes} MB")

            async def receive() -> Message:
                nonlocal received
                message = await request.receive()
                received += len(message.get("body", b""))
                check(received)
                return message

            await require_access(request)
            service.drain.check()
            check(int(request.headers.get("content-length", 0)))
            with service.uploads.hold(), service.drain.waiting_for_socket():
                return await handle(Request(request.scope, receive))

        return guarded


class ScoreForm(BaseModel):
    model_config = ConfigDict(extra="forbid")

    file: UploadFile = Field(description="WAV, FLAC, Ogg, MP3 or AIFF.")
    reference: UploadFile | None = Field(default=None, description="For measured metrics.")
    metrics: str = Field(default="", description="Published metrics to measure, comma-separated.")


router = APIRouter(route_class=_GuardedRoute)
catalogue = APIRouter()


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
    names = parse_names(form.metrics)
    async with service.upload_turn:
        result = await score_file(service.batcher, form.file.file)
    if names:
        await asyncio.wrap_future(
            service.workers.submit(_measure, result, form, names, service.settings.measuring)
        )
    service.monitor.uploads.inc()
    service.monitor.audio.labels("upload").inc(result.duration * len(result.channels))
    return Response(await asyncio.to_thread(result.model_dump_json), media_type="application/json")


@catalogue.get("/v1/metrics")
def list_metrics(request: Request) -> MetricList:
    """The published metrics that `metrics` may name."""
    return MetricList(metrics=describe_metrics(service_of(request).settings.measuring.weights))


def _measure(
    worker: Worker, result: FileResult, form: ScoreForm, names: list[str], how: Measuring
) -> None:
    """The worker is another process, so it is handed the uploads as files."""

    def save(upload: UploadFile, path: Path) -> Path:
        upload.file.seek(0)
        with path.open("wb") as file:
            shutil.copyfileobj(upload.file, file)
        return path

    with tempfile.TemporaryDirectory() as folder:
        files = Files(save(form.file, Path(folder, "audio")))
        # A form's file field that was left empty arrives as a file of no bytes and no name.
        if form.reference and (form.reference.size or form.reference.filename):
            files = Files(files.audio, save(form.reference, Path(folder, "reference")))
        measure(worker, result, files, names, how)
