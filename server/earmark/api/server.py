"""Runs the application under uvicorn."""

import math
import signal
import socket
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from types import FrameType

import uvicorn

from earmark.api.app import create_app
from earmark.api.protocol import CallProtocol
from earmark.api.service import Service
from earmark.errors import InvalidParameterError
from earmark.runtime.model import Model
from earmark.settings import Settings
from earmark_client.wire import MAX_MESSAGE_BYTES

PING_SECONDS = 20

_VANISHED_AFTER_MS = 60_000
# After the deadline, for the last scores and summaries to go out.
_SUMMARY_SECONDS = 3


def listen(host: str, port: int) -> socket.socket:
    try:
        family = socket.AF_INET6 if ":" in host else socket.AF_INET
        listener = socket.create_server((host, port), family=family, backlog=2048)
    except OSError as error:
        raise InvalidParameterError(f"cannot listen on {host}:{port}: {error.strerror}") from error
    if hasattr(socket, "TCP_USER_TIMEOUT"):
        # The kernel then drops a peer that leaves our pings unacknowledged.
        listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_USER_TIMEOUT, _VANISHED_AFTER_MS)
    return listener


def url_of(listener: socket.socket) -> str:
    host, port = listener.getsockname()[:2]
    return f"http://[{host}]:{port}" if ":" in host else f"http://{host}:{port}"


class Server(uvicorn.Server):
    """Drains before it stops, since uvicorn would close every socket first."""

    def __init__(self, model: Model, settings: Settings) -> None:
        self.service = Service(model, settings)
        self._signal: int | None = None
        self._stop_by = math.inf
        config = uvicorn.Config(
            create_app(self.service),
            ws=CallProtocol,
            ws_max_size=MAX_MESSAGE_BYTES,
            ws_per_message_deflate=False,
            ws_ping_interval=PING_SECONDS,
            ws_ping_timeout=None,  # the protocol has a rule of its own
            timeout_graceful_shutdown=1,
            log_config=None,
            # Below this it logs URLs, which may hold keys.
            log_level="warning",
        )
        super().__init__(config)

    def handle_exit(self, sig: int, frame: FrameType | None) -> None:
        self._signal = sig

    async def on_tick(self, counter: int) -> bool:
        drain = self.service.drain
        if self._signal:
            patient = self._signal == signal.SIGTERM and not drain.begun
            seconds = self.service.settings.drain_seconds if patient else 0
            self._signal, self._stop_by = None, time.monotonic() + seconds + _SUMMARY_SECONDS
            drain.begin(seconds)
        if drain.begun and (not drain.sockets or time.monotonic() > self._stop_by):
            # Stop listening a tick early, or uvicorn answers a handshake in progress with 500.
            self.should_exit = not any(server.is_serving() for server in self.servers)
            for server in self.servers:
                server.close()
        return await super().on_tick(counter)


@contextmanager
def running_server(model: Model, settings: Settings) -> Iterator[str]:
    """A server on a free loopback port, in a thread of this process. Yields its URL."""
    server = Server(model, settings)
    with listen("127.0.0.1", 0) as listener:
        thread = threading.Thread(target=server.run, args=([listener],), daemon=True)
        thread.start()
        try:
            yield url_of(listener)
        finally:
            server.handle_exit(signal.SIGINT, None)
            thread.join()
