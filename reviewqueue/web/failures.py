"""Error pages, and the health check. None of them needs the database to be up."""

from http import HTTPStatus

from django.db import DatabaseError, connection
from django.http import HttpRequest, HttpResponse, JsonResponse
from django.template.loader import render_to_string
from django.views.decorators.http import require_safe


def failure_page(status: int, detail: str) -> HttpResponse:
    context = {"title": HTTPStatus(status).phrase, "detail": detail}
    return HttpResponse(render_to_string("failure.html", context), status=status)


def stale_form(request: HttpRequest, reason: str = "") -> HttpResponse:
    return failure_page(403, "That form had expired, so nothing changed. Reload it and try again.")


@require_safe
def health(request: HttpRequest) -> JsonResponse:
    try:
        with connection.cursor() as cursor:
            cursor.execute("SELECT 1")
    except DatabaseError:
        return JsonResponse({"status": "the database is unreachable"}, status=503)
    return JsonResponse({"status": "ok"})
