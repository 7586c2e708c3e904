"""What adapters produce, and the steps that they share."""

import difflib
import json
import re
from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

from pydantic import ValidationError

from earmark.errors import InvalidMessageError, UnsupportedFormatError, describe
from earmark_client.wire import MAX_NAME_LENGTH, MAX_TAG_LENGTH, MAX_TAGS, StreamOptions

Fields = Mapping[str, Any]

_SECRET_NAME = re.compile(r"key$|token|secret|passw|auth", re.IGNORECASE)
_KEY_NAME = re.compile(r"_*(x.)?api.?key|token", re.IGNORECASE)
# A URL may give these where the vendor does not announce them.
_OPTIONS = ("sample_rate", "channels", "interval_ms", "stream_id")


@dataclass(frozen=True)
class Start:
    options: StreamOptions
    legs: Sequence[int]
    """Those announced, by their first channel. Inbound is 0."""
    keys: Sequence[str]
    """What the vendor's parameters offer as an API key."""


class Audio(NamedTuple):
    leg: int
    data: bytes


Parsed = Sequence[Start | Audio]


class Adapter(ABC):
    """Raises `InvalidMessageError` for one bad message, and `UnsupportedFormatError` for a call."""

    def __init__(self, query: Mapping[str, str]) -> None:
        self.query = query
        self.started = False

    @abstractmethod
    def text(self, message: str) -> Parsed: ...

    def binary(self, data: bytes) -> Parsed:
        if not self.started:
            raise InvalidMessageError("audio came before the message that gives its format")
        return (Audio(0, data),)

    def flush(self) -> Sequence[Audio]:
        """Audio that was held back for reordering."""
        return ()

    def start(self, parameters: Fields, legs: Sequence[int] = (0,), **announced: Any) -> Start:
        """The vendor's word on the format counts for more than the URL's."""
        given: dict[str, Any] = {name: self.query[name] for name in _OPTIONS if name in self.query}
        given |= {name: value for name, value in announced.items() if value is not None}
        if "stream_id" in given:
            given["stream_id"] = _clean(given["stream_id"], MAX_NAME_LENGTH) or None
        from_url = {n.removeprefix("tag."): v for n, v in self.query.items() if n not in _OPTIONS}
        # The operator's own first, so that a vendor's many cannot crowd them out.
        named = {**from_url, **parameters, **from_url}
        keys = [str(value) for name, value in named.items() if _KEY_NAME.fullmatch(name)]
        tags = {
            _clean(name, MAX_NAME_LENGTH): _clean(value, MAX_TAG_LENGTH)
            for name, value in named.items()
            if name and isinstance(value, str | int | float) and not _SECRET_NAME.search(name)
        }
        try:
            options = StreamOptions(**given, tags=dict(list(tags.items())[:MAX_TAGS]))
        except ValidationError as error:
            raise UnsupportedFormatError(describe(error.errors())) from error
        self.started = True
        return Start(options, legs, keys)


def misspelt_options(query: Mapping[str, str]) -> list[str]:
    """Any other name in a vendor's URL is a tag, and refusing the call could hang it up."""
    others = (name for name in query if name not in _OPTIONS and not name.startswith("tag."))
    return [name for name in others if difflib.get_close_matches(name.lower(), _OPTIONS, 1, 0.85)]


def parse_object(text: str) -> Fields:
    try:
        parsed = json.loads(text)
    except (ValueError, RecursionError):
        parsed = None
    if not isinstance(parsed, dict):
        raise InvalidMessageError("a text message is not a JSON object")
    return parsed


def part(fields: Fields, name: str) -> Fields:
    """A nested object, or an empty one."""
    return found if isinstance(found := fields.get(name), dict) else {}


def without(fields: Fields, *names: str) -> Fields:
    return {name: value for name, value in fields.items() if name not in names}


def first(fields: Fields, *names: str) -> Any:
    return next((fields[name] for name in names if fields.get(name)), None)


def _clean(value: object, most: int) -> str:
    # JSON can carry half a surrogate pair, which nothing downstream could encode.
    return str(value)[:most].encode(errors="replace").decode()
