"""What the blocking and the asyncio client share. No I/O."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from os import PathLike
from pathlib import Path
from typing import Annotated, Any, TypedDict
from urllib.parse import urlencode

import httpx
from pydantic import Field, TypeAdapter, ValidationError
from websockets.exceptions import ConnectionClosed

from earmark_client import wire

DEFAULT_URL = "http://127.0.0.1:8000"

# An unbounded queue, so that sending everything before reading anything cannot deadlock.
# No ping timeout, since a pong waits behind the audio of a sender faster than real time.
SOCKET_SETTINGS: dict[str, Any] = {"compression": None, "max_queue": None, "ping_timeout": None}

File = str | PathLike[str]

END_UTTERANCE = wire.Control(type="end_utterance").model_dump_json()
KEEPALIVE = wire.Control(type="keepalive").model_dump_json()
CLOSE = wire.Control(type="close").model_dump_json()

_MESSAGES: TypeAdapter[wire.Message | wire.Error] = TypeAdapter(
    Annotated[wire.Message | wire.Error, Field(discriminator="type")]
)


class Options(TypedDict, total=False):
    sample_rate: int
    encoding: wire.Encoding
    channels: int
    interval_ms: int
    stream_id: str
    tags: Mapping[str, str]


class ServerError(Exception):
    """The server refused a request or ended a stream."""

    def __init__(self, code: str, message: str) -> None:
        super().__init__(message)
        self.code = code


def stream_url(base: str, options: Options) -> str:
    query = {name: value for name, value in options.items() if name != "tags"}
    query |= {f"tag.{name}": value for name, value in options.get("tags", {}).items()}
    scheme_end = base.removeprefix("http").removeprefix("ws")
    return f"ws{scheme_end.rstrip('/')}/v1/stream?{urlencode(query)}"


@contextmanager
def score_request(
    base: str, path: File, reference: File | None, metrics: Sequence[str]
) -> Iterator[dict[str, Any]]:
    with ExitStack() as stack:
        paths = {"file": path} | ({"reference": reference} if reference else {})
        yield {
            "url": f"{base.rstrip('/')}/v1/score",
            "files": {name: stack.enter_context(Path(p).open("rb")) for name, p in paths.items()},
            "data": {"metrics": metrics if isinstance(metrics, str) else ",".join(metrics)},
            # An answer takes as long as its file needs.
            "timeout": httpx.Timeout(None, connect=10),
        }


def split_audio(audio: bytes) -> Iterator[bytes]:
    for start in range(0, len(audio), wire.MAX_MESSAGE_BYTES):
        yield audio[start : start + wire.MAX_MESSAGE_BYTES]


def parse_message(text: str | bytes) -> wire.Message:
    message = _MESSAGES.validate_json(text)
    if isinstance(message, wire.Error):
        raise ServerError(message.code, message.message)
    return message


def explain(closed: ConnectionClosed) -> ServerError:
    """The server repeats its error in the close frame, for a sender that is not reading."""
    code, found, message = (closed.rcvd.reason if closed.rcvd else "").partition(": ")
    return ServerError(code, message) if found else ServerError("connection_closed", str(closed))


def parse_ready(text: str | bytes) -> wire.Ready:
    message = parse_message(text)
    if not isinstance(message, wire.Ready):
        raise ServerError("unexpected_message", f"the stream began with {message.type}")
    return message


def parse_result(response: httpx.Response) -> wire.FileResult:
    if response.is_success:
        return wire.FileResult.model_validate_json(response.content)
    try:
        problem = wire.ErrorResponse.model_validate_json(response.content).error
    except ValidationError:  # a proxy's own error page
        raise ServerError("http_error", f"HTTP {response.status_code}") from None
    raise ServerError(problem.code, problem.message)
