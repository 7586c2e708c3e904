"""Runs the application under uvicorn."""

import socket
import threading
from collections.abc import Iterator
from contextlib import contextmanager

import uvicorn

from earmark.api.app import create_app
from earmark.errors import InvalidParameterError
from earmark.runtime.model import Model
from earmark.settings import Settings
from earmark_client.wire import MAX_MESSAGE_BYTES

_VANISHED_AFTER_MS = 60_000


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


def create_server(model: Model, settings: Settings) -> uvicorn.Server:
    config = uvicorn.Config(
        create_app(model, settings),
        ws="websockets-sansio",
        ws_max_size=MAX_MESSAGE_BYTES,
        ws_per_message_deflate=False,
        # A pong can wait behind buffered audio, so a late one says nothing about the client.
        ws_ping_timeout=None,
        timeout_graceful_shutdown=5,
        log_config=None,
        log_level="warning",
    )
    return uvicorn.Server(config)


@contextmanager
def running_server(model: Model, settings: Settings) -> Iterator[str]:
    """A server on a free loopback port, in a thread of this process. Yields its URL."""
    server = create_server(model, settings)
    with listen("127.0.0.1", 0) as listener:
        thread = threading.Thread(target=server.run, args=([listener],), daemon=True)
        thread.start()
        try:
            yield url_of(listener)
        finally:
            server.should_exit = True
            thread.join()
