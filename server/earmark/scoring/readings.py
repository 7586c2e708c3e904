"""Interprets a row of the model's output: what has speech enough to score, and what is wrong."""

from earmark.engine.batcher import Reading
from earmark.runtime.manifest import Manifest
from earmark_client.wire import Bounds, Metrics, Resolution

LEAST_SPEECH_SECONDS = 0.4
LOW_LEVEL_DBFS = -42

_RESOLUTIONS: tuple[Resolution, ...] = ("chunk", "prefix", "utterance")
_LIKELY = 0.5
# Under this rate no input can be wideband, so the telephone band is no fault.
_WIDEBAND_RATE = 12_000


class Interpreter:
    def __init__(self, manifest: Manifest, sample_rate: int) -> None:
        self.chunk_seconds = manifest.chunk_seconds
        self._scores = {name: list(manifest.group(name).items()) for name in _RESOLUTIONS}
        self._low, self._high = manifest.group("mos_low"), manifest.group("mos_high")
        self._speech, self._level = manifest.group("speech"), manifest.group("level")
        faults = manifest.group("fault")
        narrow, wide = faults.pop("below_narrowband"), faults.pop("below_wideband")
        self._faults = faults | {"low_bandwidth": wide if sample_rate >= _WIDEBAND_RATE else narrow}
        self.nothing_heard: Reading = [0.0] * len(manifest.columns)

    def judged(self, reading: Reading) -> tuple[Resolution, ...]:
        if reading[self._speech["chunk"]] >= LEAST_SPEECH_SECONDS:
            return _RESOLUTIONS
        return _RESOLUTIONS[1:] if reading[self._speech["densest"]] >= LEAST_SPEECH_SECONDS else ()

    def scores(self, reading: Reading, resolution: Resolution) -> Metrics:
        return {name: reading[column] for name, column in self._scores[resolution]}

    def mos_interval(self, reading: Reading, resolution: Resolution) -> Bounds:
        return reading[self._low[resolution]], reading[self._high[resolution]]

    def level(self, reading: Reading, resolution: Resolution) -> float:
        return round(reading[self._level[resolution]], 1)

    def speech_seconds(self, reading: Reading) -> float:
        return reading[self._speech["prefix"]]

    def issues(self, reading: Reading) -> list[str]:
        found = [name for name, column in self._faults.items() if reading[column] > _LIKELY]
        return [*found, "low_level"] if self.level(reading, "chunk") < LOW_LEVEL_DBFS else found
