"""`WS /v1/stream`. A socket is not read while its step runs, so TCP holds back a fast sender."""

from functools import partial
from typing import Any

from fastapi import APIRouter, WebSocket, WebSocketDisconnect
from pydantic import ValidationError

from earmark import errors
from earmark.api import sockets
from earmark.api.access import KEY_PARAMETERS
from earmark.api.service import service_of
from earmark.api.session import Session
from earmark_client import wire

router = APIRouter()


@router.websocket("/v1/stream")
async def stream(socket: WebSocket) -> None:
    service = service_of(socket)
    # Refused in the handshake, so that a load balancer can try another replica.
    service.drain.check()
    service.live_channels.check()
    with service.drain.waiting_for_socket():
        async with sockets.conversation(socket):
            options = _parse_options(socket)
            service.live_channels.check(options.channels)
            async with (
                Session(service, options, "stream") as session,
                service.drain.until_deadline() as deadline,
            ):
                await _converse(socket, session)
            for message in session.last_messages:
                await sockets.send(socket, message)
            await socket.close(sockets.RESTARTING if deadline.expired() else 1000)


def _parse_options(socket: WebSocket) -> wire.StreamOptions:
    tags: dict[str, str] = {}
    fields: dict[str, Any] = {"tags": tags}
    for name, value in socket.query_params.items():
        if len(set(socket.query_params.getlist(name))) > 1:
            raise errors.InvalidParameterError(f"{name[:64]}: given twice, with different values")
        if name.startswith("tag."):
            tags[name.removeprefix("tag.")] = value
        elif name not in KEY_PARAMETERS:
            fields[name] = value
    try:
        return wire.StreamOptions.model_validate(fields)
    except ValidationError as error:
        raise errors.InvalidParameterError(errors.describe(error.errors())) from error


def _parse_control(text: str) -> wire.Control:
    try:
        return wire.Control.model_validate_json(text)
    except ValidationError as error:
        advice = "audio goes in binary messages, and text messages are JSON controls"
        raise errors.InvalidMessageError(f"{errors.describe(error.errors())} ({advice})") from error


async def _converse(socket: WebSocket, session: Session) -> None:
    leg, send = session.leg(0), partial(sockets.send, socket)
    await send(session.stream.ready)
    while (received := await socket.receive())["type"] == "websocket.receive":
        if (audio := received.get("bytes")) is not None:
            if leg.add(audio):
                await session.score(leg, send)
            continue
        control = _parse_control(received["text"]).type
        if control == "end_utterance":
            await session.relay(leg.end_utterance(), send)
        elif control == "close":
            return
    raise WebSocketDisconnect
