"""`earmark serve`."""

import gc
import logging
from typing import Annotated

import typer

from earmark.cli.common import Device, ModelFolder, plain_errors
from earmark.runtime.model import SHIPPED_MODEL, Model
from earmark.settings import Limits


def serve(
    host: str = "127.0.0.1",
    port: Annotated[int, typer.Option(min=0, max=65535, help="0 picks a free one.")] = 8000,
    device: Device = "auto",
    model: ModelFolder = SHIPPED_MODEL,
    max_channels: Annotated[
        int, typer.Option(min=1, help="Live channels at once.")
    ] = Limits.max_channels,
    max_uploads: Annotated[
        int, typer.Option(min=1, help="Uploads in progress.")
    ] = Limits.max_uploads,
    max_upload_mb: Annotated[int, typer.Option(min=1)] = Limits.max_upload_mb,
) -> None:
    """Run the server."""
    from earmark.api import server

    logging.basicConfig(level=logging.INFO, format="%(asctime)s %(levelname)s %(message)s")
    with plain_errors():
        loaded = Model(model, device)
        runner = server.create_server(loaded, Limits(max_channels, max_uploads, max_upload_mb))
        listener = server.listen(host, port)
    logging.info(
        "Serving %s with %s at %s", loaded.manifest.name, loaded.provider, server.url_of(listener)
    )
    # Otherwise every full collection walks all that was imported, and live calls wait for it.
    gc.freeze()
    runner.run([listener])
