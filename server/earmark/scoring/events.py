"""Says when a problem starts and ends, with hysteresis so that a borderline call does not flap."""

from earmark_client.wire import Event, Scores

POOR_BELOW_MOS = 2.5
RECOVERED_ABOVE_MOS = 2.8
_START_SECONDS = 1.0
_END_SECONDS = 2.0


class EventTracker:
    def __init__(self, channel: int) -> None:
        self._channel = channel
        self._active: set[str] = set()
        # For problems whose state is about to change: since when, and the seconds of evidence.
        self._changing: dict[str, tuple[float, float]] = {}

    def update(self, scores: Scores) -> list[Event]:
        present = set(scores.issues)
        if scores.chunk is None:
            # A pause shows nothing about the problems of speech, either way.
            present |= self._active - {"dead_air"}
        elif scores.chunk["mos"] < (
            RECOVERED_ABOVE_MOS if "poor_quality" in self._active else POOR_BELOW_MOS
        ):
            present.add("poor_quality")

        events, changing = [], {}
        for name in sorted(present ^ self._active):
            since, seconds = self._changing.get(name, (scores.start, 0.0))
            # The chunk outlasts speech, and one word cut off at the end of a turn is no problem.
            seconds += (scores.end - scores.start) * (scores.speech or name == "dead_air")
            if round(seconds, 3) >= (_START_SECONDS if name in present else _END_SECONDS):
                events.append(self._toggle(name, since))
            else:
                changing[name] = since, seconds
        self._changing = changing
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
