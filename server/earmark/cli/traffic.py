"""`earmark traffic`: sample calls from good and bad carriers, to fill the dashboards."""

import asyncio
import time
from collections.abc import Callable
from functools import partial
from typing import Annotated

import numpy as np
import typer

from earmark import samples
from earmark.audio import SAMPLE_RATE, Samples
from earmark.cli.common import ApiKey, Url, plain_errors
from earmark.cli.stream import PIECE_SECONDS, play
from earmark_client import AsyncClient
from earmark_client.protocol import DEFAULT_URL

_CARRIERS: dict[str, Callable[[Samples], Samples]] = {
    "clean": np.copy,
    "noisy": partial(samples.add_noise, snr_db=18),
    "lossy": samples.lose_packets,
}


def traffic(
    url: Url = DEFAULT_URL,
    api_key: ApiKey = None,
    minutes: Annotated[
        float, typer.Option(min=0, max=1440, help="When to stop placing calls.")
    ] = 10,
    lines: Annotated[int, typer.Option(min=1, max=50, help="Calls at once for each carrier.")] = 2,
) -> None:
    """Play sample calls to a server, tagged with a clean, a noisy and a lossy `carrier`."""
    client, until = AsyncClient(url, api_key), time.monotonic() + 60 * minutes

    async def line(carrier: str) -> None:
        audio = _CARRIERS[carrier](samples.speech())
        pieces = np.array_split(audio, round(len(audio) / SAMPLE_RATE / PIECE_SECONDS))
        while time.monotonic() < until:
            await play(client, pieces, {"tags": {"carrier": carrier}}, False, lambda _: None)

    async def all_lines() -> None:
        await asyncio.gather(*(line(carrier) for carrier in _CARRIERS for _ in range(lines)))

    with plain_errors():
        asyncio.run(all_lines())
