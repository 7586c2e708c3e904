"""Every failure leaves as a code and a message that names its cause."""

from collections.abc import Mapping
from http import HTTPStatus
from typing import Any

from fastapi import FastAPI
from fastapi.exceptions import RequestValidationError
from fastapi.responses import Response
from starlette.exceptions import HTTPException
from starlette.requests import HTTPConnection

from earmark import errors
from earmark.api.service import service_of
from earmark_client.wire import ErrorResponse, Problem

_STATUSES = {
    errors.UnauthorisedError: 401,
    errors.ForbiddenError: 403,
    errors.NotFoundError: 404,
    errors.DrainingError: 503,
    errors.InvalidParameterError: 422,
    errors.InvalidAudioError: 422,
    errors.InvalidTextError: 422,
    errors.TextMismatchError: 422,
    errors.MissingExtraError: 501,
    errors.TooLargeError: 413,
    errors.OverloadedError: 503,
}
_RETRY_SECONDS = "2"


def documented(*statuses: int) -> dict[int | str, dict[str, Any]]:
    """For the OpenAPI description. Any route can refuse access."""
    return {status: {"model": ErrorResponse} for status in (401, 403, *statuses)}


def respond(request: HTTPConnection, error: Exception) -> Response:
    headers: Mapping[str, str] = {}
    if isinstance(error, RequestValidationError):
        error = errors.InvalidParameterError(errors.describe(error.errors()))
    if isinstance(error, HTTPException):
        status, headers = error.status_code, error.headers or {}
        code = errors.TooLargeError.code if status == 413 else HTTPStatus(status).name.lower()
        problem = Problem(code=code, message=error.detail)
    elif isinstance(error, errors.EarmarkError):
        status, problem = (
            _STATUSES.get(type(error), 500),
            Problem(code=error.code, message=str(error)),
        )
    else:
        status, problem = (
            500,
            Problem(code=errors.EarmarkError.code, message="see the server's log"),
        )
    if status == 503:
        headers = {"Retry-After": _RETRY_SECONDS}
    service_of(request).monitor.errors.labels(problem.code).inc()
    return Response(
        ErrorResponse(error=problem).model_dump_json(), status, headers, "application/json"
    )


def install(app: FastAPI) -> None:
    for kind in (errors.EarmarkError, RequestValidationError, HTTPException, Exception):
        app.add_exception_handler(kind, respond)
