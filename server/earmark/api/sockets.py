"""What Earmark's own WebSocket routes share."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, nullcontext, suppress

from fastapi import WebSocket, WebSocketDisconnect, status

from earmark import errors
from earmark.api.access import KEY_SUBPROTOCOL
from earmark.api.protocol import protocol_of
from earmark.api.service import service_of
from earmark_client import wire

SEND_TIMEOUT_SECONDS = 30
RESTARTING = 1012

_CLOSE_CODES = {errors.OverloadedError: 1013, errors.InferenceError: 1011}
_MOST_REASON_BYTES = 123


@asynccontextmanager
async def conversation(socket: WebSocket) -> AsyncIterator[None]:
    """Accepts the socket, and tells the client of an error before closing."""
    await socket.accept(
        KEY_SUBPROTOCOL if KEY_SUBPROTOCOL in socket.scope["subprotocols"] else None
    )
    # A client that has gone, or has stopped reading, just loses its place.
    with suppress(WebSocketDisconnect, TimeoutError):
        try:
            yield
        except errors.EarmarkError as error:
            service_of(socket).monitor.errors.labels(error.code).inc()
            await send(socket, wire.Error(code=error.code, message=str(error)))
            reason = f"{error.code}: {error}".encode()[:_MOST_REASON_BYTES].decode(errors="ignore")
            await socket.close(
                _CLOSE_CODES.get(type(error), status.WS_1008_POLICY_VIOLATION), reason
            )


async def send(socket: WebSocket, message: wire.Message | wire.Error) -> None:
    blocked = not protocol_of(socket).writable.is_set()
    async with asyncio.timeout(SEND_TIMEOUT_SECONDS) if blocked else nullcontext():
        await socket.send_text(message.model_dump_json())
