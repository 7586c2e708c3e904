"""Live and recent streams: the list, one summary, and a socket for watching."""

import asyncio
from typing import Annotated

from fastapi import APIRouter, Query, Request, WebSocket

from earmark.api import sockets
from earmark.api.access import KEY_PARAMETERS
from earmark.api.service import service_of
from earmark.errors import InvalidParameterError
from earmark_client.wire import ErrorResponse, Message, StreamInfo, StreamList, Summary

router = APIRouter()


@router.get("/v1/streams", responses={422: {"model": ErrorResponse}})
async def list_streams(
    request: Request, live: bool | None = None, limit: Annotated[int, Query(ge=1, le=10_000)] = 100
) -> StreamList:
    """Worst first. Filter with `tag.<name>=<value>`."""
    tags = {}
    for name, value in request.query_params.items():
        if name.startswith("tag."):
            tags[name.removeprefix("tag.")] = value
        elif name not in ("live", "limit", *KEY_PARAMETERS):
            raise InvalidParameterError(f"{name[:64]}: unknown parameter; filter with tag.<name>")
    found = service_of(request).registry.worst_first(tags, live)
    return StreamList(streams=found[:limit], total=len(found))


@router.get("/v1/streams/{stream_id:path}", responses={404: {"model": ErrorResponse}})
async def get_stream(request: Request, stream_id: str) -> StreamInfo:
    """Its summary so far."""
    return service_of(request).registry.find(stream_id)


@router.websocket("/v1/streams/{stream_id:path}/watch")
async def watch(socket: WebSocket, stream_id: str) -> None:
    with service_of(socket).registry.live_entry(stream_id).watch() as queue:
        async with sockets.conversation(socket):
            tasks = [
                asyncio.create_task(_forward(queue, socket)),
                asyncio.create_task(_ignore(socket)),
            ]
            try:
                done, _ = await asyncio.wait(tasks, return_when=asyncio.FIRST_COMPLETED)
                await asyncio.gather(*done)
            finally:
                for task in tasks:
                    task.cancel()


async def _forward(queue: asyncio.Queue[Message], socket: WebSocket) -> None:
    message = None
    while not isinstance(message, Summary):
        message = await queue.get()
        await sockets.send(socket, message)
    await socket.close()


async def _ignore(socket: WebSocket) -> None:
    while (await socket.receive())["type"] == "websocket.receive":
        pass
