"""`earmark score`: files, without a server."""

import asyncio
import json
from pathlib import Path
from typing import Annotated

import typer

from earmark.cli.common import Device, Json, ModelFolder, plain_errors
from earmark.cli.view import show_result
from earmark.engine.batcher import Batcher
from earmark.errors import EarmarkError
from earmark.runtime.model import SHIPPED_MODEL, Model
from earmark.scoring.upload import score_file


def score(
    files: list[Path],
    as_json: Json = False,
    timeline: Annotated[
        bool, typer.Option("--timeline", help="JSON, with every interval.")
    ] = False,
    device: Device = "auto",
    model: ModelFolder = SHIPPED_MODEL,
) -> None:
    """Score audio files. A bad file is named, and the rest are still scored."""
    with plain_errors():
        if not asyncio.run(_score_all(Model(model, device), files, as_json or timeline, timeline)):
            raise SystemExit(1)


async def _score_all(model: Model, paths: list[Path], as_json: bool, timeline: bool) -> bool:
    all_scored = True
    with Batcher(model) as batcher:
        for path in paths:
            name = typer.format_filename(path)
            try:
                with path.open("rb") as file:
                    result = await score_file(batcher, file, timeline)
            except (EarmarkError, OSError) as error:
                typer.echo(f"earmark: {name}: {getattr(error, 'strerror', error)}", err=True)
                all_scored = False
                continue
            if as_json:
                left_out = None if timeline else {"channels": {"__all__": {"timeline"}}}
                typer.echo(json.dumps({"file": name, **result.model_dump(exclude=left_out)}))
                continue
            for channel in result.channels:
                show_result(
                    f"{name} [{channel.channel}]" if len(result.channels) > 1 else name, channel
                )
    return all_scored
