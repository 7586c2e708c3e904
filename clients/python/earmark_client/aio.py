"""The asyncio client."""

from collections.abc import AsyncIterator, Mapping, Sequence
from contextlib import AbstractAsyncContextManager, AsyncExitStack, asynccontextmanager
from typing import Any, Unpack

import httpx
from websockets.asyncio.client import ClientConnection, connect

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
        with protocol.socket_errors():
            return protocol.parse_message(await self._socket.recv())

    async def __aiter__(self) -> AsyncIterator[wire.Message]:
        """Ends with the summary."""
        message = None
        while not isinstance(message, wire.Summary):
            yield (message := await self.receive())

    async def _send(self, data: bytes | str) -> None:
        with protocol.socket_errors():
            await self._socket.send(data)


class AsyncClient(protocol.Endpoint):
    def stream(
        self, **options: Unpack[protocol.Options]
    ) -> AbstractAsyncContextManager[AsyncStream]:
        return _open(self._stream_request(options))

    def watch(self, stream_id: str) -> AbstractAsyncContextManager[AsyncStream]:
        """Another client's live call. What is sent to it is ignored."""
        return _open(self._watch_request(stream_id))

    async def streams(self, tags: Mapping[str, str] | None = None) -> wire.StreamList:
        async with httpx.AsyncClient() as http:
            return protocol.parse_answer(
                await http.get(**self._streams_request(tags)), wire.StreamList
            )

    async def score(
        self,
        path: protocol.File,
        reference: protocol.File | None = None,
        metrics: Sequence[str] = (),
    ) -> wire.FileResult:
        with self._score_request(path, reference, metrics) as request:
            async with httpx.AsyncClient() as http:
                return protocol.parse_answer(await http.post(**request), wire.FileResult)

    async def accent(
        self, path: protocol.File, text: str = "", moras: Sequence[str] = (), accents: str = ""
    ) -> wire.AccentResult:
        with self._accent_request(path, text, moras, accents) as request:
            async with httpx.AsyncClient() as http:
                return protocol.parse_answer(await http.post(**request), wire.AccentResult)


@asynccontextmanager
async def _open(request: dict[str, Any]) -> AsyncIterator[AsyncStream]:
    async with AsyncExitStack() as stack:
        with protocol.socket_errors():
            socket = await stack.enter_async_context(connect(**request))
            ready = protocol.parse_ready(await socket.recv())
        yield AsyncStream(socket, ready)
