"""`POST /v1/accent`."""

import asyncio
import tempfile
from pathlib import Path
from typing import Annotated

from fastapi import APIRouter, Form, Request, Response, UploadFile
from pydantic import BaseModel, ConfigDict, Field

from earmark.accent.assess import assess_file
from earmark.accent.dictionary import require_extra
from earmark.api.problems import documented
from earmark.api.service import service_of
from earmark.api.uploads import FAILURES, FILE_HELP, UploadRoute, save
from earmark.measures.workers import Worker
from earmark_client.wire import AccentResult

router = APIRouter(route_class=UploadRoute)

_MOST_SECONDS = 600


class AccentForm(BaseModel):
    model_config = ConfigDict(extra="forbid")

    file: UploadFile = Field(description=FILE_HELP)
    text: str = Field(default="", description="What is said, in ordinary Japanese.")
    moras: list[str] = Field(default=[], description="Or its kana, with or without accent marks.")
    accents: str = Field(default="", description="A number per phrase, to overrule the dictionary.")


@router.post("/v1/accent", response_model=AccentResult, responses=FAILURES | documented(501))
async def accent(
    request: Request, form: Annotated[AccentForm, Form(media_type="multipart/form-data")]
) -> Response:
    """Score Japanese pitch accent, and find the phrases that sound wrong."""
    require_extra()
    answer = await asyncio.wrap_future(service_of(request).accent_workers.submit(_assess, form))
    return Response(answer, media_type="application/json")


def _assess(worker: Worker, form: AccentForm) -> str:
    """In another process, since the search is in Python and would hold up live calls."""
    with tempfile.TemporaryDirectory() as folder:
        path, moras = save(form.file, Path(folder, "audio")), "".join(form.moras)
        result = worker.call(
            assess_file, path, form.text, moras, form.accents, seconds=_MOST_SECONDS
        )
    return result.model_dump_json()
