"""Scores the caller's audio in a Pipecat pipeline: put `EarmarkTap()` after `transport.input()`."""

import asyncio
import logging

from pipecat.frames.frames import Frame, InputAudioRawFrame
from pipecat.processors.frame_processor import FrameDirection, FrameProcessor

from earmark_client import AsyncClient


class EarmarkTap(FrameProcessor):
    """Frames pass on at once. If Earmark is slow or down, only the scores suffer."""

    def __init__(self, client: AsyncClient | None = None, **tags: str) -> None:
        super().__init__()
        self._client, self._tags = client or AsyncClient(), tags
        self._audio: asyncio.Queue[bytes] = asyncio.Queue(500)
        self._task: asyncio.Task[None] | None = None

    async def process_frame(self, frame: Frame, direction: FrameDirection) -> None:
        await super().process_frame(frame, direction)
        if isinstance(frame, InputAudioRawFrame) and not self._audio.full():
            self._task = self._task or asyncio.create_task(self._score(frame))
            self._audio.put_nowait(frame.audio)
        await self.push_frame(frame, direction)

    async def cleanup(self) -> None:
        await super().cleanup()
        if self._task:
            self._task.cancel()

    async def _score(self, first: InputAudioRawFrame) -> None:
        opening = self._client.stream(
            sample_rate=first.sample_rate, channels=first.num_channels, tags=self._tags
        )
        try:
            async with opening as stream, asyncio.TaskGroup() as tasks:

                async def forward() -> None:
                    while True:
                        await stream.send(await self._audio.get())

                tasks.create_task(forward())
                async for message in stream:
                    if message.type == "event":
                        print(f"{message.name} {message.state} at {message.time} s")
        except Exception:
            logging.exception("Earmark stopped scoring this call")
