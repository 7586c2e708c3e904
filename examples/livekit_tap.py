"""Scores a LiveKit audio track: run `tap(track)` as a task from `track_subscribed`."""

import asyncio

from livekit import rtc

from earmark_client import AsyncClient, AsyncStream


async def tap(track: rtc.Track, client: AsyncClient | None = None, **tags: str) -> None:
    frames = rtc.AudioStream(track, sample_rate=16_000, num_channels=1, capacity=500)

    async def forward(stream: AsyncStream) -> None:
        async for event in frames:
            await stream.send(event.frame.data.tobytes())
        await stream.finish()

    try:
        opening = (client or AsyncClient()).stream(stream_id=track.sid or track.name, tags=tags)
        async with opening as stream, asyncio.TaskGroup() as tasks:
            tasks.create_task(forward(stream))
            async for message in stream:
                if message.type == "event":
                    print(f"{message.name} {message.state} at {message.time} s")
    finally:
        await frames.aclose()
