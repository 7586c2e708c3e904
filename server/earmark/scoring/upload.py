"""Scores a whole file, as a stream that waits for no clock."""

import asyncio
from collections.abc import AsyncIterator, Callable, Iterator
from contextlib import ExitStack
from typing import BinaryIO

from earmark.audio import SAMPLE_RATE, Samples
from earmark.audio.files import open_audio
from earmark.engine.batcher import Batcher
from earmark.runtime.model import Model
from earmark.scoring.call import Call, model_info
from earmark.scoring.silence import Silence
from earmark_client.wire import Event, FileChannel, FileResult, Scores, StreamOptions


async def score_file(
    batcher: Batcher, file: BinaryIO, on_scores: Callable[[Scores], object] | None = None
) -> FileResult:
    """The timelines are left empty, so that memory does not grow with the file."""
    with ExitStack() as stack:
        audio = await asyncio.to_thread(stack.enter_context, open_audio(file))
        call = Call(
            batcher,
            audio.sample_rate,
            range(audio.channels),
            StreamOptions().interval_ms,
            Silence(),
            live=False,
        )
        stack.callback(call.close)
        async for message in _hear_all(call, audio.pieces()):
            if on_scores and isinstance(message, Scores):
                on_scores(message)
    return FileResult(
        duration=call.duration,
        sample_rate=audio.sample_rate,
        model=model_info(batcher.model),
        discarded_above_hz={"scores": SAMPLE_RATE // 2} if audio.sample_rate > SAMPLE_RATE else {},
        channels=[FileChannel(**dict(channel.result()), timeline=[]) for channel in call.channels],
    )


def score_now(model: Model, file: BinaryIO, timeline: bool = True) -> FileResult:
    """For programs without an event loop."""
    moments: list[Scores] = []
    result = asyncio.run(score_file(Batcher(model), file, moments.append if timeline else None))
    for moment in moments:
        result.channels[moment.channel].timeline.append(moment)
    return result


async def _hear_all(call: Call, pieces: Iterator[Samples]) -> AsyncIterator[Scores | Event]:
    while (samples := await asyncio.to_thread(next, pieces, None)) is not None:
        async for message in call.hear(samples):
            yield message
    async for message in call.flush():
        yield message
