"""Errors that reach users, each with a stable code."""


class EarmarkError(Exception):
    code = "internal_error"


class InvalidParameterError(EarmarkError):
    code = "invalid_parameter"


class InvalidMessageError(EarmarkError):
    code = "invalid_message"


class InvalidAudioError(EarmarkError):
    code = "invalid_audio"


class TooLargeError(EarmarkError):
    code = "too_large"


class OverloadedError(EarmarkError):
    code = "overloaded"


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
