"""uvicorn's WebSocket protocol, with a shortcut for audio and an end to clients that are stuck.

Most frames only add bytes to a buffer. Through ASGI each would also pause the socket, wake a task
and resume the socket, which costs more than the rest of its handling.
"""

from collections.abc import Callable
from typing import Any, Literal

from fastapi import WebSocket
from uvicorn.protocols.websockets.websockets_sansio_impl import WebSocketsSansIOProtocol
from websockets.frames import Frame, apply_mask

Take = Callable[[bytes | str], object]
"""Handles one message without waiting, and returns something true if there is work to await."""

MOST_UNANSWERED_PINGS = 4

_MOST_UNREAD_BYTES = 1 << 20
_KINDS: dict[int, Literal["text", "bytes"]] = {0x81: "text", 0x82: "bytes"}
_EXTENSION = "earmark.protocol"


class CallProtocol(WebSocketsSansIOProtocol):
    take: Take | None = None
    unanswered_pings = 0
    _unparsed = 0
    """Bytes of unfinished frames that the general parser holds."""

    async def run_asgi(self) -> None:
        self.scope["extensions"][_EXTENSION] = self  # type: ignore[assignment]
        try:
            await super().run_asgi()
        finally:
            del self.scope["extensions"][_EXTENSION]

    def data_received(self, data: bytes) -> None:
        """Whole, small, plain frames skip the general parser, for speed."""
        at = 0
        while not (self._unparsed or self.frames) and (found := _plain_frame(data, at)):
            self.curr_msg_data_type, payload, at = found
            self.frames = [payload]
            self.send_receive_event_to_app()
        if at < len(data) and not self.transport.is_closing():
            self._unparsed += (len(data) - at) * self.handshake_initiated
            super().data_received(data[at:])

    def handle_events(self) -> None:
        for size in (len(event.data) for event in self.conn.events if isinstance(event, Frame)):
            self._unparsed -= size + 6 + 2 * (size > 125) + 6 * (size > 0xFFFF)
        super().handle_events()

    def send_keepalive_ping(self) -> None:
        """A late pong alone says nothing, since it can wait behind audio. Total silence does."""
        # Ending a vendor's socket can hang up its call.
        ours = self.scope["path"].startswith("/v1/stream")
        waiting = self.pending_ping_payload is not None and not self.read_paused
        self.unanswered_pings = self.unanswered_pings + 1 if ours and waiting else 0
        if self.unanswered_pings < MOST_UNANSWERED_PINGS:
            super().send_keepalive_ping()
        else:
            self.transport.abort()

    def handle_ping(self) -> None:
        super().handle_ping()
        if self.transport.get_write_buffer_size() > _MOST_UNREAD_BYTES:
            self.transport.abort()  # pongs do not wait for a client to read, as scores do

    def send_receive_event_to_app(self) -> None:
        self.unanswered_pings = 0
        if self.take is None or self.close_sent or not self.queue.empty():
            return super().send_receive_event_to_app()
        data = b"".join(self.frames)
        try:
            message = data.decode() if self.curr_msg_data_type == "text" else data
        except UnicodeDecodeError:
            return super().send_receive_event_to_app()
        self.frames = []
        try:
            outcome = self.take(message)
        except Exception as error:
            outcome = error
        if outcome:
            event: Any = {"type": "websocket.receive", "outcome": outcome}
            self.queue.put_nowait(event)


def _plain_frame(data: bytes, at: int) -> tuple[Literal["text", "bytes"], bytes, int] | None:
    """The kind, payload and end of a final, masked frame under 64 KiB (RFC 6455, 5.2)."""
    if len(data) - at < 8 or data[at] not in _KINDS or not 0x80 <= data[at + 1] <= 0xFE:
        return None
    size, start = data[at + 1] - 0x80, at + 6
    if size == 126:
        size, start = data[at + 2] << 8 | data[at + 3], at + 8
    if (end := start + size) > len(data):
        return None
    return _KINDS[data[at]], apply_mask(data[start:end], data[start - 4 : start]), end


def protocol_of(socket: WebSocket) -> CallProtocol:
    return socket.scope["extensions"][_EXTENSION]


async def receive_until(socket: WebSocket, take: Take) -> Any:
    """Hands messages to `take`, and returns its first true answer, or None once the socket ends."""
    protocol = protocol_of(socket)
    while True:
        protocol.take = take
        try:
            received = await socket.receive()
        finally:
            protocol.take = None
        if received["type"] != "websocket.receive":
            return None
        outcome = received.get("outcome") or take(received.get("bytes", received.get("text")))
        if isinstance(outcome, Exception):
            raise outcome
        if outcome:
            return outcome
