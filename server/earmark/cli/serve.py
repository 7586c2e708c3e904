"""`earmark serve`."""

import gc
import logging
from typing import Annotated

import typer

from earmark.cli.common import Device, MetricSeconds, ModelFolder, Weights, plain_errors
from earmark.measures.measure import Measuring
from earmark.runtime.model import SHIPPED_MODEL, Model
from earmark.settings import Settings


def serve(
    host: str = "127.0.0.1",
    port: Annotated[int, typer.Option(min=0, max=65535, help="0 picks a free one.")] = 8000,
    device: Device = "auto",
    model: ModelFolder = SHIPPED_MODEL,
    max_channels: Annotated[
        int, typer.Option(min=1, help="Live channels at once.")
    ] = Settings.max_channels,
    max_uploads: Annotated[
        int, typer.Option(min=1, help="Uploads in progress.")
    ] = Settings.max_uploads,
    max_upload_mb: Annotated[int, typer.Option(min=1)] = Settings.max_upload_mb,
    metric_workers: Annotated[
        int, typer.Option(min=1, help="Processes for measured metrics.")
    ] = Settings.metric_workers,
    metric_seconds: MetricSeconds = Measuring.seconds,
    weights: Weights = Measuring.weights,
) -> None:
    """Run the server."""
    from earmark.api import server

    logging.basicConfig(level=logging.INFO, format="%(asctime)s %(levelname)s %(message)s")
    with plain_errors():
        loaded = Model(model, device)
        runner = server.create_server(
            loaded,
            Settings(
                max_channels,
                max_uploads,
                max_upload_mb,
                metric_workers,
                Measuring(weights, metric_seconds),
            ),
        )
        listener = server.listen(host, port)
    logging.info(
        "Serving %s with %s at %s", loaded.manifest.name, loaded.provider, server.url_of(listener)
    )
    # Otherwise every full collection walks all that was imported, and live calls wait for it.
    gc.freeze()
    runner.run([listener])
