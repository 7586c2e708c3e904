"""`earmark demo`: a server, and a call that goes bad and recovers."""

import asyncio

import numpy as np

from earmark.audio import SAMPLE_RATE
from earmark.cli.common import Device, plain_errors
from earmark.cli.stream import PIECE_SECONDS, Fast, play
from earmark.cli.view import LiveView
from earmark.runtime.model import Model
from earmark.samples import demo_call, demo_caption
from earmark.settings import Settings
from earmark_client import AsyncClient


def demo(fast: Fast = False, device: Device = "auto") -> None:
    """Watch scores fall and recover on a sample call. Needs no network."""
    from earmark.api.server import running_server

    audio, size = demo_call(), round(PIECE_SECONDS * SAMPLE_RATE)
    pieces = np.split(audio, range(size, len(audio), size))
    with plain_errors(), running_server(Model(device=device), Settings()) as url:
        asyncio.run(play(AsyncClient(url), pieces, {}, fast, LiveView(demo_caption)))
