"""Calls on a fixed schedule. Frames are built beforehand, so one core can outrun a server."""

import json
import math
import selectors
import socket
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import NamedTuple

import numpy as np
from websockets.client import ClientProtocol
from websockets.frames import Frame, Opcode
from websockets.uri import parse_uri

from earmark.bench.formats import Format

INTERVAL_SECONDS = 0.5

_WATCHED_ONE_IN = 8
_LATE_ANSWER_SECONDS = 3
_POLL_SECONDS = 0.0005


class _Line:
    def __init__(self, url: str) -> None:
        address = parse_uri(url.replace("http", "ws", 1))
        self._protocol = ClientProtocol(address)
        self.socket = socket.create_connection((address.host, address.port), timeout=60)
        self.socket.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        self._protocol.send_request(self._protocol.connect())
        self.socket.sendall(b"".join(self._protocol.data_to_send()))
        self.read()
        self.admitted = self._protocol.handshake_exc is None
        self.socket.settimeout(None)

    def read(self) -> list[float] | None:
        """The end of each interval just answered, or None if the server has hung up."""
        if not (data := self.socket.recv(1 << 16)):
            return None
        self._protocol.receive_data(data)
        events = self._protocol.events_received()
        texts = (e.data for e in events if isinstance(e, Frame) and e.opcode is Opcode.TEXT)
        messages = (json.loads(bytes(text)) for text in texts)
        return [m["end"] for m in messages if m["type"] == "scores" and m["channel"] == 0]


class Callers(NamedTuple):
    lines: list[_Line]
    answering: dict[int, _Line]
    """By call, where its scores come back. A vendor's are seen by watching some of the calls."""


@contextmanager
def connected(url: str, format: Format, count: int) -> Iterator[Callers]:
    """Calls that the server refuses are left out."""
    with ExitStack() as stack:

        def dial(route: str) -> _Line:
            stack.enter_context((line := _Line(f"{url}/v1/{route}")).socket)
            return line

        lines = [dial(f"{format.route}stream_id=call{n}") for n in range(count)]
        lines = [line for line in lines if line.admitted]
        answering = dict(enumerate(lines))
        if format.opening:
            for line in lines:
                line.socket.sendall(_on_the_wire(json.dumps(format.opening)))
            time.sleep(0.5)
            answering = {
                n: dial(f"streams/call{n}/watch") for n in range(0, count, _WATCHED_ONE_IN)
            }
        yield Callers(lines, answering)


def talk(callers: Callers, messages: list[bytes | str], frame_ms: int) -> list[float]:
    """Each interval's latency, from when its last frame was due, so a slow sender hides nothing.

    One that is never answered counts as infinite.
    """
    frame, frames = frame_ms / 1000, list(map(_on_the_wire, messages))
    offsets = np.random.default_rng(0).uniform(0, INTERVAL_SECONDS, len(callers.lines))
    times = np.add.outer(offsets, frame * np.arange(1, len(frames) + 1)).ravel()
    order = np.argsort(times)
    expected = len(callers.answering) * int(len(frames) * frame / INTERVAL_SECONDS + 1e-6)
    latencies: list[float] = []
    with selectors.DefaultSelector() as selector:
        for call, line in callers.answering.items():
            selector.register(line.socket, selectors.EVENT_READ, (line, offsets[call]))

        def listen(seconds: float) -> None:
            for key, _ in selector.select(seconds):
                line, offset = key.data
                if (ends := line.read()) is None:
                    selector.unregister(line.socket)
                for end in ends or ():
                    due = started + offset + math.ceil(round(end / frame, 6)) * frame
                    latencies.append(time.monotonic() - due)

        schedule = zip(times[order].tolist(), order.tolist(), strict=True)
        started = polled = time.monotonic()
        for due, index in schedule:
            while (now := time.monotonic()) < started + due or now - polled > _POLL_SECONDS:
                listen(started + due - now)
                polled = time.monotonic()
            call, number = divmod(index, len(frames))
            callers.lines[call].socket.sendall(frames[number])
        until = time.monotonic() + _LATE_ANSWER_SECONDS
        while len(latencies) < expected and time.monotonic() < until:
            listen(0.1)
    return latencies + [math.inf] * (expected - len(latencies))


def burst(callers: Callers, messages: list[bytes | str]) -> None:
    for line in callers.lines:
        line.socket.sendall(b"".join(map(_on_the_wire, messages)))


def _on_the_wire(message: bytes | str) -> bytes:
    text = isinstance(message, str)
    data = message.encode() if isinstance(message, str) else message
    return Frame(Opcode.TEXT if text else Opcode.BINARY, data).serialize(mask=True)
