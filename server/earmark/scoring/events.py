"""Says when a problem starts and ends, with hysteresis so that a borderline call does not flap."""

from earmark_client.wire import Event, Scores

POOR_BELOW_MOS = 2.5
RECOVERED_ABOVE_MOS = 2.8
# An issue must outlast a chunk, since one blemish in clean speech stays in the chunk that long.
_ISSUE_START_SECONDS = 3.0
_START_SECONDS = {"poor_quality": 1.0, "dead_air": 1.0}
_END_SECONDS = 2.0


class EventTracker:
    def __init__(self, channel: int) -> None:
        self._channel = channel
        self._active: set[str] = set()
        # For problems whose state is about to change: since when, and the seconds of evidence.
        self._changing: dict[str, tuple[float, float]] = {}

    def update(self, scores: Scores) -> list[Event]:
        present = set(scores.issues)
        threshold = RECOVERED_ABOVE_MOS if "poor_quality" in self._active else POOR_BELOW_MOS
        if scores.chunk and scores.chunk["mos"] < threshold:
            present.add("poor_quality")

        events = []
        for name in sorted(present | self._active | self._changing.keys()):
            # A pause shows nothing about the problems of speech, either way.
            if not scores.speech and name != "dead_air":
                continue
            since, seconds = self._changing.pop(name, (scores.start, 0.0))
            if (name in present) == (name in self._active):
                continue
            seconds += scores.end - scores.start
            needed = _START_SECONDS.get(name, _ISSUE_START_SECONDS)
            if round(seconds, 3) >= (needed if name in present else _END_SECONDS):
                events.append(self._toggle(name, since))
            else:
                self._changing[name] = since, seconds
        return events

    def close(self, time: float) -> list[Event]:
        return [self._toggle(name, time) for name in sorted(self._active)]

    def _toggle(self, name: str, time: float) -> Event:
        self._active ^= {name}
        return Event(
            channel=self._channel,
            name=name,
            state="started" if name in self._active else "ended",
            time=time,
        )
