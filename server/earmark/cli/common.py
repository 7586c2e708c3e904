"""Options and error handling that the commands share."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated

import typer
from websockets.exceptions import WebSocketException

from earmark.errors import EarmarkError
from earmark.runtime.model import DeviceChoice
from earmark_client import ServerError

Device = Annotated[
    DeviceChoice, typer.Option(help="auto uses CUDA when it works; cuda never falls back.")
]
ModelFolder = Annotated[
    Path, typer.Option("--model", help="An exported model.", show_default="the shipped one")
]
Url = Annotated[str, typer.Option(help="The server.")]
ApiKey = Annotated[str | None, typer.Option(help="If the server needs one.")]
Jobs = Annotated[int, typer.Option(min=1, help="Worker processes.", show_default="one per core")]
Weights = Annotated[
    Path,
    typer.Option(
        help="The folder of SCOREQ's and UTMOS's weights.", show_default="~/.cache/earmark"
    ),
]
MetricSeconds = Annotated[
    float, typer.Option(min=0.001, help="The time limit for one measured metric.")
]
Json = Annotated[bool, typer.Option("--json", help="Print JSON Lines.")]


@contextmanager
def plain_errors() -> Iterator[None]:
    try:
        yield
    except* (EarmarkError, ServerError, WebSocketException, OSError) as group:
        error = group.exceptions[0]
        if not isinstance(error, BrokenPipeError):
            typer.echo(f"earmark: {error}", err=True)
        raise SystemExit(1) from None
