"""One channel of a call: its slot in the model, and the messages that its readings give rise to."""

from earmark.engine.batcher import Reading
from earmark.runtime.slots import Slot
from earmark.scoring.events import EventTracker
from earmark.scoring.readings import Interpreter
from earmark.scoring.tally import Tally, combine
from earmark_client.wire import ChannelResult, ChannelScores, Event, Scores

_SPEAKING_SECONDS = 0.05


class Channel:
    def __init__(self, index: int, slot: Slot, interpreter: Interpreter) -> None:
        self.index, self.slot, self._interpreter = index, slot, interpreter
        self.reading = interpreter.nothing_heard
        self.events = EventTracker(index)
        self.tally = Tally(interpreter.chunk_seconds)
        self._finished = self._utterance_so_far()

    def is_speaking(self, reading: Reading) -> bool:
        """Between the last reading and this one."""
        interpreter = self._interpreter
        spoken = interpreter.speech_seconds(reading) - interpreter.speech_seconds(self.reading)
        return spoken >= _SPEAKING_SECONDS and "chunk" in interpreter.judged(reading)

    def report(
        self, reading: Reading, span: tuple[float, float], utterance_start: float, dead_air: bool
    ) -> list[Scores | Event]:
        interpreter, speaking = self._interpreter, self.is_speaking(reading)
        self.reading = reading
        judged = interpreter.judged(reading)
        metrics = {resolution: interpreter.scores(reading, resolution) for resolution in judged}
        has_chunk = "chunk" in judged
        scores = Scores(
            channel=self.index,
            start=span[0],
            end=span[1],
            speech=speaking,
            chunk=metrics.get("chunk"),
            prefix=metrics.get("prefix"),
            utterance=metrics.get("utterance"),
            mos_interval={
                resolution: interpreter.mos_interval(reading, resolution) for resolution in judged
            },
            level_dbfs=interpreter.level(reading, "chunk") if has_chunk else None,
            issues=interpreter.issues(reading) if has_chunk else ["dead_air"] * dead_air,
        )
        self.tally.add(scores, utterance_start)
        return [scores, *self.events.update(scores)]

    def end_utterance(self) -> ChannelScores:
        final = self._utterance_so_far()
        self._finished = combine(self._finished, final)
        self.slot.reset()
        self.reading = self._interpreter.nothing_heard
        return final

    def so_far(self) -> ChannelScores:
        return combine(self._finished, self._utterance_so_far())

    def result(self) -> ChannelResult:
        return self.tally.result(self.so_far())

    def _utterance_so_far(self) -> ChannelScores:
        interpreter, reading = self._interpreter, self.reading
        if not interpreter.judged(reading):
            return ChannelScores(
                channel=self.index,
                speech_seconds=0,
                scores=None,
                mos_interval=None,
                level_dbfs=None,
            )
        return ChannelScores(
            channel=self.index,
            speech_seconds=interpreter.speech_seconds(reading),
            scores=interpreter.scores(reading, "prefix"),
            mos_interval=interpreter.mos_interval(reading, "prefix"),
            level_dbfs=interpreter.level(reading, "prefix"),
        )
