"""The blocking client."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Unpack

import httpx
from websockets.exceptions import ConnectionClosed
from websockets.sync.client import ClientConnection, connect

from earmark_client import protocol, wire


class Stream:
    """One thread may send while another iterates."""

    def __init__(self, socket: ClientConnection, ready: wire.Ready) -> None:
        self._socket = socket
        self.ready = ready

    def send(self, audio: bytes) -> None:
        for piece in protocol.split_audio(audio):
            self._send(piece)

    def end_utterance(self) -> None:
        self._send(protocol.END_UTTERANCE)

    def keepalive(self) -> None:
        self._send(protocol.KEEPALIVE)

    def finish(self) -> None:
        """Say that the audio is complete. Iteration ends after the summary."""
        self._send(protocol.CLOSE)

    def receive(self, timeout: float | None = None) -> wire.Message:
        """Raises `TimeoutError` if nothing comes in time; a timeout of 0 polls."""
        return protocol.parse_message(self._socket.recv(timeout))

    def __iter__(self) -> Iterator[wire.Message]:
        return map(protocol.parse_message, self._socket)

    def _send(self, data: bytes | str) -> None:
        try:
            self._socket.send(data)
        except ConnectionClosed as closed:
            raise protocol.explain(closed) from None


class Client:
    def __init__(self, url: str = protocol.DEFAULT_URL) -> None:
        self.url = url

    @contextmanager
    def stream(self, **options: Unpack[protocol.Options]) -> Iterator[Stream]:
        with connect(protocol.stream_url(self.url, options), **protocol.SOCKET_SETTINGS) as socket:
            yield Stream(socket, protocol.parse_ready(socket.recv()))

    def score(
        self,
        path: protocol.File,
        reference: protocol.File | None = None,
        metrics: Sequence[str] = (),
    ) -> wire.FileResult:
        with protocol.score_request(self.url, path, reference, metrics) as request:
            return protocol.parse_result(httpx.post(**request))
