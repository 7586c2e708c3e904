"""Signed posts to the operator's URL. A slow or dead receiver costs a bounded queue, no more."""

import asyncio
import base64
import hmac
import time
import uuid
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager, suppress

import httpx

RETRY_SECONDS = (0.5, 2, 8)
_BACKLOG = 5000
_SENDERS = 8
_ATTEMPT_SECONDS = 5
_CLOSING_SECONDS = 10


def signature(secret: str, delivery: str, timestamp: str, body: bytes) -> str:
    digest = hmac.digest(secret.encode(), f"{delivery}.{timestamp}.".encode() + body, "sha256")
    return f"v1,{base64.b64encode(digest).decode()}"


class Webhook:
    def __init__(self, url: str, secret: str, count: Callable[[str], None]) -> None:
        """`count` is told each post's outcome: delivered, failed or dropped."""
        self._url, self._secret, self._count = url, secret, count
        self._queue: asyncio.Queue[bytes] = asyncio.Queue(_BACKLOG)

    def post(self, body: bytes) -> None:
        try:
            self._queue.put_nowait(body)
        except asyncio.QueueFull:
            self._count("dropped")

    @asynccontextmanager
    async def running(self) -> AsyncIterator[None]:
        async with httpx.AsyncClient(timeout=None) as http, asyncio.TaskGroup() as tasks:
            senders = [tasks.create_task(self._send_all(http)) for _ in range(_SENDERS)]
            yield
            with suppress(TimeoutError):
                await asyncio.wait_for(self._queue.join(), _CLOSING_SECONDS)
            for sender in senders:
                sender.cancel()

    async def _send_all(self, http: httpx.AsyncClient) -> None:
        while True:
            self._count(
                "delivered" if await self._send(http, await self._queue.get()) else "failed"
            )
            self._queue.task_done()

    async def _send(self, http: httpx.AsyncClient, body: bytes) -> bool:
        delivery = uuid.uuid4().hex
        for pause in (0, *RETRY_SECONDS):
            await asyncio.sleep(pause)
            timestamp = str(int(time.time()))
            headers = {
                "content-type": "application/json",
                "webhook-id": delivery,
                "webhook-timestamp": timestamp,
                "webhook-signature": signature(self._secret, delivery, timestamp, body),
            }
            with suppress(httpx.HTTPError, TimeoutError):
                async with asyncio.timeout(_ATTEMPT_SECONDS):
                    response = await http.post(self._url, content=body, headers=headers)
                if response.status_code < 500 and response.status_code not in (408, 429):
                    return response.is_success
        return False
