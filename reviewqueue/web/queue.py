"""The queue and the alert page."""

from django.contrib import messages
from django.db.models import Count
from django.http import Http404, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.urls import reverse

from reviewqueue import money
from reviewqueue.accounts.roles import PEOPLE, REVIEWERS
from reviewqueue.alerts.claims import available_to, claim_alert, claim_next_alert, unavailable
from reviewqueue.alerts.models import Alert, AlertStatus, Answer
from reviewqueue.alerts.queue import alerts_in_full, queue_page
from reviewqueue.alerts.verdicts import record_verdict
from reviewqueue.errors import Conflict, Unreadable
from reviewqueue.events.models import Event
from reviewqueue.policy.policies import active_policy
from reviewqueue.reports.batches import batch_missing_inputs, parked_jobs, waiting_for
from reviewqueue.transactions.labels import labels_for
from reviewqueue.transactions.models import Batch
from reviewqueue.transactions.team import current_team
from reviewqueue.web.access import SignedInRequest, page
from reviewqueue.web.failures import failure_page

PAGE_SIZE = 50
VIEWS: dict[str, str] = {
    AlertStatus.OPEN: "Open",
    AlertStatus.ESCALATED: "Unsure",
    AlertStatus.DECIDED: "Decided",
}


@page(PEOPLE)
def queue(request: SignedInRequest) -> HttpResponse:
    view = request.GET.get("view", AlertStatus.OPEN)
    if view not in VIEWS:
        raise Http404
    try:
        listing = queue_page(view, after=request.GET.get("after"), size=PAGE_SIZE)
    except Unreadable as refusal:
        return failure_page(400, str(refusal))
    counts = dict(Alert.objects.values_list("status").annotate(Count("pk")))
    context = {
        "view": view,
        "tabs": [(status, title, counts.get(status, 0)) for status, title in VIEWS.items()],
        "open_alerts": counts.get(AlertStatus.OPEN, 0),
        "page": listing,
        "policy": active_policy(),
        "currency": current_team().reporting_currency,
        "has_batches": Batch.objects.exists(),
        "waiting_for": waiting_for(),
        "parked_jobs": parked_jobs(),
        "lacking": batch_missing_inputs(),
    }
    return render(request, "queue.html", context)


@page(REVIEWERS, "POST")
def next_alert(request: SignedInRequest) -> HttpResponse:
    return _go_to_next(request)


@page(PEOPLE)
def alert_page(request: SignedInRequest, alert_id: int) -> HttpResponse:
    alert = get_object_or_404(alerts_in_full(), pk=alert_id)
    payment = alert.transaction
    is_available = available_to(request.user).filter(pk=alert.pk).exists()
    context = {
        "alert": alert,
        "payment": payment,
        "attributes": list(payment.attributes_as_sent.items()),
        "can_decide": is_available and request.user.can_review,
        "obstacle": None if is_available else unavailable(alert),
        "known": labels_for([payment.external_id]).get(payment.external_id),
        "events": Event.objects.filter(subject=alert.subject).order_by("pk"),
        "currency": current_team().reporting_currency,
    }
    return render(request, "alert.html", context)


@page(REVIEWERS, "POST")
def claim(request: SignedInRequest, alert_id: int) -> HttpResponse:
    """Called by an open alert page. If the alert is lost, the reply replaces its buttons."""
    try:
        claim_alert(get_object_or_404(Alert, pk=alert_id), request.user)
    except Conflict as obstacle:
        return render(request, "parts/obstacle.html", {"obstacle": obstacle})
    return HttpResponse(status=204)


@page(REVIEWERS, "POST")
def verdict(request: SignedInRequest, alert_id: int) -> HttpResponse:
    alert = get_object_or_404(alerts_in_full(), pk=alert_id)
    answer = request.POST.get("verdict", "")
    if answer not in Answer.values:
        return failure_page(400, "A verdict is fraud, legitimate or unsure.")
    try:
        record_verdict(alert, answer, actor=request.user)
    except Conflict as conflict:
        messages.error(request, f"Your verdict was not recorded. {conflict}")
        return redirect("alert", alert.pk)
    amount = money.display(alert.transaction.amount, alert.transaction.currency)
    messages.success(request, f"Alert {alert.pk}, for {amount}, is marked {answer}.")
    if alert.status == AlertStatus.ESCALATED:
        return redirect(f"{reverse('queue')}?view={AlertStatus.ESCALATED}")
    return _go_to_next(request)


def _go_to_next(request: SignedInRequest) -> HttpResponse:
    if alert := claim_next_alert(request.user):
        return redirect("alert", alert.pk)
    messages.info(request, "No open alert is free to review.")
    return redirect("queue")
