"""The parts of `earmark bench`, each as lines of a table."""

from collections.abc import Iterator
from contextlib import AbstractContextManager
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from earmark.bench import engine, loads, requests
from earmark.bench.formats import FORMATS
from earmark.bench.replica import Replica, start_bare_socket, start_replica
from earmark.errors import DeviceError
from earmark.runtime.agreement import MOST_DIFFERENCE, largest_difference
from earmark.runtime.backend import CUDA_SETUPS, Setup
from earmark.runtime.model import DeviceChoice, Model
from earmark.settings import Settings

Lines = Iterator[str]

_MOST_CALLS = 5000
_FORMAT_CHANNELS = 160
_CONNECTIONS = 100_000
_LIVE_HEADER = "  calls  p50 ms  p99 ms  server CPU  MB per call  keeps up"


@dataclass(frozen=True)
class Bench:
    calls: list[int]
    seconds: int
    frame_ms: int
    long_minutes: int
    device: DeviceChoice
    model: Path

    def latency(self) -> Lines:
        yield f"Real-time calls, 16 kHz in {self.frame_ms} ms frames, scored twice a second"
        yield _LIVE_HEADER
        for count in self.calls:
            # A fresh server, so that one round's freed memory does not hide the next one's.
            with self._server(count) as replica:
                yield _row(loads.live_calls(replica, count, self.seconds, self.frame_ms))

    def long(self) -> Lines:
        with self._server() as replica:
            parts = zip(*loads.long_call(replica, self.long_minutes), strict=True)
            yield f"One call of {self.long_minutes} min, in sixths"
            for name, values in zip(
                ("ms per chunk", "median mos", "server MB"), parts, strict=True
            ):
                yield f"  {name:12}" + "".join(f"{value:8.2f}" for value in values)
            seconds = 60 * min(60, self.long_minutes)
            speed = seconds / requests.upload(replica, seconds).seconds
            yield f"Upload of {seconds // 60} min: {speed:.0f} s of audio per second"
            cores = "one core" if replica.pinned else "any core (this system cannot pin it)"
            yield f"The server ran on {cores}, and was ready in {replica.ready_seconds:.1f} s"

    def capacity(self) -> Lines:
        def keeps_up(bare: bool, count: int) -> bool:
            with start_bare_socket() if bare else self._server(count) as replica:
                return loads.live_calls(replica, count, self.seconds, self.frame_ms).keeps_up

        ours = loads.capacity(partial(keeps_up, False), max(self.calls), _MOST_CALLS)
        bare = loads.capacity(partial(keeps_up, True), max(1, 3 * ours), _MOST_CALLS)
        yield (
            f"Most calls in {self.frame_ms} ms frames: {ours}, "
            f"which is {ours / max(1, bare):.0%} of the bare socket's {bare}"
        )

    def overload(self) -> Lines:
        with start_replica(f"--device={self.device}", f"--model={self.model}") as replica:
            offered = 2 * replica.channel_limit()
            yield f"{offered} calls offered to a server with the default limit"
            yield _LIVE_HEADER
            yield _row(loads.live_calls(replica, offered, self.seconds, self.frame_ms))

    def formats(self) -> Lines:
        yield f"{_FORMAT_CHANNELS} channels in {self.frame_ms} ms frames"
        yield f"{'':14}{_LIVE_HEADER}"
        for name, format in FORMATS.items():
            with self._server() as replica:
                count = _FORMAT_CHANNELS // format.channels
                live = loads.live_calls(replica, count, self.seconds, self.frame_ms, format)
            yield f"{name:14}{_row(live)}"

    def requests(self) -> Lines:
        yield f"{'Request':36}       ms  audio per s  peak MB"
        with self._server(_MOST_CALLS) as replica:
            for what, seconds, audio, megabytes in requests.all_requests(replica):
                speed = f"{audio / seconds:.0f}" if audio else ""
                yield f"{what:36}{1000 * seconds:9.1f}{speed:>13}{megabytes:9.0f}"

    def churn(self) -> Lines:
        with self._server() as replica:
            megabytes = loads.short_connections(replica, _CONNECTIONS)
            yield f"Server MB over {_CONNECTIONS} short calls:" + "".join(
                f"{value:8.1f}" for value in megabytes
            )

    def engine(self) -> Lines:
        model = Model(self.model, self.device, max(engine.SIZES))
        yield f"The server would use: {model.backend.setup}"
        reference = model.open_backend(Setup("cpu"))
        for setup in CUDA_SETUPS if model.device == "cuda" else [reference.setup]:
            try:
                backend = model.open_backend(setup)
            except DeviceError as error:
                yield f"{setup}: {error}"
                continue
            moved = largest_difference(backend, reference)
            verdict = "within" if moved <= MOST_DIFFERENCE else "NOT within"
            yield f"{setup}: {moved:.4f} from the CPU's scores, {verdict} {MOST_DIFFERENCE}"
            for timed in engine.step_times(model, backend):
                yield f"  batch {timed.size:4}{timed.milliseconds:9.2f} ms{timed.calls:8} calls"
        moved, speed = engine.dnsmos(model.device)
        yield f"Measured DNSMOS: {moved:.4f} from the CPU's, {speed:.0f} s of audio per second"

    def _server(self, channels: int = Settings.max_channels) -> AbstractContextManager[Replica]:
        flags = (f"--device={self.device}", f"--model={self.model}", f"--max-channels={channels}")
        return start_replica(*flags)


def _row(live: loads.LiveFigures) -> str:
    return (
        f"{live.admitted:7}{live.p50_ms:8.1f}{live.p99_ms:8.1f}{live.cpu_share:12.0%}"
        f"{live.megabytes_per_call:13.2f}  {'yes' if live.keeps_up else 'no'}"
    )
