"""Times what is not a live call: uploads, measured metrics, accent, and the status routes."""

import importlib.util
import statistics
import time
from collections.abc import Iterator
from typing import Any, NamedTuple

from earmark.accent.dictionary import open_jtalk
from earmark.audio import SAMPLE_RATE
from earmark.bench.callers import connected
from earmark.bench.formats import WIDEBAND, call_audio, encoded
from earmark.bench.replica import Replica

_OPEN_CALLS = 2000
_SENTENCE = "今日は天気がいいので、近くの公園まで歩いて行こうと思います。"


class Timing(NamedTuple):
    what: str
    seconds: float
    audio_seconds: float | None
    """Summed over the channels."""
    megabytes: float
    """The server's peak so far."""


def _timed(replica: Replica, what: str, audio: float | None, route: str, **request: Any) -> Timing:
    """The median of up to five after a first, which warms up. Long audio is sent only once."""
    times: list[float] = []
    while len(times) < 6 and (sum(times[1:]) < 1 and (audio or 0) * len(times) < 300):
        started = time.perf_counter()
        replica.http.request("POST" if request else "GET", route, **request).raise_for_status()
        times.append(time.perf_counter() - started)
    return Timing(
        what, statistics.median(times[1:] or times), audio, replica.usage().peak_megabytes
    )


def upload(
    replica: Replica,
    seconds: int,
    format: str = "WAV",
    rate: int = SAMPLE_RATE,
    channels: int = 1,
    metrics: str = "",
) -> Timing:
    file = encoded(call_audio(seconds, rate, channels), rate, format)
    what = f"{format}, {rate / 1000:g} kHz{' stereo' * (channels > 1)}, {seconds} s {metrics}"
    request = {"files": {"file": file}, "data": {"metrics": metrics}}
    return _timed(replica, what, seconds * channels, "/v1/score", **request)


def all_requests(replica: Replica) -> Iterator[Timing]:
    for seconds in (5, 360):
        yield upload(replica, seconds)
    yield upload(replica, 3600)
    yield upload(replica, 360, rate=8000)
    yield upload(replica, 360, rate=48_000, channels=2)
    for format in ("FLAC", "MP3"):
        yield upload(replica, 360, format, 44_100)
    for metrics in ("dnsmos_ovrl", "plcmos"):
        for seconds in (5, 60):
            yield upload(replica, seconds, metrics=metrics)
    if importlib.util.find_spec("pyopenjtalk"):
        yield from _accent(replica)
    with connected(replica.url, WIDEBAND, _OPEN_CALLS):
        for route in ("/metrics", "/v1/streams"):
            yield _timed(replica, f"{route}, {_OPEN_CALLS} calls open", None, route)


def _accent(replica: Replica) -> Iterator[Timing]:
    wave, rate = open_jtalk().tts(_SENTENCE)
    for repeats in (1, 60):
        audio = (wave / 32768).astype("float32")[None].repeat(repeats, 0).reshape(-1, 1)
        request = {"files": {"file": encoded(audio, rate, "WAV")}}
        seconds, text = len(audio) / rate, {"text": _SENTENCE * repeats}
        yield _timed(
            replica, f"accent, {seconds:.1f} s", seconds, "/v1/accent", data=text, **request
        )
