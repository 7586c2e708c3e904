"""An upload's timelines, kept as JSON in temporary files, since hours of them are large."""

from collections import defaultdict
from collections.abc import AsyncIterator
from functools import partial
from tempfile import SpooledTemporaryFile

from fastapi.responses import StreamingResponse
from pydantic import TypeAdapter

from earmark_client.wire import FileResult, Moment, Scores

_PIECE_BYTES = 1 << 18
_OPENING = b'"timeline":['
_MOMENT = TypeAdapter(Moment)


class Timelines:
    def __init__(self) -> None:
        self._files: defaultdict[int, SpooledTemporaryFile[bytes]] = defaultdict(
            partial(SpooledTemporaryFile, _PIECE_BYTES)
        )

    def add(self, scores: Scores) -> None:
        self._files[scores.channel].write(b"," + _MOMENT.dump_json(scores))

    def respond(self, result: FileResult) -> StreamingResponse:
        """`result` with its empty timelines filled in."""
        return StreamingResponse(self._pieces(result), media_type="application/json")

    async def _pieces(self, result: FileResult) -> AsyncIterator[bytes]:
        # Inside a string, JSON would have escaped these quotes.
        start, *rests = result.model_dump_json().encode().split(_OPENING)
        yield start
        for channel, rest in enumerate(rests):
            with self._files[channel] as file:
                file.seek(1)
                yield _OPENING
                while piece := file.read(_PIECE_BYTES):
                    yield piece
            yield rest
