"""An entity's page. It is reached through a payment, which keeps personal data out of addresses."""

from django.http import Http404, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render

from reviewqueue.accounts.roles import PEOPLE, REVIEWERS
from reviewqueue.alerts.notes import note_entity
from reviewqueue.alerts.second_reviews import note_verdicts_seen
from reviewqueue.errors import Refusal
from reviewqueue.reports.entities import profile_of
from reviewqueue.transactions.entities import link_named, shown_value
from reviewqueue.transactions.entity_types import EntityType
from reviewqueue.transactions.models import Transaction
from reviewqueue.transactions.organisation import current_organisation
from reviewqueue.web.access import SignedInRequest, page
from reviewqueue.web.queue.forms import NoteForm


@page(PEOPLE)
def entity_page(request: SignedInRequest, payment_id: int, entity_name: str) -> HttpResponse:
    payment, entity = _linked(payment_id, entity_name)
    is_older = "older" in request.GET
    profile = profile_of(payment, entity, before=payment if is_older else None)
    note_verdicts_seen(request.user, [row.alert_id for row in profile.rows if row.label])
    context = {
        "payment": payment,
        "entity": entity,
        "value": shown_value(payment, entity),
        "erasable_as": entity.names_person and getattr(payment, entity.column),
        "is_older": is_older,
        "profile": profile,
        "currency": current_organisation().reporting_currency,
    }
    return render(request, "alert/entity.html", context)


@page(REVIEWERS, "POST")
def add_note(request: SignedInRequest, payment_id: int, entity_name: str) -> HttpResponse:
    (payment, entity), form = _linked(payment_id, entity_name), NoteForm(request.POST)
    if form.is_valid():
        note_entity(payment, entity, form.cleaned_data["note"], actor=request.user)
    else:
        raise Refusal(f"The note was not saved. {form.errors['note'][0]}")
    return redirect("entity", payment.pk, entity.name)


def _linked(payment_id: int, name: str) -> tuple[Transaction, EntityType]:
    payment = get_object_or_404(Transaction, pk=payment_id)
    if not (entity := link_named(payment, name)):
        raise Http404
    return payment, entity
