"""Putting payments or an entity in a case, new or open."""

from typing import NamedTuple

from django import forms
from django.contrib import messages
from django.db import transaction
from django.http import HttpResponse, QueryDict
from django.shortcuts import redirect, render

from reviewqueue.accounts.roles import REVIEWERS
from reviewqueue.alerts.bursts import burst_around
from reviewqueue.alerts.cases.changes import MOST_PAYMENTS, add_entity, add_payments, open_case
from reviewqueue.alerts.cases.models import MAX_TITLE_LENGTH, Case, CaseStatus
from reviewqueue.alerts.models import Alert
from reviewqueue.alerts.rings.models import Ring
from reviewqueue.reports.rings import graph_of, latest_members
from reviewqueue.transactions.entities import link_named, linked_payments
from reviewqueue.transactions.entity_types import EntityType
from reviewqueue.transactions.models import Transaction
from reviewqueue.web.access import SignedInRequest, page
from reviewqueue.web.parts.fields import ids_in
from reviewqueue.web.parts.formats import counted

MOST_OFFERED, MOST_OF_A_RINGS_ENTITIES, MOST_OF_AN_ENTITY = 100, 10, 100


class Gathered(NamedTuple):
    title: str
    payment_ids: list[int]
    entities: list[tuple[Transaction, EntityType]]


class CaseChoice(forms.Form):
    case = forms.ModelChoiceField(Case.objects.all(), label="Add to", required=False)
    title = forms.CharField(
        label="Title of a new case", max_length=MAX_TITLE_LENGTH, required=False
    )

    def clean(self) -> None:
        if not (self.errors or self.cleaned_data["case"] or self.cleaned_data["title"]):
            self.add_error("title", "Give the new case a title.")


@page(REVIEWERS, "GET", "POST")
def add_to_case(request: SignedInRequest) -> HttpResponse:
    gathered, user = _gathered(request.GET), request.user
    form = CaseChoice(
        request.POST or None, initial={"title": gathered.title, "case": request.GET.get("case")}
    )
    if form.is_valid():
        ids = gathered.payment_ids
        if gathered.entities and not ids and "with_payments" in request.POST:
            ids = _payments_of(*gathered.entities[0])
        with transaction.atomic():
            case = form.cleaned_data["case"] or open_case(form.cleaned_data["title"], actor=user)
            added = add_payments(case, ids, actor=user)
            for payment, entity in gathered.entities:
                add_entity(case, payment, entity.name, actor=user)
        if ids:
            messages.success(request, f"{counted(added, 'payment is', 'payments are')} added.")
        return redirect("case", case.pk)
    unclosed = Case.objects.exclude(status=CaseStatus.CLOSED).order_by("-changed_at")
    form.fields["case"].widget.choices = [
        ("", "A new case"),
        *((each.pk, f"Case {each.pk}: {each.title}") for each in unclosed[:MOST_OFFERED]),
    ]
    context = {"form": form, "gathered": gathered}
    if gathered.entities and not gathered.payment_ids:
        context["its_payments"] = len(_payments_of(*gathered.entities[0]))
    return render(request, "cases/add.html", context)


def _gathered(query: QueryDict) -> Gathered:
    """What the address names: a `ring`, an alert's `burst`, any `payment`, or one's `entity`."""
    if ring := Ring.objects.filter(pk__in=ids_in(query.getlist("ring"))).first():
        nodes = graph_of(ring).entities[:MOST_OF_A_RINGS_ENTITIES]
        ids = [each.pk for each in latest_members(ring, MOST_PAYMENTS)]
        return Gathered(f"Ring {ring.pk}", ids, [(x.payment, x.entity) for x in nodes])
    if alert := Alert.objects.filter(pk__in=ids_in(query.getlist("burst"))).first():
        others = [x for x, _ in burst.members] if (burst := burst_around(alert)) else []
        return Gathered(
            f"Burst around alert {alert.pk}", [x.transaction_id for x in (alert, *others)], []
        )
    payments = list(Transaction.objects.filter(pk__in=ids_in(query.getlist("payment"))))
    if payments and (entity := link_named(payments[0], query.get("entity", ""))):
        return Gathered("", [], [(payments[0], entity)])
    return Gathered("", [each.pk for each in payments], [])


def _payments_of(payment: Transaction, entity: EntityType) -> list[int]:
    latest_first = linked_payments(payment, entity).order_by("-occurred_at")
    return list(latest_first.values_list("pk", flat=True)[:MOST_OF_AN_ENTITY])
