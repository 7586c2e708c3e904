"""`WS /v1/stream`. A socket is not read while its step runs, so TCP holds back a fast sender."""

from functools import partial

from fastapi import APIRouter, WebSocket, WebSocketDisconnect
from pydantic import ValidationError

from earmark import errors
from earmark.api import sockets
from earmark.api.protocol import receive_until
from earmark.api.queries import split_query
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
    tags, fields = split_query(socket)
    try:
        return wire.StreamOptions.model_validate({"tags": tags} | fields)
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

    def take(message: bytes | str) -> object:
        return _parse_control(message).type if isinstance(message, str) else leg.add(message)

    while due := await receive_until(socket, take):
        if due is True:
            await session.score(leg, send)
        elif due == "end_utterance":
            await session.relay(leg.end_utterance(), send)
        elif due == "close":
            return
    raise WebSocketDisconnect
