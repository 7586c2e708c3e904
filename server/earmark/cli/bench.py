"""`earmark bench`."""

import asyncio
from typing import Annotated

import typer

from earmark.cli.common import Device, ModelFolder, plain_errors
from earmark.runtime.model import SHIPPED_MODEL

# Half an interval: a server that is falling behind passes this within seconds.
_KEEPING_UP_P99_MS = 250


def bench(
    calls: Annotated[
        list[int] | None,
        typer.Option(min=1, help="Calls at once. May be repeated.", show_default="1, 80, 160, 180"),
    ] = None,
    seconds: Annotated[int, typer.Option(min=1, max=600, help="Length of each round.")] = 15,
    frame_ms: Annotated[int, typer.Option(min=10, max=500)] = 20,
    long_minutes: Annotated[
        int, typer.Option(min=1, max=600, help="Length of the long call and the upload.")
    ] = 60,
    device: Device = "auto",
    model: ModelFolder = SHIPPED_MODEL,
) -> None:
    """Start a server on one core, and measure it over real sockets."""
    from earmark.bench import loads
    from earmark.bench.replica import start_replica

    calls = calls or [1, 80, 160, 180]
    flags = (f"--device={device}", f"--model={model}", f"--max-channels={2 * max(calls)}")
    with plain_errors():
        typer.echo(f"Real-time calls, 16 kHz in {frame_ms} ms frames, scored twice a second")
        typer.echo("  calls  p50 ms  p99 ms  server CPU  MB per call  keeps up")
        for count in calls:
            # A fresh server, so that one round's freed memory does not hide the next one's.
            with start_replica(*flags) as replica:
                live = asyncio.run(loads.live_calls(replica, count, seconds, frame_ms))
            keeps_up = live.answered_share == 1 and live.p99_ms < _KEEPING_UP_P99_MS
            typer.echo(
                f"{count:7}{live.p50_ms:8.1f}{live.p99_ms:8.1f}{live.cpu_share:12.0%}"
                f"{live.megabytes_per_call:13.2f}  {'yes' if keeps_up else 'no'}"
            )
        with start_replica(*flags) as replica:
            costs, memory = zip(*asyncio.run(loads.long_call(replica, long_minutes)), strict=True)
            typer.echo(f"One call of {long_minutes} min, in sixths")
            typer.echo("  ms per chunk" + "".join(f"{value:8.2f}" for value in costs))
            typer.echo("  server MB   " + "".join(f"{value:8.1f}" for value in memory))
            speed = loads.upload_speed(replica, 60 * long_minutes)
            typer.echo(f"Upload of {long_minutes} min: {speed:.0f} s of audio per second")
            cores = "one core" if replica.pinned else "any core (this system cannot pin it)"
            typer.echo(f"The server ran on {cores}, and was ready in {replica.ready_seconds:.1f} s")
