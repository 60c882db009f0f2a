"""The batch pages."""

from django.contrib import messages
from django.core.paginator import Paginator
from django.http import HttpResponse
from django.shortcuts import get_object_or_404, redirect, render

from reviewqueue.accounts.roles import ADMINS, PEOPLE
from reviewqueue.pipeline.scoring import retry_batch
from reviewqueue.reports.batches import (
    batch_missing_inputs,
    batch_state,
    parked_jobs,
    scoring_counts,
    stuck_batch_ids,
    waiting_for,
)
from reviewqueue.transactions.models import Batch
from reviewqueue.web.access import SignedInRequest, page

PAGE_SIZE = 50


@page(PEOPLE)
def batches(request: SignedInRequest) -> HttpResponse:
    listed = Batch.objects.order_by("-pk")
    if only_stuck := "stuck" in request.GET:
        listed = listed.filter(pk__in=stuck_batch_ids())
    listing = Paginator(listed, PAGE_SIZE).get_page(request.GET.get("page"))
    rows = [(batch, batch_state(batch), scoring_counts(batch)) for batch in listing]
    context = {
        "page": listing,
        "rows": rows,
        "only_stuck": only_stuck,
        "is_moving": any(state.status in ("queued", "running") for _, state, _ in rows),
        "waiting_for": waiting_for(),
        "parked_jobs": parked_jobs(),
        "lacking": batch_missing_inputs(),
    }
    return render(request, "batches.html", context)


@page(PEOPLE)
def batch_page(request: SignedInRequest, batch_id: int) -> HttpResponse:
    batch = get_object_or_404(Batch, pk=batch_id)
    context = {
        "batch": batch,
        "state": batch_state(batch),
        "counts": scoring_counts(batch),
        "page": Paginator(batch.errors.order_by("pk"), PAGE_SIZE).get_page(request.GET.get("page")),
    }
    return render(request, "batch.html", context)


@page(ADMINS, "POST")
def retry(request: SignedInRequest, batch_id: int) -> HttpResponse:
    retry_batch(get_object_or_404(Batch, pk=batch_id), actor=request.user.username)
    messages.success(request, "The batch's failed work is queued again.")
    return redirect("batch", batch_id)
