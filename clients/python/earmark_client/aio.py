"""The asyncio client."""

from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager
from typing import Unpack

import httpx
from websockets.asyncio.client import ClientConnection, connect
from websockets.exceptions import ConnectionClosed

from earmark_client import protocol, wire


class AsyncStream:
    """One task may send while another iterates."""

    def __init__(self, socket: ClientConnection, ready: wire.Ready) -> None:
        self._socket = socket
        self.ready = ready

    async def send(self, audio: bytes) -> None:
        for piece in protocol.split_audio(audio):
            await self._send(piece)

    async def end_utterance(self) -> None:
        await self._send(protocol.END_UTTERANCE)

    async def keepalive(self) -> None:
        await self._send(protocol.KEEPALIVE)

    async def finish(self) -> None:
        """Say that the audio is complete. Iteration ends after the summary."""
        await self._send(protocol.CLOSE)

    async def receive(self) -> wire.Message:
        return protocol.parse_message(await self._socket.recv())

    async def __aiter__(self) -> AsyncIterator[wire.Message]:
        async for text in self._socket:
            yield protocol.parse_message(text)

    async def _send(self, data: bytes | str) -> None:
        try:
            await self._socket.send(data)
        except ConnectionClosed as closed:
            raise protocol.explain(closed) from None


class AsyncClient:
    def __init__(self, url: str = protocol.DEFAULT_URL) -> None:
        self.url = url

    @asynccontextmanager
    async def stream(self, **options: Unpack[protocol.Options]) -> AsyncIterator[AsyncStream]:
        url = protocol.stream_url(self.url, options)
        async with connect(url, **protocol.SOCKET_SETTINGS) as socket:
            yield AsyncStream(socket, protocol.parse_ready(await socket.recv()))

    async def score(
        self,
        path: protocol.File,
        reference: protocol.File | None = None,
        metrics: Sequence[str] = (),
    ) -> wire.FileResult:
        async with httpx.AsyncClient() as http:
            with protocol.score_request(self.url, path, reference, metrics) as request:
                return protocol.parse_result(await http.post(**request))
