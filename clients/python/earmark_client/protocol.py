"""What the blocking and the asyncio client share. No I/O."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, ExitStack, contextmanager
from os import PathLike
from pathlib import Path
from typing import Annotated, Any, TypedDict, TypeVar
from urllib.parse import quote, urlencode

import httpx
from pydantic import BaseModel, Field, TypeAdapter, ValidationError
from websockets.exceptions import ConnectionClosed, InvalidStatus

from earmark_client import wire

DEFAULT_URL = "http://127.0.0.1:8000"

# An unbounded queue, so that sending everything before reading anything cannot deadlock.
# No ping timeout, since a pong waits behind the audio of a sender faster than real time.
_SOCKET_SETTINGS: dict[str, Any] = {"compression": None, "max_queue": None, "ping_timeout": None}

File = str | PathLike[str]
Answer = TypeVar("Answer", bound=BaseModel)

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


class Endpoint:
    """A server's address and key, and the requests that go to it."""

    def __init__(self, url: str = DEFAULT_URL, api_key: str | None = None) -> None:
        after_scheme = url.removeprefix("http").removeprefix("ws").rstrip("/")
        self.url, self._socket_url = f"http{after_scheme}", f"ws{after_scheme}"
        self._headers = {"Authorization": f"Bearer {api_key}"} if api_key else {}

    def _stream_request(self, options: Options) -> dict[str, Any]:
        query = {name: value for name, value in options.items() if name != "tags"}
        return self._socket_request(f"stream?{urlencode(query | _tag_query(options.get('tags')))}")

    def _watch_request(self, stream_id: str) -> dict[str, Any]:
        return self._socket_request(f"streams/{quote(stream_id, safe='')}/watch")

    def _socket_request(self, path: str) -> dict[str, Any]:
        return {
            "uri": f"{self._socket_url}/v1/{path}",
            "additional_headers": self._headers,
            **_SOCKET_SETTINGS,
        }

    def _streams_request(self, tags: Mapping[str, str] | None) -> dict[str, Any]:
        return {
            "url": f"{self.url}/v1/streams",
            "params": _tag_query(tags),
            "headers": self._headers,
        }

    def _score_request(
        self, path: File, reference: File | None, metrics: Sequence[str]
    ) -> AbstractContextManager[dict[str, Any]]:
        paths = {"file": path} | ({"reference": reference} if reference else {})
        return self._upload_request("score", paths, {"metrics": _joined(metrics, ",")})

    def _accent_request(
        self, path: File, text: str, moras: Sequence[str], accents: str
    ) -> AbstractContextManager[dict[str, Any]]:
        fields = {"text": text, "moras": _joined(moras, ""), "accents": accents}
        return self._upload_request("accent", {"file": path}, fields)

    @contextmanager
    def _upload_request(
        self, route: str, paths: Mapping[str, File], fields: Mapping[str, str]
    ) -> Iterator[dict[str, Any]]:
        with ExitStack() as stack:
            yield {
                "url": f"{self.url}/v1/{route}",
                "headers": self._headers,
                "files": {
                    name: stack.enter_context(Path(p).open("rb")) for name, p in paths.items()
                },
                "data": fields,
                # An answer takes as long as its file needs.
                "timeout": httpx.Timeout(None, connect=10),
            }


def _joined(items: Sequence[str], separator: str) -> str:
    return items if isinstance(items, str) else separator.join(items)


def _tag_query(tags: Mapping[str, str] | None) -> dict[str, str]:
    return {f"tag.{name}": value for name, value in (tags or {}).items()}


def split_audio(audio: bytes) -> Iterator[bytes]:
    for start in range(0, len(audio), wire.MAX_MESSAGE_BYTES):
        yield audio[start : start + wire.MAX_MESSAGE_BYTES]


def parse_message(text: str | bytes) -> wire.Message:
    message = _MESSAGES.validate_json(text)
    if isinstance(message, wire.Error):
        raise ServerError(message.code, message.message)
    return message


def parse_ready(text: str | bytes) -> wire.Ready:
    message = parse_message(text)
    if not isinstance(message, wire.Ready):
        raise ServerError("unexpected_message", f"the stream began with {message.type}")
    return message


def parse_answer(response: httpx.Response, kind: type[Answer]) -> Answer:
    if response.is_success:
        return kind.model_validate_json(response.content)
    raise _refusal(response.status_code, response.content)


@contextmanager
def socket_errors() -> Iterator[None]:
    try:
        yield
    except InvalidStatus as refused:
        raise _refusal(refused.response.status_code, bytes(refused.response.body)) from None
    except ConnectionClosed as closed:
        # The server repeats its error in the close frame, for a sender that is not reading.
        code, found, message = (closed.rcvd.reason if closed.rcvd else "").partition(": ")
        raise (
            ServerError(code, message) if found else ServerError("connection_closed", str(closed))
        ) from None


def _refusal(status: int, body: bytes) -> ServerError:
    try:
        problem = wire.ErrorResponse.model_validate_json(body).error
    except ValidationError:  # a proxy's own error page
        return ServerError("http_error", f"HTTP {status}")
    return ServerError(problem.code, problem.message)
