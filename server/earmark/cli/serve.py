"""`earmark serve`."""

import gc
import ipaddress
import logging
from dataclasses import replace
from typing import Annotated

import typer

from earmark.cli.common import Device, MetricSeconds, ModelFolder, Weights, plain_errors
from earmark.engine.capacity import MOST_CHANNELS, fitting_channels
from earmark.errors import InvalidParameterError
from earmark.measures.measure import Measuring
from earmark.runtime.model import SHIPPED_MODEL, Model
from earmark.settings import Settings

Text = str | None


def _count(help: str) -> typer.models.OptionInfo:
    return typer.Option(min=1, help=help)


def serve(
    host: str = "127.0.0.1",
    port: Annotated[int, typer.Option(min=0, max=65535, help="0 picks a free one.")] = 8000,
    device: Device = "auto",
    fp16: Annotated[
        bool, typer.Option("--fp16", help="On a card, run convolutions in half precision.")
    ] = False,
    model: ModelFolder = SHIPPED_MODEL,
    api_key: Annotated[
        Text, typer.Option(help="Keys that clients must send, comma-separated.")
    ] = None,
    allow_anonymous: Annotated[
        bool, typer.Option("--allow-anonymous", help="Go beyond loopback without a key.")
    ] = False,
    public_url: Annotated[
        Text, typer.Option(help="The address that vendors and browsers use.")
    ] = None,
    twilio_auth_token: Annotated[Text, typer.Option(help="To check Twilio's signature.")] = None,
    webhook_url: Annotated[Text, typer.Option(help="Where to post events and summaries.")] = None,
    webhook_secret: Annotated[Text, typer.Option(help="To sign those posts.")] = None,
    label_tags: Annotated[
        Text, typer.Option(help="Tags for Prometheus labels, comma-separated.")
    ] = None,
    max_label_values: Annotated[
        int, _count("Values of each such tag.")
    ] = Settings.max_label_values,
    max_channels: Annotated[
        int | None,
        typer.Option(
            min=1, help="Live channels at once.", show_default="what this machine carries"
        ),
    ] = None,
    max_uploads: Annotated[int, _count("Uploads in progress.")] = Settings.max_uploads,
    max_upload_mb: Annotated[int, _count("The largest upload.")] = Settings.max_upload_mb,
    drain_seconds: Annotated[
        float, typer.Option(min=0, help="How long calls may go on after SIGTERM.")
    ] = Settings.drain_seconds,
    metric_workers: Annotated[
        int, _count("Processes for measured metrics.")
    ] = Settings.metric_workers,
    metric_seconds: MetricSeconds = Measuring.seconds,
    weights: Weights = Measuring.weights,
) -> None:
    """Run the server."""
    from earmark.api import server

    logging.basicConfig(level=logging.INFO, format="%(asctime)s %(levelname)s %(message)s")
    logging.getLogger("httpx").setLevel(logging.WARNING)  # it would log the webhook's URL
    with plain_errors():
        settings = Settings(
            api_keys=_listed(api_key),
            allow_anonymous=allow_anonymous,
            public_url=public_url,
            twilio_auth_token=twilio_auth_token,
            webhook_url=webhook_url,
            webhook_secret=webhook_secret,
            log_results=True,
            label_tags=_listed(label_tags),
            max_label_values=max_label_values,
            max_channels=max_channels or MOST_CHANNELS,
            max_uploads=max_uploads,
            max_upload_mb=max_upload_mb,
            drain_seconds=drain_seconds,
            metric_workers=metric_workers,
            measuring=Measuring(weights, metric_seconds, device),
        )
        if not (settings.api_keys or allow_anonymous or _is_loopback(host)):
            raise InvalidParameterError(
                f"listening on {host} needs --api-key, or --allow-anonymous"
            )
        loaded = Model(model, device, settings.slots, fp16)
        settings = replace(settings, max_channels=max_channels or fitting_channels(loaded))
        runner, listener = server.Server(loaded, settings), server.listen(host, port)
    logging.info(
        "Serving %s with %s (%s), for %d channels, at %s",
        loaded.manifest.name,
        loaded.backend.provider,
        loaded.backend.setup,
        settings.max_channels,
        server.url_of(listener),
    )
    # Otherwise every full collection walks all that was imported, and live calls wait for it.
    gc.freeze()
    runner.run([listener])


def _listed(text: str | None) -> list[str]:
    return list(dict.fromkeys((text or "").replace(",", " ").split()))


def _is_loopback(host: str) -> bool:
    try:
        return host == "localhost" or ipaddress.ip_address(host).is_loopback
    except ValueError:
        return False
