"""Errors that reach users, each with a stable code."""

from collections.abc import Mapping, Sequence
from typing import Any


class EarmarkError(Exception):
    code = "internal_error"


class InvalidParameterError(EarmarkError):
    code = "invalid_parameter"


class InvalidMessageError(EarmarkError):
    code = "invalid_message"


class InvalidAudioError(EarmarkError):
    code = "invalid_audio"


class InvalidTextError(EarmarkError):
    code = "invalid_text"


class TextMismatchError(EarmarkError):
    code = "text_mismatch"


class MissingExtraError(EarmarkError):
    code = "missing_extra"


class TooLargeError(EarmarkError):
    code = "too_large"


class OverloadedError(EarmarkError):
    code = "overloaded"


class DrainingError(EarmarkError):
    code = "draining"


class UnauthorisedError(EarmarkError):
    code = "unauthorized"


class ForbiddenError(EarmarkError):
    code = "forbidden"


class NotFoundError(EarmarkError):
    code = "not_found"


class UnsupportedFormatError(EarmarkError):
    code = "unsupported_format"


class InferenceError(EarmarkError):
    code = "inference_failed"


class UnmeasurableError(EarmarkError):
    code = "unmeasurable"


class InvalidTableError(EarmarkError):
    code = "invalid_table"


class DeviceError(EarmarkError):
    code = "device_unavailable"


class ModelError(EarmarkError):
    code = "invalid_model"


def describe(failures: Sequence[Mapping[str, Any]]) -> str:
    """Pydantic's complaints, as one line."""
    lines = []
    for failure in failures:
        place = ".".join(str(part)[:64] for part in failure["loc"] if part != "body")
        reason = "unknown parameter" if failure["type"] == "extra_forbidden" else failure["msg"]
        lines.append(f"{place}: {reason}" if place else reason)
    return "; ".join(lines)
