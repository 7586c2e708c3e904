"""The blocking client."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, ExitStack, contextmanager
from typing import Any, Unpack

import httpx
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
        with protocol.socket_errors():
            return protocol.parse_message(self._socket.recv(timeout))

    def __iter__(self) -> Iterator[wire.Message]:
        """Ends with the summary."""
        message = None
        while not isinstance(message, wire.Summary):
            yield (message := self.receive())

    def _send(self, data: bytes | str) -> None:
        with protocol.socket_errors():
            self._socket.send(data)


class Client(protocol.Endpoint):
    def stream(self, **options: Unpack[protocol.Options]) -> AbstractContextManager[Stream]:
        return _open(self._stream_request(options))

    def watch(self, stream_id: str) -> AbstractContextManager[Stream]:
        """Another client's live call. What is sent to it is ignored."""
        return _open(self._watch_request(stream_id))

    def streams(self, tags: Mapping[str, str] | None = None) -> wire.StreamList:
        return protocol.parse_answer(httpx.get(**self._streams_request(tags)), wire.StreamList)

    def score(
        self,
        path: protocol.File,
        reference: protocol.File | None = None,
        metrics: Sequence[str] = (),
    ) -> wire.FileResult:
        with self._score_request(path, reference, metrics) as request:
            return protocol.parse_answer(httpx.post(**request), wire.FileResult)

    def accent(
        self, path: protocol.File, text: str = "", moras: Sequence[str] = (), accents: str = ""
    ) -> wire.AccentResult:
        with self._accent_request(path, text, moras, accents) as request:
            return protocol.parse_answer(httpx.post(**request), wire.AccentResult)


@contextmanager
def _open(request: dict[str, Any]) -> Iterator[Stream]:
    with ExitStack() as stack:
        with protocol.socket_errors():
            socket = stack.enter_context(connect(**request))
            ready = protocol.parse_ready(socket.recv())
        yield Stream(socket, ready)
