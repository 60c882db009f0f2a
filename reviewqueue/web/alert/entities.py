"""An entity's page. It is reached through a payment, which keeps personal data out of addresses."""

from django.http import Http404, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render

from reviewqueue.accounts.roles import PEOPLE, REVIEWERS
from reviewqueue.alerts.models import Note
from reviewqueue.alerts.notes import note_entity, remove_entity_note
from reviewqueue.alerts.second_reviews import note_verdicts_seen
from reviewqueue.reports.cases import cases_on
from reviewqueue.reports.entities import profile_of
from reviewqueue.transactions.entities import link_named, shown_value
from reviewqueue.transactions.entity_types import EntityType
from reviewqueue.transactions.models import Transaction
from reviewqueue.transactions.organisation import current_organisation
from reviewqueue.web.access import SignedInRequest, page
from reviewqueue.web.queue.forms import NoteForm
from reviewqueue.web.submissions import back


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
        "cases": cases_on(payment, entity),
        "currency": current_organisation().reporting_currency,
    }
    return render(request, "alert/entity.html", context)


@page(REVIEWERS, "POST")
def add_note(request: SignedInRequest, payment_id: int, entity_name: str) -> HttpResponse:
    payment, entity = _linked(payment_id, entity_name)
    note_entity(payment, entity, NoteForm(request.POST).text(), actor=request.user)
    return redirect("entity", payment.pk, entity.name)


@page(REVIEWERS, "POST")
def remove_note(request: SignedInRequest, note_id: int) -> HttpResponse:
    note = get_object_or_404(Note.objects.exclude(entity=""), pk=note_id)
    remove_entity_note(note, actor=request.user)
    return back(request)


def _linked(payment_id: int, name: str) -> tuple[Transaction, EntityType]:
    payment = get_object_or_404(Transaction, pk=payment_id)
    if not (entity := link_named(payment, name)):
        raise Http404
    return payment, entity
