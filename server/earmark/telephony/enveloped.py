"""Twilio and Telnyx: base64 audio inside JSON, with a message per track."""

import binascii
import math
from abc import abstractmethod
from collections.abc import Mapping, Sequence

import numpy as np

from earmark.audio.pcm import SILENT_SAMPLES
from earmark.errors import InvalidMessageError, UnsupportedFormatError
from earmark.telephony.adapter import (
    Adapter,
    Audio,
    Fields,
    Parsed,
    Start,
    first,
    parse_object,
    part,
)
from earmark.telephony.timeline import Timeline

_LEGS = {"inbound": 0, "inbound_track": 0, "outbound": 1, "outbound_track": 1}
_ENCODINGS = {
    "audio/x-mulaw": "mulaw",
    "pcmu": "mulaw",
    "audio/x-alaw": "alaw",
    "pcma": "alaw",
    "l16": "pcm_s16le",
}


class _Enveloped(Adapter):
    def __init__(self, query: Mapping[str, str]) -> None:
        super().__init__(query)
        self._timelines: list[Timeline] = []

    @abstractmethod
    def begin(self, start: Fields) -> Start: ...

    def samples(self, payload: bytes) -> bytes:
        return payload

    def text(self, message: str) -> Parsed:
        fields = parse_object(message)
        event = fields.get("event")
        if event == "media":
            return self._media(part(fields, "media"))
        if event == "start" and not self.started:
            start = self.begin(part(fields, "start"))
            silence = SILENT_SAMPLES[start.options.encoding]
            self._timelines = [Timeline(start.options.sample_rate, silence) for _ in range(2)]
            return (start,)
        return self.flush() if event == "stop" else ()

    def binary(self, data: bytes) -> Parsed:
        raise InvalidMessageError("this vendor sends no binary messages")

    def flush(self) -> Sequence[Audio]:
        return [
            Audio(leg, data) for leg, line in enumerate(self._timelines) for data in line.flush()
        ]

    def _media(self, media: Fields) -> Parsed:
        if not self.started:
            raise InvalidMessageError("media came before start")
        try:
            leg = _LEGS[media.get("track", "inbound")]
            data = self.samples(binascii.a2b_base64(media["payload"], strict_mode=True))
            if "timestamp" not in media:
                return (Audio(leg, data),)
            timestamp = float(media["timestamp"])
        except (KeyError, TypeError, ValueError, OverflowError) as error:
            raise InvalidMessageError(
                "a media message has a bad track, timestamp or payload"
            ) from error
        if not 0 <= timestamp < math.inf:
            raise InvalidMessageError("a media message has a bad timestamp")
        return [Audio(leg, piece) for piece in self._timelines[leg].add(timestamp, data)]


def _encoding(name: object) -> str:
    if (encoding := _ENCODINGS.get(str(name).lower())) is None:
        raise UnsupportedFormatError(
            f"the codec {name!r:.40} is not supported; ask for PCMU, PCMA or L16"
        )
    return encoding


class Twilio(_Enveloped):
    def begin(self, start: Fields) -> Start:
        format, tracks = part(start, "mediaFormat"), str(start.get("tracks"))
        return self.start(
            part(start, "customParameters"),
            [leg for leg, name in enumerate(("inbound", "outbound")) if name in tracks],
            stream_id=first(start, "callSid", "streamSid"),
            encoding=_encoding(format.get("encoding", "pcmu")),
            sample_rate=format.get("sampleRate", 8000),
            channels=1,
        )


class Telnyx(_Enveloped):
    _big_endian: bool | None = False

    def samples(self, payload: bytes) -> bytes:
        """Telnyx does not state L16's byte order. Read the wrong way, audio is far louder."""
        if self._big_endian is False:
            return payload
        little, big = (np.frombuffer(payload, order) for order in ("<i2", ">i2"))
        if self._big_endian is None:
            as_little, as_big = (np.abs(x.astype(int)).sum() for x in (little, big))
            if max(as_little, as_big) > 2 * min(as_little, as_big):
                self._big_endian = bool(as_big < as_little)
        return big.astype("<i2").tobytes() if self._big_endian else payload

    def begin(self, start: Fields) -> Start:
        format, tags = part(start, "media_format"), start.get("tags")
        encoding = _encoding(format.get("encoding"))
        if encoding == "pcm_s16le":
            self._big_endian = {"big": True, "little": False}.get(self.query.get("byte_order", ""))
        parameters = {
            **part(start, "custom_parameters"),
            **{name: start.get(name) for name in ("from", "to", "call_session_id")},
            "tags": ",".join(map(str, tags)) if tags and isinstance(tags, list) else None,
        }
        return self.start(
            parameters,
            legs=(),
            stream_id=first(start, "call_control_id", "call_session_id"),
            encoding=encoding,
            sample_rate=format.get("sample_rate", 8000),
            channels=1,
        )
