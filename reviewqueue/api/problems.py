"""Errors as RFC 9457 problem details."""

from http import HTTPStatus
from typing import Any

from django.conf import settings
from django.http import Http404, JsonResponse
from rest_framework.exceptions import (
    APIException,
    ErrorDetail,
    NotAuthenticated,
    Throttled,
    ValidationError,
)

from reviewqueue.errors import BadRow, Refusal

MEDIA_TYPE = "application/problem+json"


def problem_response(status: int, detail: str, **extensions: object) -> JsonResponse:
    body = {"type": "about:blank", "title": HTTPStatus(status).phrase, "status": status}
    response = JsonResponse(
        body | {"detail": detail, **extensions}, status=status, content_type=MEDIA_TYPE
    )
    if status == HTTPStatus.UNAUTHORIZED:
        response["WWW-Authenticate"] = "Bearer"
    return response


def handle_exception(error: Exception, context: Any) -> JsonResponse:
    if isinstance(error, BadRow):
        return problem_response(error.http_status, str(error), errors=error.errors)
    if isinstance(error, Throttled):
        seconds = getattr(error, "wait", None) or 1
        response = problem_response(
            429, f"Over {settings.REQUESTS_A_MINUTE:,} requests a minute. Wait, or send batches."
        )
        response["Retry-After"] = str(seconds)
        return response
    if isinstance(error, Refusal):
        return problem_response(error.http_status, str(error))
    if isinstance(error, Http404):
        return problem_response(404, str(error))
    if isinstance(error, NotAuthenticated):
        return problem_response(401, 'Send an API key as "Authorization: Bearer KEY".')
    if isinstance(error, ValidationError) and isinstance(error.detail, dict):
        errors = [
            {"field": field, "code": message.code, "message": str(message)}
            for field, messages in error.detail.items()
            for message in _flat(messages)
        ]
        detail = " ".join(f"{each['field']}: {each['message']}" for each in errors)
        return problem_response(422, detail, errors=errors)
    if isinstance(error, APIException):
        return problem_response(error.status_code, str(error.detail))
    raise error


def _flat(detail: Any) -> list[ErrorDetail]:
    """A list's faults are nested by their places in it."""
    if isinstance(detail, ErrorDetail):
        return [detail]
    return [
        x for each in (detail.values() if isinstance(detail, dict) else detail) for x in _flat(each)
    ]
