"""The admin's status page, and the routes that a supervisor or a load balancer asks."""

import shutil

from django.conf import settings
from django.db import DatabaseError, connection
from django.http import HttpRequest, HttpResponse, JsonResponse
from django.shortcuts import render
from django.views.decorators.http import require_safe

from reviewqueue.accounts.roles import ADMINS
from reviewqueue.backups.schema import is_behind
from reviewqueue.errors import Refusal
from reviewqueue.events.log import TEAM
from reviewqueue.events.models import Event
from reviewqueue.jobs.dispatch import unfinished_jobs
from reviewqueue.jobs.models import Job, JobStatus
from reviewqueue.reports.batches import waiting_for
from reviewqueue.reports.status import present_status
from reviewqueue.web.access import SignedInRequest, page

LEAST_FREE_BYTES, DEAD_LETTERED_SHOWN = 100 * 2**20, 20


@page(ADMINS)
def status(request: SignedInRequest) -> HttpResponse:
    dead_lettered = Job.objects.filter(status=JobStatus.DEAD_LETTERED).order_by("-pk")
    backups = Event.objects.filter(subject=TEAM, action="backup.taken").order_by("-pk")
    context = {
        "status": present_status(),
        "jobs": unfinished_jobs().count(),
        "waiting_for": waiting_for(),
        "dead_lettered_count": dead_lettered.count(),
        "dead_lettered": [
            (each, *each.subject.split(":")) for each in dead_lettered[:DEAD_LETTERED_SHOWN]
        ],
        "backup": backups.first(),
        "free_bytes": _free_bytes(),
    }
    return render(request, "admin/status.html", context)


@require_safe
def health(request: HttpRequest) -> JsonResponse:
    try:
        with connection.cursor() as cursor:
            cursor.execute("SELECT 1")
    except DatabaseError:
        return _unavailable("the database is unreachable")
    return JsonResponse({"status": "ok"})


@require_safe
def readiness(request: HttpRequest) -> JsonResponse:
    """Whether this server can store payments. It needs neither Redis nor a worker for that."""
    try:
        if is_behind():
            return _unavailable("the database is not migrated")
    except Refusal:
        return _unavailable("the database is of a later release")
    except DatabaseError:
        return _unavailable("the database is unreachable")
    if (free := _free_bytes()) is not None and free < LEAST_FREE_BYTES:
        return _unavailable("the disk is nearly full")
    return JsonResponse({"status": "ok"})


def _unavailable(why: str) -> JsonResponse:
    return JsonResponse({"status": why}, status=503)


def _free_bytes() -> int | None:
    """None where the database is on another machine's disk."""
    return shutil.disk_usage(settings.DATA_DIR).free if connection.vendor == "sqlite" else None
