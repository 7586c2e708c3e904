"""`WS /v1/stream`. A socket is not read while its step runs, so TCP holds back a fast sender."""

import asyncio
import time
from collections.abc import AsyncIterator
from contextlib import suppress
from typing import Any

from fastapi import APIRouter, WebSocket, WebSocketDisconnect
from pydantic import ValidationError

from earmark import errors
from earmark.api.monitoring import Monitor
from earmark.api.problems import describe
from earmark.api.service import service_of
from earmark.scoring.stream import LiveStream
from earmark_client import wire

router = APIRouter()

SEND_TIMEOUT_SECONDS = 30
_CLOSE_CODES = {errors.OverloadedError: 1013, errors.InferenceError: 1011}
_POLICY_VIOLATION = 1008
_MOST_REASON_BYTES = 123


@router.websocket("/v1/stream")
async def stream(socket: WebSocket) -> None:
    service = service_of(socket)
    await socket.accept()
    # A client that has gone, or has stopped reading, just loses its place.
    with suppress(WebSocketDisconnect, TimeoutError):
        try:
            options = _parse_options(socket)
            with (
                service.live_channels.hold(options.channels),
                service.monitor.active_streams.track_inprogress(),
            ):
                service.monitor.streams.inc()
                await _converse(socket, LiveStream(service.batcher, options), service.monitor)
        except errors.EarmarkError as error:
            service.monitor.errors.labels(error.code).inc()
            await _send(socket, wire.Error(code=error.code, message=str(error)))
            reason = f"{error.code}: {error}".encode()[:_MOST_REASON_BYTES].decode(errors="ignore")
            await socket.close(_CLOSE_CODES.get(type(error), _POLICY_VIOLATION), reason)


def _parse_options(socket: WebSocket) -> wire.StreamOptions:
    tags: dict[str, str] = {}
    fields: dict[str, Any] = {"tags": tags}
    for name, value in socket.query_params.items():
        if len(set(socket.query_params.getlist(name))) > 1:
            raise errors.InvalidParameterError(f"{name[:64]}: given twice, with different values")
        if name.startswith("tag."):
            tags[name.removeprefix("tag.")] = value
        else:
            fields[name] = value
    try:
        return wire.StreamOptions.model_validate(fields)
    except ValidationError as error:
        raise errors.InvalidParameterError(describe(error.errors())) from error


def _parse_control(text: str) -> wire.Control:
    try:
        return wire.Control.model_validate_json(text)
    except ValidationError as error:
        advice = "audio goes in binary messages, and text messages are JSON controls"
        raise errors.InvalidMessageError(f"{describe(error.errors())} ({advice})") from error


async def _converse(socket: WebSocket, live: LiveStream, monitor: Monitor) -> None:
    await _send(socket, live.ready)
    while (received := await socket.receive())["type"] == "websocket.receive":
        if (audio := received.get("bytes")) is not None:
            if live.add(audio):
                started = time.perf_counter()
                await _relay(socket, live.score(), monitor)
                monitor.lag.observe(time.perf_counter() - started)
            continue
        control = _parse_control(received["text"]).type
        if control == "end_utterance":
            await _relay(socket, live.end_utterance(), monitor)
        elif control == "close":
            await _relay(socket, live.close(), monitor)
            await socket.close()
            return


async def _relay(
    socket: WebSocket, messages: AsyncIterator[wire.Message], monitor: Monitor
) -> None:
    async for message in messages:
        if isinstance(message, wire.Scores):
            monitor.record_scores(message)
        await _send(socket, message)


async def _send(socket: WebSocket, message: wire.Message | wire.Error) -> None:
    async with asyncio.timeout(SEND_TIMEOUT_SECONDS):
        await socket.send_text(message.model_dump_json())
