"""`POST /v1/score`, and the list of metrics that it can measure."""

import asyncio
import tempfile
from pathlib import Path
from typing import Annotated

from fastapi import APIRouter, Depends, Form, Request, Response, UploadFile
from pydantic import BaseModel, ConfigDict, Field

from earmark.api.problems import documented
from earmark.api.queries import refuse_query
from earmark.api.service import service_of
from earmark.api.timelines import Timelines
from earmark.api.uploads import FAILURES, FILE_HELP, UploadRoute, save
from earmark.measures.catalogue import describe_metrics, parse_names
from earmark.measures.measure import Measuring, measure
from earmark.measures.recordings import Files
from earmark.measures.workers import Worker
from earmark.scoring.upload import score_file
from earmark_client.wire import FileResult, MetricList


class ScoreForm(BaseModel):
    model_config = ConfigDict(extra="forbid")

    file: UploadFile = Field(description=FILE_HELP)
    reference: UploadFile | None = Field(default=None, description="For measured metrics.")
    metrics: str = Field(default="", description="Published metrics to measure, comma-separated.")


router = APIRouter(route_class=UploadRoute)
catalogue = APIRouter()


@router.post("/v1/score", response_model=FileResult, responses=FAILURES)
async def score(
    request: Request, form: Annotated[ScoreForm, Form(media_type="multipart/form-data")]
) -> Response:
    """Score a recording. Each channel is scored separately."""
    service = service_of(request)
    names, timelines = parse_names(form.metrics), Timelines()
    async with service.upload_turn:
        result = await score_file(service.batcher, form.file.file, timelines.add)
    if names:
        await asyncio.wrap_future(
            service.workers.submit(_measure, result, form, names, service.settings.measuring)
        )
    service.monitor.uploads.inc()
    service.monitor.audio.labels("upload").inc(result.duration * len(result.channels))
    return timelines.respond(result)


@catalogue.get("/v1/metrics", responses=documented(422), dependencies=[Depends(refuse_query)])
def list_metrics(request: Request) -> MetricList:
    """The published metrics that `metrics` may name."""
    return MetricList(metrics=describe_metrics(service_of(request).settings.measuring.weights))


def _measure(
    worker: Worker, result: FileResult, form: ScoreForm, names: list[str], how: Measuring
) -> None:
    with tempfile.TemporaryDirectory() as folder:
        files = Files(save(form.file, Path(folder, "audio")))
        # A form's file field that was left empty arrives as a file of no bytes and no name.
        if form.reference and (form.reference.size or form.reference.filename):
            files = Files(files.audio, save(form.reference, Path(folder, "reference")))
        measure(worker, result, files, names, how)
