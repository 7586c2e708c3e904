"""Samples in, messages out. Streams, uploads and the command line all score through this."""

import time
from collections.abc import AsyncIterator, Iterator
from functools import partial

from earmark.audio import Samples
from earmark.engine.batcher import Batcher, Reading
from earmark.engine.segmenter import Mark, Segmenter, Step
from earmark.runtime.model import Model
from earmark.scoring.channel import Channel
from earmark.scoring.readings import Interpreter
from earmark.scoring.silence import Silence
from earmark_client.wire import Event, ModelInfo, Scores, Utterance

# A stream this far ahead of the clock is a file being replayed, and queues with the uploads.
_MOST_LEAD_SECONDS = 3


def model_info(model: Model) -> ModelInfo:
    return ModelInfo(name=model.manifest.name, sha256=model.manifest.sha256)


class Call:
    def __init__(
        self,
        batcher: Batcher,
        sample_rate: int,
        channels: range,
        interval_ms: int,
        silence: Silence,
        live: bool,
    ) -> None:
        model = batcher.model
        self._batcher, self._sample_rate = batcher, sample_rate
        self._new_segmenter = partial(
            Segmenter, sample_rate, len(channels), interval_ms, model.manifest.block
        )
        self._segmenter = self._new_segmenter()
        self._interpreter = Interpreter(model.manifest, sample_rate)
        self._slots = model.slots.take(len(channels))
        self.channels = [
            Channel(index, slot, self._interpreter)
            for index, slot in zip(channels, self._slots, strict=True)
        ]
        self._silence = silence
        for index in channels:
            silence.expect(index)
        self._live, self._opened = live, time.monotonic()
        self._frames = self._utterances = 0
        self._utterance_start = 0.0

    @property
    def duration(self) -> float:
        """Seconds scored so far."""
        return round(self._frames / self._sample_rate, 6)

    @property
    def frames_wanted(self) -> int:
        return self._segmenter.frames_wanted

    def hear(self, samples: Samples) -> AsyncIterator[Scores | Event]:
        return self._score(self._segmenter.push(samples))

    def flush(self) -> AsyncIterator[Scores | Event]:
        """Score the last, partial interval. Only `end_utterance` or the results may follow."""
        return self._score(self._segmenter.finish())

    def end_utterance(self) -> list[Utterance]:
        """The next utterance is then scored just as it would be alone."""
        index, start, end = self._utterances, self._utterance_start, self.duration
        self._utterances, self._utterance_start = index + 1, end
        self._segmenter = self._new_segmenter()
        return [
            Utterance(**dict(c.end_utterance()), index=index, start=start, end=end)
            for c in self.channels
        ]

    def close(self) -> None:
        """Gives back the model's slots. The results can still be read."""
        self._batcher.model.slots.release(self._slots)

    async def _score(self, steps: Iterator[Step]) -> AsyncIterator[Scores | Event]:
        for step in steps:
            if step.audio.size:
                lead = self.duration - (time.monotonic() - self._opened)
                live = self._live and lead < _MOST_LEAD_SECONDS
                # The graph needs a report even on a step that ends no interval.
                report_at = step.report_at or [0]
                readings = await self._batcher.run(step.audio, report_at, self._slots, live)
            else:
                readings = [[channel.reading] * len(step.marks) for channel in self.channels]
            for mark, *at_mark in zip(step.marks, *readings, strict=False):
                for message in self._report(mark, at_mark):
                    yield message

    def _report(self, mark: Mark, readings: list[Reading]) -> list[Scores | Event]:
        start = self.duration
        self._frames += mark.frames
        end = self.duration
        for channel, reading, power in zip(self.channels, readings, mark.powers, strict=True):
            self._silence.hear(channel.index, start, end, power, channel.is_speaking(reading))
        dead_air, messages = self._silence.is_dead_air(end), []
        for channel, reading in zip(self.channels, readings, strict=True):
            messages += channel.report(reading, (start, end), self._utterance_start, dead_air)
        return [*messages, *self._silence.one_way_events(end)]
