"""The list of rings, and each one's graph."""

import re

from django.core.paginator import Paginator
from django.http import HttpResponse
from django.shortcuts import get_object_or_404, redirect, render

from reviewqueue.accounts.roles import PEOPLE, REVIEWERS
from reviewqueue.alerts.cases.models import Case, Item
from reviewqueue.alerts.rings.models import Ring
from reviewqueue.alerts.rings.refreshing import PAYMENTS_A_STEP, dismiss_ring, payments_behind
from reviewqueue.reports.results import note_results_seen
from reviewqueue.reports.rings import HEIGHT, MOST_DRAWN, MOST_OPENED, WIDTH, graph_of
from reviewqueue.transactions.organisation import current_organisation
from reviewqueue.web.access import SignedInRequest, page
from reviewqueue.web.failures import failure_page

PAGE_SIZE = 50
GONE = "This ring has merged with another, or its payments no longer look like one."


@page(PEOPLE)
def rings(request: SignedInRequest) -> HttpResponse:
    stored = Ring.objects.order_by("-at_risk", "-fraud_amount", "pk")
    dismissed, behind = stored.exclude(dismissed_by=""), payments_behind()
    shown = dismissed if "dismissed" in request.GET else stored.filter(dismissed_by="")
    context = {
        "page": Paginator(shown, PAGE_SIZE).get_page(request.GET.get("page")),
        "is_dismissed": "dismissed" in request.GET,
        "dismissed": dismissed.count(),
        "behind": behind if behind > PAYMENTS_A_STEP or not stored.exists() else 0,
        "currency": current_organisation().reporting_currency,
    }
    return render(request, "cases/rings.html", context)


@page(PEOPLE)
def ring_page(request: SignedInRequest, ring_id: int) -> HttpResponse:
    if not (ring := Ring.objects.filter(pk=ring_id).first()):
        return failure_page(404, GONE)
    # A node is named by way of a payment, which keeps personal data out of the address.
    asked = (re.fullmatch(r"([0-9]{1,15})\.?(\w*)", x) for x in request.GET.getlist("open"))
    opened = list(filter(None, asked))[-MOST_OPENED:]
    graph = graph_of(ring, [(int(each[1]), each[2]) for each in opened])
    note_results_seen(request.user, [each.result for each in graph.payments])
    items = Item.objects.filter(transaction__ring_member__ring=ring, is_removed=False)
    context = {
        "ring": ring,
        "graph": graph,
        "opened": "".join(f"open={each[0]}&" for each in opened),
        "width": WIDTH,
        "height": HEIGHT,
        "most_drawn": MOST_DRAWN,
        "cases": Case.objects.filter(pk__in=items.values("case")).order_by("-pk")[:3],
        "currency": current_organisation().reporting_currency,
    }
    return render(request, "cases/ring.html", context)


@page(REVIEWERS, "POST")
def dismiss(request: SignedInRequest, ring_id: int) -> HttpResponse:
    ring = get_object_or_404(Ring, pk=ring_id)
    dismiss_ring(ring, "restore" not in request.POST, actor=request.user.username)
    return redirect("ring", ring.pk)
