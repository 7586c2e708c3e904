"""Scores a whole file, as a stream that waits for no clock."""

import asyncio
from collections.abc import AsyncIterator, Iterator
from typing import BinaryIO

from earmark.audio import SAMPLE_RATE, Samples
from earmark.audio.files import open_audio
from earmark.engine.batcher import Batcher
from earmark.engine.segmenter import STEP_SECONDS
from earmark.runtime.model import Model
from earmark.scoring.call import Call, model_info
from earmark.scoring.silence import Silence
from earmark_client.wire import Event, FileChannel, FileResult, Moment, Scores, StreamOptions


async def score_file(batcher: Batcher, file: BinaryIO, timeline: bool = True) -> FileResult:
    with open_audio(file) as audio:
        call = Call(
            batcher,
            audio.sample_rate,
            range(audio.channels),
            StreamOptions().interval_ms,
            Silence(),
            live=False,
        )
        timelines: list[list[Moment]] = [[] for _ in call.channels]
        async for message in _hear_all(call, audio.pieces(4 * STEP_SECONDS)):
            if timeline and isinstance(message, Scores):
                timelines[message.channel].append(message)
    channels = [
        FileChannel(**dict(channel.result()), timeline=moments)
        for channel, moments in zip(call.channels, timelines, strict=True)
    ]
    return FileResult(
        duration=call.duration,
        sample_rate=audio.sample_rate,
        model=model_info(batcher.model),
        discarded_above_hz={"scores": SAMPLE_RATE // 2} if audio.sample_rate > SAMPLE_RATE else {},
        channels=channels,
    )


def score_now(model: Model, file: BinaryIO, timeline: bool = True) -> FileResult:
    """For programs without an event loop."""

    async def score() -> FileResult:
        with Batcher(model) as batcher:
            return await score_file(batcher, file, timeline)

    return asyncio.run(score())


async def _hear_all(call: Call, pieces: Iterator[Samples]) -> AsyncIterator[Scores | Event]:
    while (samples := await asyncio.to_thread(next, pieces, None)) is not None:
        async for message in call.hear(samples):
            yield message
    async for message in call.flush():
        yield message
