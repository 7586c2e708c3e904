"""A live stream: bytes cut anywhere in, the protocol's messages out."""

import uuid
from collections.abc import AsyncIterator

from earmark.audio.pcm import PcmBuffer
from earmark.engine.batcher import Batcher
from earmark.scoring.call import Call, model_info
from earmark_client.wire import Message, Ready, StreamChannel, StreamOptions, Summary


class LiveStream:
    def __init__(self, batcher: Batcher, options: StreamOptions) -> None:
        self.id = options.stream_id or uuid.uuid4().hex
        self.ready = Ready(
            **dict(options) | {"stream_id": self.id},
            model=model_info(batcher.model),
            metrics=batcher.model.manifest.metrics,
        )
        self._call = Call(
            batcher, options.sample_rate, options.channels, options.interval_ms, live=True
        )
        self._buffer = PcmBuffer(options.encoding, options.channels)
        self._plan_next_interval()

    def add(self, audio: bytes) -> bool:
        """Keep the bytes, and say whether scores are due. This is all that most frames cost."""
        self._buffer.data += audio
        return len(self._buffer.data) >= self._bytes_wanted

    async def score(self) -> AsyncIterator[Message]:
        async for message in self._call.hear(self._buffer.take()):
            yield message
        self._plan_next_interval()

    async def end_utterance(self) -> AsyncIterator[Message]:
        async for message in self._flush():
            yield message
        for utterance in self._call.end_utterance():
            yield utterance
        self._plan_next_interval()

    async def close(self) -> AsyncIterator[Message]:
        async for message in self._flush():
            yield message
        for channel in self._call.channels:
            for event in channel.events.close(self._call.duration):
                yield event
        yield self.summary()

    def summary(self) -> Summary:
        return Summary(
            stream_id=self.id,
            tags=self.ready.tags,
            duration=self._call.duration,
            model=self.ready.model,
            channels=[
                StreamChannel(**dict(c.result()), worst=c.tally.worst) for c in self._call.channels
            ],
        )

    def _plan_next_interval(self) -> None:
        self._bytes_wanted = self._call.frames_wanted * self._buffer.frame_bytes

    async def _flush(self) -> AsyncIterator[Message]:
        async for message in self.score():
            yield message
        async for message in self._call.flush():
            yield message
