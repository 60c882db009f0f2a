"""What is in a case, and what has happened to it."""

from collections.abc import Collection
from dataclasses import dataclass
from typing import NamedTuple

from django.db.models import Count, Q, QuerySet, Sum, TextField, Value
from django.db.models.functions import Concat

from reviewqueue.alerts.cases.changes import items_of
from reviewqueue.alerts.cases.models import Attachment, Case, Item
from reviewqueue.alerts.models import PaymentReport, Verdict
from reviewqueue.events.models import Event
from reviewqueue.reports.results import Result, results_for
from reviewqueue.transactions.entities import link_named, shown_value
from reviewqueue.transactions.entity_types import EntityType
from reviewqueue.transactions.models import Transaction, Truth


class CaseEntity(NamedTuple):
    item: Item
    entity: EntityType
    value: str


class Entry(NamedTuple):
    event: Event
    # A comment's text, or a file's name.
    text: str
    is_undone: bool


@dataclass(frozen=True)
class Contents:
    # In order of time.
    payments: list[tuple[Item, Result]]
    entities: list[CaseEntity]
    files: list[Attachment]

    @property
    def amount(self) -> int:
        return sum(each.payment.reporting_amount or 0 for _, each in self.payments)

    @property
    def frauds(self) -> list[Transaction]:
        return [x.payment for _, x in self.payments if x.label and x.label.value == Truth.FRAUD]

    @property
    def fraud_amount(self) -> int:
        return sum(each.reporting_amount or 0 for each in self.frauds)


def contents_of(case: Case) -> Contents:
    stored = items_of(case).select_related("transaction__batch")
    items = [
        (x, x.transaction)
        for x in stored.order_by("transaction__occurred_at", "pk")
        if x.transaction
    ]
    payments = {item: payment for item, payment in items if not item.entity}
    return Contents(
        list(zip(payments, results_for(list(payments.values())), strict=True)),
        [
            CaseEntity(item, entity, shown_value(payment, entity))
            for item, payment in items
            if item.entity and (entity := link_named(payment, item.entity))
        ],
        list(case.attachments.defer("content").select_related("added_by").order_by("pk")),
    )


def timeline_of(case: Case, files: list[Attachment]) -> list[Entry]:
    events = list(Event.objects.filter(subject=case.subject).order_by("pk"))
    comments, names = dict(case.comments.values_list("pk", "text")), {x.pk: x.name for x in files}
    steps = [step for each in events if (step := each.snapshot.get("step"))]
    undone = {
        str(step)
        for rows in (Verdict.objects.all(), PaymentReport.objects.all())
        for step in rows.filter(step__in=steps, undone_at__isnull=False).values_list(
            "step", flat=True
        )
    }
    return [
        Entry(
            each,
            comments.get(each.snapshot.get("comment")) or names.get(each.snapshot.get("file"), ""),
            each.snapshot.get("step") in undone,
        )
        for each in events
    ]


def with_totals(ids: Collection[int]) -> QuerySet[Case]:
    """With each one's `payments` and their `amount`."""
    is_payment = Q(items__entity="", items__is_removed=False)
    cases = Case.objects.filter(pk__in=ids).select_related("owner").order_by("-changed_at")
    return cases.annotate(
        payments=Count("items__transaction", filter=is_payment),
        amount=Sum("items__transaction__reporting_amount", filter=is_payment, default=0),
    )


def cases_of(payment: Transaction) -> list[Case]:
    """The latest few that hold it."""
    items = Item.objects.filter(transaction=payment, entity="", is_removed=False)
    return [each.case for each in items.select_related("case").order_by("-case")[:3]]


def cases_on(payment: Transaction, entity: EntityType) -> list[Case]:
    """Likewise for one of its entities."""
    value = Concat(f"transaction__{entity.column}", Value(""), output_field=TextField())
    # By a copy of the value, or a planner may start from the entity's many payments.
    items = Item.objects.alias(value=value).filter(value=getattr(payment, entity.column))
    items = items.filter(entity=entity.name, is_removed=False).select_related("case")
    return [each.case for each in items.order_by("-case")[:3]]
