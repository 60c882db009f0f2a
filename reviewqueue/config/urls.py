import sys

from django.db import OperationalError
from django.http import HttpRequest, HttpResponse
from django.urls import include, path

from reviewqueue.api.monitoring import PrometheusView
from reviewqueue.api.problems import problem_response
from reviewqueue.web.failures import failure_page

urlpatterns = [
    path("api/v1/", include("reviewqueue.api.urls")),
    path("metrics", PrometheusView.as_view()),
    path("", include("reviewqueue.web.urls")),
]


def _failure(request: HttpRequest, status: int, detail: str) -> HttpResponse:
    if request.path.startswith(("/api/", "/metrics")):
        return problem_response(status, detail)
    return failure_page(status, detail)


def handler400(request: HttpRequest, exception: Exception) -> HttpResponse:
    return _failure(
        request,
        400,
        "The request was refused. If this server is reached by a new name, "
        "its operator must add that name to REVIEWQUEUE_ALLOWED_HOSTS.",
    )


def handler403(request: HttpRequest, exception: Exception) -> HttpResponse:
    return _failure(request, 403, "Your role does not allow this. Ask an admin if you need it.")


def handler404(request: HttpRequest, exception: Exception) -> HttpResponse:
    return _failure(request, 404, "Nothing is here. Check the address: none ends in a slash.")


def handler500(request: HttpRequest) -> HttpResponse:
    if isinstance(sys.exception(), OperationalError):
        detail = "The database is unreachable, busy or out of disk. It is safe to retry."
        response = _failure(request, 503, detail)
        response["Retry-After"] = "5"
        return response
    return _failure(request, 500, "Something went wrong and has been logged. It is safe to retry.")
