"""Error pages. None of them needs the database to be up."""

from http import HTTPStatus

from django.http import HttpRequest, HttpResponse
from django.template.loader import render_to_string


def failure_page(status: int, detail: str) -> HttpResponse:
    context = {"title": HTTPStatus(status).phrase, "detail": detail}
    return HttpResponse(render_to_string("failure.html", context), status=status)


def stale_form(request: HttpRequest, reason: str = "") -> HttpResponse:
    return failure_page(403, "That form had expired, so nothing changed. Reload it and try again.")
