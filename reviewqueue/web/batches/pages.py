"""The batch pages."""

from django.contrib import messages
from django.core.paginator import Paginator
from django.http import HttpResponse, HttpResponseBase
from django.shortcuts import get_object_or_404, redirect, render

from reviewqueue.accounts.roles import ADMINS, PEOPLE
from reviewqueue.alerts.models import Alert
from reviewqueue.errors import Refusal
from reviewqueue.ingest.totals import Total
from reviewqueue.pipeline.batch_transfer import payments_that_stay
from reviewqueue.pipeline.scoring import retry_batch
from reviewqueue.pipeline.withdrawal import corrections_of, versions_trained_on, withdraw_batch
from reviewqueue.policy.policies import active_policy
from reviewqueue.reports.batches import (
    affordable_counts,
    batch_state,
    history_repeated_by,
    rejected_rows,
    scoring_counts,
    stuck_batch_ids,
    stuck_work,
)
from reviewqueue.transactions.models import Batch
from reviewqueue.web.access import SignedInRequest, page
from reviewqueue.web.parts.tables import csv_download

PAGE_SIZE, MOST_LISTED = 50, 5
# Each payment from `/score` is a batch, so counting the pages of them all would be slow.
MOST_SINGLES = 5_000


@page(PEOPLE)
def batches(request: SignedInRequest) -> HttpResponse:
    listed = Batch.objects.order_by("-pk")
    only_stuck, only_single = "stuck" in request.GET, "single" in request.GET
    listed = (
        listed.filter(pk__in=stuck_batch_ids())
        if only_stuck
        else listed.filter(is_single=only_single)
    )
    if only_single:
        listed = listed[:MOST_SINGLES]
    listing = Paginator(listed, PAGE_SIZE).get_page(request.GET.get("page"))
    rows = list(zip(listing, map(batch_state, listing), affordable_counts(listing), strict=True))
    context = {
        "page": listing,
        "rows": rows,
        "only_stuck": only_stuck,
        "only_single": only_single,
        "is_capped": only_single and listing.paginator.count == MOST_SINGLES,
        "has_single": Batch.objects.filter(is_single=True).order_by("-pk").exists(),
        "is_moving": any(state.status in ("queued", "running") for _, state, _ in rows),
        **stuck_work(),
    }
    return render(request, "batches/list.html", context)


@page(PEOPLE)
def batch_page(request: SignedInRequest, batch_id: int) -> HttpResponseBase:
    batch = get_object_or_404(Batch, pk=batch_id)
    if "csv" in request.GET:
        delimiter = ";" if batch.has_semicolons else ","
        return csv_download(f"batch-{batch.pk}-rejected", rejected_rows(batch), delimiter)
    context = {
        "batch": batch,
        "state": batch_state(batch),
        "counts": scoring_counts(batch),
        "policy": active_policy(),
        "totals": list(map(Total._make, batch.totals)),
        "history_repeated": history_repeated_by(batch),
        "page": Paginator(batch.errors.order_by("pk"), PAGE_SIZE).get_page(request.GET.get("page")),
    }
    return render(request, "batches/page.html", context)


@page(ADMINS, "POST")
def retry(request: SignedInRequest, batch_id: int) -> HttpResponse:
    retry_batch(get_object_or_404(Batch, pk=batch_id), actor=request.user.username)
    messages.success(request, "The batch's failed work is queued again.")
    return redirect("batch", batch_id)


@page(ADMINS, "GET", "POST")
def withdraw(request: SignedInRequest, batch_id: int) -> HttpResponse:
    batch = get_object_or_404(Batch, pk=batch_id)
    if request.method == "GET" and not batch.withdrawn_at:
        alerts, staying = Alert.objects.filter(transaction__batch=batch), payments_that_stay(batch)
        context = {
            "removed": batch.transactions.count() - staying.total(),
            "staying": staying.most_common(MOST_LISTED),
            "staying_elsewhere": sum(count for _, count in staying.most_common()[MOST_LISTED:]),
            "mapping": batch.accepted not in staying.values() and batch.savedmapping_set.last(),
            "batch": batch,
            "corrections": corrections_of(batch),
            "alerts": alerts.count(),
            "verdicts": alerts.exclude(verdict=None).count(),
            "trained": [each.name for each in versions_trained_on(batch) if each.name],
        }
        return render(request, "batches/withdraw.html", context)
    try:
        if request.method == "POST":
            withdraw_batch(batch, actor=request.user.username)
    except Refusal as refusal:
        messages.error(request, str(refusal))
    return redirect("batch", batch_id)
