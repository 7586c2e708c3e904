"""Vendors that send one text message about the call, and then bare audio."""

import re
from contextlib import suppress
from types import MappingProxyType

from earmark.errors import InvalidMessageError, UnsupportedFormatError
from earmark.telephony.adapter import (
    Adapter,
    Fields,
    Parsed,
    Start,
    first,
    parse_object,
    part,
    without,
)

_CALL_IDS = ("callSid", "call_id", "call", "call_uuid", "uuid", "conversation_uuid")
_FORMAT_NAMES = ("sampleRate", "sample_rate", "rate", "mixType", "mix", "channels")
_DEFAULT_FRAME_BYTES = 320
_ASTERISK_FORMATS = {
    "ulaw": ("mulaw", 8000),
    "alaw": ("alaw", 8000),
    "slin": ("pcm_s16le", 8000),
    "slin44": ("pcm_s16le", 44_100),
    **{f"slin{khz}": ("pcm_s16le", 1000 * khz) for khz in (12, 16, 24, 32, 48, 96)},
}


class Vonage(Adapter):
    def text(self, message: str) -> Parsed:
        fields = parse_object(message)
        if self.started or "content-type" not in fields:
            return ()
        found = re.fullmatch(r"audio/l16; *rate=(\d+)", str(fields["content-type"]), re.IGNORECASE)
        if not found:
            raise UnsupportedFormatError("content-type must be audio/l16 with a rate")
        headers = without(fields, "event", "content-type")
        return (
            self.start(
                headers, stream_id=first(fields, *_CALL_IDS), sample_rate=found[1], channels=1
            ),
        )


class FreeSwitch(Adapter):
    """mod_audio_stream announces nothing, so the format comes from the URL or the metadata."""

    _metadata: Fields = MappingProxyType({})

    def text(self, message: str) -> Parsed:
        if self.started:
            return ()
        with suppress(InvalidMessageError):  # the operator's metadata may be any text
            self._metadata = parse_object(message)
        return (self._begin(),) if self._rate else ()

    def binary(self, data: bytes) -> Parsed:
        if self.started or not data:
            return super().binary(data) if data else ()
        # Only the module's default, 8 kHz mono in 20 ms, can be told from the size.
        if not self._rate and len(data) != _DEFAULT_FRAME_BYTES:
            raise UnsupportedFormatError("give sample_rate and channels in the URL or the metadata")
        return (self._begin(), *super().binary(data))

    @property
    def _rate(self) -> object:
        return first(self._metadata, "sampleRate", "sample_rate", "rate") or self.query.get(
            "sample_rate"
        )

    def _begin(self) -> Start:
        metadata = self._metadata
        mix = first(metadata, "mixType", "mix")
        return self.start(
            without(metadata, *_FORMAT_NAMES),
            stream_id=first(metadata, *_CALL_IDS),
            sample_rate=re.sub("k$", "000", str(self._rate or 8000)),
            channels=metadata.get("channels") or (mix and (2 if mix == "stereo" else 1)),
        )


class Jambonz(FreeSwitch):
    """The same wire format, with the metadata written by jambonz. Also bare mod_audio_fork."""


class Asterisk(Adapter):
    def text(self, message: str) -> Parsed:
        if message.lstrip().startswith("{"):
            fields = parse_object(message)
        else:
            event, *pairs = message.split() or [""]
            fields = {"event": event, **dict(pair.partition(":")[::2] for pair in pairs)}
        if self.started or fields.get("event") != "MEDIA_START":
            return ()
        if (name := str(fields.get("format"))) not in _ASTERISK_FORMATS:
            raise UnsupportedFormatError(
                f"the codec {name!r:.40} is not supported; dial with c(ulaw) or c(slin16)"
            )
        encoding, rate = _ASTERISK_FORMATS[name]
        parameters = {"channel": fields.get("channel"), **part(fields, "channel_variables")}
        call = first(fields, "channel_id", "connection_id")
        return (
            self.start(parameters, stream_id=call, encoding=encoding, sample_rate=rate, channels=1),
        )
