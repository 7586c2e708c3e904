"""Live and recent streams: the list, one summary, and a socket for watching."""

import asyncio
from typing import Annotated

from fastapi import APIRouter, Depends, Query, Request, WebSocket

from earmark.api import sockets
from earmark.api.problems import documented
from earmark.api.queries import refuse_query, split_query
from earmark.api.service import service_of
from earmark.errors import InvalidParameterError
from earmark_client.wire import Message, StreamInfo, StreamList, Summary

router = APIRouter()

_FAILURES = documented(404, 422)


@router.get("/v1/streams", responses=_FAILURES)
async def list_streams(
    request: Request, live: bool | None = None, limit: Annotated[int, Query(ge=1, le=10_000)] = 100
) -> StreamList:
    """Worst first. Filter with `tag.<name>=<value>`."""
    tags, others = split_query(request)
    for name in others.keys() - {"live", "limit"}:
        raise InvalidParameterError(f"{name[:64]}: unknown parameter; filter with tag.<name>")
    return service_of(request).registry.worst_first(tags, live, limit)


@router.get(
    "/v1/streams/{stream_id:path}", responses=_FAILURES, dependencies=[Depends(refuse_query)]
)
async def get_stream(request: Request, stream_id: str) -> StreamInfo:
    """Its summary so far."""
    return service_of(request).registry.find(stream_id)


@router.websocket("/v1/streams/{stream_id:path}/watch", dependencies=[Depends(refuse_query)])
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
