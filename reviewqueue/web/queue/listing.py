"""The queue: its views, filters, search and saved views."""

from collections import Counter
from collections.abc import Sequence
from typing import Any

from django import forms
from django.conf import settings
from django.contrib import messages
from django.http import HttpResponse
from django.shortcuts import redirect, render

from reviewqueue.accounts.roles import PEOPLE
from reviewqueue.accounts.users import reviewers
from reviewqueue.alerts.bursts import BURST_ENTITIES
from reviewqueue.alerts.cases.comments import mentions_of
from reviewqueue.alerts.claims import alerts_in_full, is_not_aside
from reviewqueue.alerts.deadlines import any_lapsing
from reviewqueue.alerts.models import Alert, ReviewSettings, Skip
from reviewqueue.alerts.queue import NOBODY, SORTS, VIEWS, Listing, open_by_queue
from reviewqueue.alerts.review_settings import current_review_settings
from reviewqueue.alerts.rings.models import Member
from reviewqueue.alerts.saved_views import delete_view, keep_view, views_of
from reviewqueue.alerts.second_reviews import note_verdicts_seen, verdicts_told_of
from reviewqueue.alerts.undo import last_step
from reviewqueue.database.horizons import horizon
from reviewqueue.errors import Unreadable
from reviewqueue.policy.models import Queue
from reviewqueue.policy.policies import active_policy
from reviewqueue.reports.batches import stuck_work
from reviewqueue.reports.checklist import first_steps
from reviewqueue.transactions.attributes import normal_name
from reviewqueue.transactions.entities import links_of, payments_named
from reviewqueue.transactions.entity_types import EntityType
from reviewqueue.transactions.models import Transaction
from reviewqueue.transactions.organisation import current_organisation
from reviewqueue.web.access import SignedInRequest, page
from reviewqueue.web.failures import failure_page
from reviewqueue.web.queue.columns import REASON, columns_for
from reviewqueue.web.queue.forms import ListingForm, queue_url

PAGE_SIZE = 50
MOST_NEW_ROWS = 50
# Fewer on one page may be a customer's ordinary run of payments.
BURST_TAG_FROM = 3


class ViewNameForm(forms.Form):
    name = forms.CharField(max_length=40)


@page(PEOPLE)
def queue(request: SignedInRequest) -> HttpResponse:
    form, review_settings = ListingForm(request.GET), current_review_settings()
    listing = form.listing(request.user, review_settings)
    newest = horizon(Alert)
    try:
        shown = listing.page(request.GET.get("after"), PAGE_SIZE)
    except Unreadable as refusal:
        return failure_page(400, str(refusal))
    counts = listing.counts()
    is_used = {
        "expired": counts["expired"],
        "aside": counts["aside"] or listing.view == "aside",
        "declined": listing.view == "declined" or Listing("declined").alerts().exists(),
    }
    saved_views = views_of(request.user)
    rows = _rows(request, shown.alerts, listing, form.query, review_settings)
    queues = list(Queue.objects.all())
    by_queue = open_by_queue() if queues else {}
    types = current_organisation().all_entity_types if listing.search else ()
    context = rows | {
        "form": form,
        "page": shown,
        "until": shown.next_cursor or "",
        "newest": max([newest, *(alert.pk for alert in shown.alerts)]),
        "tabs": [
            (view, title, counts.get(view))
            for view, title in VIEWS.items()
            if view != "all" and is_used.get(view, True)
        ],
        "queues": [(each, by_queue.get(each.pk, 0)) for each in queues],
        "handed": counts["mine"]
        and Alert.objects.filter(is_not_aside(), assigned_to=request.user).count(),
        "is_lapsing": bool(settings.STRIPE_WEBHOOK_SECRET) and any_lapsing(),
        "mentions": mentions_of(request.user),
        "saved_views": saved_views,
        "is_saved": any(saved.query == form.query for saved in saved_views),
        "is_filtered": any(
            value not in (None, "")
            for name, value in form.cleaned_data.items()
            if name not in ("view", "queue")
        ),
        "sorts": {name: title for name, (title, _) in SORTS.items()},
        "reviewers": list(reviewers()),
        "nobody": NOBODY,
        "found_entities": _entities_named(listing.search, types),
        "last_step": last_step(request.user),
        "steps": None if shown.alerts else first_steps(rows["policy"]),
        **stuck_work(),
    }
    return render(request, "queue/list.html", context)


@page(PEOPLE)
def arrivals(request: SignedInRequest, newest: int) -> HttpResponse:
    """Polled by an open list. New alerts join at its foot, so that no row moves."""
    form, review_settings = ListingForm(request.GET), current_review_settings()
    listing = form.listing(request.user, review_settings)
    until = request.GET.get("until", "")
    try:
        new = listing.arrivals(newest, until).order_by("pk").values_list("pk", flat=True)
    except Unreadable as refusal:
        return failure_page(400, str(refusal))
    if not (ids := list(new[:MOST_NEW_ROWS])):
        return HttpResponse(status=204)
    alerts = list(alerts_in_full().filter(pk__in=ids).order_by(listing.key, "pk"))
    context = _rows(request, alerts, listing, form.query, review_settings) | {
        "newest": ids[-1],
        "until": until,
        "are_new": True,
    }
    return render(request, "queue/arrivals.html", context)


@page(PEOPLE, "POST")
def save_view(request: SignedInRequest) -> HttpResponse:
    query, form = ListingForm(request.GET).query, ViewNameForm(request.POST)
    if "delete" in request.POST:
        delete_view(request.user, query)
    elif form.is_valid():
        keep_view(request.user, form.cleaned_data["name"], query)
    else:
        messages.error(request, "A saved view needs a name of up to 40 characters.")
    return redirect(queue_url(query))


def _rows(
    request: SignedInRequest,
    alerts: list[Alert],
    listing: Listing,
    query: str,
    review_settings: ReviewSettings,
) -> dict[str, Any]:
    decided = [alert.pk for alert in alerts if alert.verdict]
    note_verdicts_seen(request.user, decided + verdicts_told_of(alerts))
    undecided = {
        alert.pk: links_of(alert.transaction, BURST_ENTITIES).items()
        for alert in alerts
        if alert.needs_verdict
    }
    sizes = Counter(incident for each in undecided.values() for incident in each)
    skips = Skip.objects.filter(analyst=request.user, alert__in=undecided)
    policy, organisation, chosen = (
        active_policy(),
        current_organisation(),
        review_settings.queue_columns,
    )
    columns = columns_for(chosen, policy, organisation)
    in_rings = Member.objects.filter(
        pk__in=[x.transaction_id for x in alerts], ring__dismissed_by=""
    )
    return {
        "alerts": alerts,
        "rows": [(x, [(column, column.text_of(x)) for column in columns]) for x in alerts],
        "columns": columns,
        "shows_reason": REASON in map(normal_name, chosen),
        "in_rings": set(in_rings.values_list("pk", flat=True)),
        "review_settings": review_settings,
        "listing": listing,
        "query": query,
        "in_bursts": {
            pk
            for pk, each in undecided.items()
            if any(sizes[one] >= BURST_TAG_FROM for one in each)
        },
        "skipped": set(skips.values_list("alert", flat=True)),
        "policy": policy,
    }


def _entities_named(text: str, types: Sequence[EntityType]) -> list[tuple[EntityType, Transaction]]:
    """Entities with this value, which have pages even if none of their payments has an alert."""
    found = {
        entity: payments_named(entity, text).order_by("-occurred_at").first() for entity in types
    }
    return [
        (entity, payment)
        for entity, payment in found.items()
        if payment and links_of(payment, [entity])
    ]
