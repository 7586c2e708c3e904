"""`earmark bench`."""

from enum import StrEnum
from typing import Annotated

import typer

from earmark.cli.common import Device, ModelFolder, plain_errors
from earmark.runtime.model import SHIPPED_MODEL


class Part(StrEnum):
    latency = "latency"
    long = "long"
    capacity = "capacity"
    overload = "overload"
    formats = "formats"
    requests = "requests"
    churn = "churn"
    engine = "engine"


def bench(
    parts: Annotated[list[Part] | None, typer.Argument(show_default="latency long")] = None,
    calls: Annotated[
        list[int] | None,
        typer.Option(min=1, help="Calls at once. May be repeated.", show_default="1, 80, 160, 250"),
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
    from earmark.bench.parts import Bench

    run = Bench(calls or [1, 80, 160, 250], seconds, frame_ms, long_minutes, device, model)
    with plain_errors():
        for part in parts or [Part.latency, Part.long]:
            for line in getattr(run, part)():
                typer.echo(line)
