"""The two problems that take all of a call's channels to see: dead air and one-way audio."""

from collections.abc import Iterator
from dataclasses import dataclass

from earmark_client.wire import Event

DEAD_AIR_SECONDS = 5
DEAD_AIR_DBFS = -60
# A line that carries anything is louder than this, and A-law's idle pattern is quieter.
MUTE_DBFS = -70
# Longer once a leg has been heard, since a listener behind a noise gate is mute too.
ONE_WAY_SECONDS = {"never heard": 10, "heard before": 30}
_OTHER_SPEECH_SECONDS = 4


@dataclass
class _Line:
    last_signal: float = 0
    speech_elsewhere: float = 0
    one_way: bool = False


class Silence:
    def __init__(self) -> None:
        self._lines: dict[int, _Line] = {}
        self._last_sound = 0.0

    def expect(self, channel: int) -> None:
        self._lines.setdefault(channel, _Line())

    def hear(self, channel: int, start: float, end: float, power: float, speaking: bool) -> None:
        if speaking or power > 10 ** (DEAD_AIR_DBFS / 10):
            self._last_sound = max(self._last_sound, end)
        if power > 10 ** (MUTE_DBFS / 10):
            self._lines[channel].last_signal, self._lines[channel].speech_elsewhere = end, 0
        for other, line in self._lines.items():
            if speaking and other != channel:
                line.speech_elsewhere += end - start

    def is_dead_air(self, now: float) -> bool:
        return now - self._last_sound >= DEAD_AIR_SECONDS

    def one_way_events(self, now: float, closing: bool = False) -> Iterator[Event]:
        """On the mute channel of a call that has two."""
        for channel, line in self._lines.items() if len(self._lines) == 2 else ():
            patience = ONE_WAY_SECONDS["heard before" if line.last_signal else "never heard"]
            mute = now - line.last_signal >= patience or line.one_way
            one_way = mute and line.speech_elsewhere >= _OTHER_SPEECH_SECONDS and not closing
            if one_way != line.one_way:
                line.one_way = one_way
                time = line.last_signal if one_way else now
                yield Event(
                    channel=channel,
                    name="one_way_audio",
                    state="started" if one_way else "ended",
                    time=time,
                )
