"""The benchmark's yardstick: FastAPI on uvicorn, receiving 16 kHz frames and scoring nothing."""

import gc
import sys
from contextlib import suppress

import uvicorn
from fastapi import FastAPI, WebSocket

from earmark.api.server import listen, url_of

_INTERVAL_BYTES = 16_000

app = FastAPI()


@app.websocket("/v1/stream")
async def stream(socket: WebSocket) -> None:
    await socket.accept()
    received = answered = 0
    async for frame in socket.iter_bytes():
        received += len(frame)
        while received >= (answered + 1) * _INTERVAL_BYTES:
            answered += 1
            await socket.send_text(f'{{"type":"scores","channel":0,"end":{answered / 2}}}')


if __name__ == "__main__":
    listener = listen("127.0.0.1", 0)
    print(f"Serving nothing at {url_of(listener)}", file=sys.stderr, flush=True)
    gc.freeze()
    config = uvicorn.Config(app, ws="websockets-sansio", log_level="critical", ws_ping_timeout=None)
    with suppress(KeyboardInterrupt):
        uvicorn.Server(config).run([listener])
