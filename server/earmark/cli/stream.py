"""`earmark stream`: plays a file to a server as if it were a call."""

import asyncio
import time
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Annotated

import typer

from earmark.audio import Samples
from earmark.audio.files import open_audio, open_path
from earmark.cli.common import ApiKey, Json, Url, plain_errors
from earmark.cli.view import LiveView
from earmark.errors import EarmarkError
from earmark_client import AsyncClient, AsyncStream, wire
from earmark_client.protocol import DEFAULT_URL, Options

PIECE_SECONDS = 0.1

Fast = Annotated[bool, typer.Option("--fast", help="Send at once, not in real time.")]


async def play(
    client: AsyncClient,
    pieces: Iterable[Samples],
    options: Options,
    fast: bool,
    show: Callable[[wire.Message], None],
) -> None:
    async def send(stream: AsyncStream) -> None:
        due = time.monotonic()
        for piece in pieces:
            due += len(piece) / stream.ready.sample_rate
            await asyncio.sleep(0 if fast else due - time.monotonic())
            await stream.send(piece.astype("<f4").tobytes())
        await stream.finish()

    options["encoding"] = "pcm_f32le"
    try:
        async with client.stream(**options) as stream, asyncio.TaskGroup() as tasks:
            show(stream.ready)
            tasks.create_task(send(stream))
            async for message in stream:
                show(message)
    except OSError as error:
        raise EarmarkError(
            f"cannot reach {client.url} ({error}); is `earmark serve` running?"
        ) from error


def stream(
    file: Annotated[Path, typer.Argument(exists=True, dir_okay=False)],
    url: Url = DEFAULT_URL,
    api_key: ApiKey = None,
    interval_ms: int = 500,
    fast: Fast = False,
    as_json: Json = False,
) -> None:
    """Stream a file to a running server, and watch its scores arrive."""
    show = (lambda message: typer.echo(message.model_dump_json())) if as_json else LiveView()
    with plain_errors(), open_path(file) as handle, open_audio(handle) as audio:
        options = Options(
            sample_rate=audio.sample_rate, channels=audio.channels, interval_ms=interval_ms
        )
        asyncio.run(
            play(
                AsyncClient(url, api_key),
                audio.pieces(2 if fast else PIECE_SECONDS),
                options,
                fast,
                show,
            )
        )
