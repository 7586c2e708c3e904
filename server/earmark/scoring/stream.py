"""A live stream: bytes cut anywhere in, the protocol's messages out."""

import uuid
from collections.abc import AsyncIterator

from earmark.audio.pcm import PcmBuffer
from earmark.engine.batcher import Batcher
from earmark.scoring.call import Call, model_info
from earmark.scoring.silence import Silence
from earmark_client.wire import Message, Ready, StreamChannel, StreamOptions, Summary


class Leg:
    """Channels that arrive together, on a clock of their own."""

    def __init__(self, call: Call, buffer: PcmBuffer) -> None:
        self.call, self._buffer = call, buffer
        self._plan_next_interval()

    def add(self, audio: bytes) -> bool:
        """Keep the bytes, and say whether scores are due. This is all that most frames cost."""
        self._buffer.data += audio
        return len(self._buffer.data) >= self._bytes_wanted

    async def score(self) -> AsyncIterator[Message]:
        async for message in self.call.hear(self._buffer.take()):
            yield message
        self._plan_next_interval()

    async def flush(self) -> AsyncIterator[Message]:
        async for message in self.score():
            yield message
        async for message in self.call.flush():
            yield message

    async def end_utterance(self) -> AsyncIterator[Message]:
        async for message in self.flush():
            yield message
        for utterance in self.call.end_utterance():
            yield utterance
        self._plan_next_interval()

    def _plan_next_interval(self) -> None:
        self._bytes_wanted = self.call.frames_wanted * self._buffer.frame_bytes


class LiveStream:
    def __init__(self, batcher: Batcher, options: StreamOptions) -> None:
        self.id = options.stream_id or uuid.uuid4().hex
        self.ready = Ready(
            **options.model_dump(exclude={"stream_id"}),
            stream_id=self.id,
            model=model_info(batcher.model),
            metrics=batcher.model.manifest.metrics,
        )
        self.legs: dict[int, Leg] = {}
        self._batcher, self._silence = batcher, Silence()

    @property
    def duration(self) -> float:
        return max((leg.call.duration for leg in self.legs.values()), default=0)

    def open_leg(self, first_channel: int) -> Leg:
        options = self.ready
        channels = range(first_channel, first_channel + options.channels)
        call = Call(
            self._batcher,
            options.sample_rate,
            channels,
            options.interval_ms,
            self._silence,
            live=True,
        )
        self.legs[first_channel] = Leg(call, PcmBuffer(options.encoding, options.channels))
        return self.legs[first_channel]

    def close(self) -> list[Message]:
        """Ends the problems that are still going on, and sums up."""
        calls = [leg.call for leg in self.legs.values()]
        ended = [
            event
            for call in calls
            for c in call.channels
            for event in c.events.close(call.duration)
        ]
        return [*ended, *self._silence.one_way_events(self.duration, closing=True), self.summary()]

    def summary(self) -> Summary:
        channels = [
            channel for _, leg in sorted(self.legs.items()) for channel in leg.call.channels
        ]
        return Summary(
            stream_id=self.id,
            tags=self.ready.tags,
            duration=self.duration,
            model=self.ready.model,
            channels=[StreamChannel(**dict(c.result()), worst=c.tally.worst) for c in channels],
        )
