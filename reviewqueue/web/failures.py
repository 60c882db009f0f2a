"""Error pages. None of them needs the database to be up."""

from http import HTTPStatus

from django.http import HttpRequest, HttpResponse, JsonResponse
from django.middleware.csrf import get_token
from django.template.loader import render_to_string

from reviewqueue.web.access import is_scripted

# Where HTTP's own name means little to a reader.
_TITLES = {408: "That took too long", 413: "That is too large"}


def failure_page(status: int, detail: str) -> HttpResponse:
    context = {"title": _TITLES.get(status) or HTTPStatus(status).phrase, "detail": detail}
    return HttpResponse(render_to_string("failure.html", context), status=status)


def stale_form(request: HttpRequest, reason: str = "") -> HttpResponse:
    if is_scripted(request):
        # Signing in again changes the token. Only our own pages can ask this, or read the reply.
        return JsonResponse({"token": get_token(request)})
    return failure_page(403, "That form had expired, so nothing changed. Reload it and try again.")
