"""What the routes that take a file share."""

import asyncio
import shutil
from collections.abc import Callable, Coroutine
from pathlib import Path
from typing import Any

from fastapi import HTTPException, Request, Response, UploadFile
from fastapi.routing import APIRoute
from starlette.types import Message

from earmark.api.access import require_access
from earmark.api.problems import documented
from earmark.api.queries import refuse_query
from earmark.api.service import service_of

FILE_HELP = "WAV, FLAC, Ogg, MP3, M4A, AMR, WebM or AIFF."
FAILURES = documented(400, 408, 413, 422, 503)
STALL_SECONDS = 60


class UploadRoute(APIRoute):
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
                try:
                    message = await asyncio.wait_for(request.receive(), STALL_SECONDS)
                except TimeoutError:
                    raise HTTPException(408, f"the upload stalled for {STALL_SECONDS} s") from None
                received += len(message.get("body", b""))
                check(received)
                return message

            await require_access(request)
            await refuse_query(request)
            service.drain.check()
            check(int(request.headers.get("content-length", 0)))
            with service.uploads.hold(), service.drain.waiting_for_socket():
                return await handle(Request(request.scope, receive))

        return guarded


def save(upload: UploadFile, path: Path) -> Path:
    """For a worker, which is another process."""
    upload.file.seek(0)
    with path.open("wb") as file:
        shutil.copyfileobj(upload.file, file)
    return path
