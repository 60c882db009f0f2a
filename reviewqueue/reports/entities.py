"""All that is known of one entity."""

from collections import Counter
from dataclasses import dataclass
from datetime import datetime

from django.db.models import Count, Max, Min, Q, Sum

from reviewqueue.alerts.models import Note
from reviewqueue.reports.payment_rows import Row, rows_for
from reviewqueue.transactions.entities import linked_payments, links_of, shown_value
from reviewqueue.transactions.entity_types import EntityType
from reviewqueue.transactions.labels import labels_for
from reviewqueue.transactions.models import LabelSource, PaymentStatus, Transaction, Truth
from reviewqueue.transactions.organisation import current_organisation

PAGE_SIZE = 50
LINKED_FROM, MOST_LINKED = 500, 8


@dataclass(frozen=True)
class Total:
    payments: int
    amount: int


@dataclass(frozen=True)
class Neighbour:
    """Another entity on the same payments. `payment` is one of them, by which to reach its page."""

    entity: EntityType
    value: str
    payment: Transaction
    shared: int


@dataclass(frozen=True)
class Profile:
    payments: int
    declined: int
    spent: int
    first: datetime
    last: datetime
    confirmed_fraud: Total
    fraud_by_verdict: Total
    rows: list[Row]
    has_older: bool
    neighbours: list[Neighbour]
    notes: list[Note]


def profile_of(
    payment: Transaction, entity: EntityType, *, before: Transaction | None = None
) -> Profile:
    linked = linked_payments(payment, entity)
    went_through = Q(status=PaymentStatus.AUTHORISED)
    totals = linked.aggregate(
        payments=Count("pk"),
        declined=Count("pk", filter=Q(status=PaymentStatus.DECLINED)),
        spent=Sum("reporting_amount", filter=went_through, default=0),
        first=Min("occurred_at"),
        last=Max("occurred_at"),
    )
    suspected = dict(
        linked.filter(labels__value=Truth.FRAUD).values_list("external_id", "reporting_amount")
    )
    frauds: dict[bool, list[int]] = {True: [], False: []}
    for id, label in labels_for(suspected).items():
        if label.value == Truth.FRAUD:
            frauds[label.source == LabelSource.VERDICT].append(suspected[id] or 0)

    latest_first = older = linked.order_by("-occurred_at", "-pk")
    if before:
        older = older.filter(occurred_at__lte=before.occurred_at)
        older = older.exclude(occurred_at=before.occurred_at, pk__gte=before.pk)
    shown = list(older[: PAGE_SIZE + 1])
    notes = Note.objects.filter(entity=entity.name, value=getattr(payment, entity.column))
    return Profile(
        **totals,
        confirmed_fraud=Total(len(frauds[False]), sum(frauds[False])),
        fraud_by_verdict=Total(len(frauds[True]), sum(frauds[True])),
        rows=list(rows_for(shown[:PAGE_SIZE]).values()),
        has_older=len(shown) > PAGE_SIZE,
        neighbours=_neighbours(list(latest_first[:LINKED_FROM]), entity),
        notes=list(notes.select_related("author").order_by("-pk")),
    )


def _neighbours(payments: list[Transaction], own: EntityType) -> list[Neighbour]:
    counts: dict[EntityType, Counter[str]] = {}
    examples: dict[tuple[EntityType, str], Transaction] = {}
    types = current_organisation().all_entity_types
    for payment in payments:
        for entity, value in links_of(payment, types).items():
            if entity != own:
                counts.setdefault(entity, Counter())[value] += 1
                examples.setdefault((entity, value), payment)
    return [
        Neighbour(entity, shown_value(example, entity), example, shared)
        for entity, counter in counts.items()
        for value, shared in counter.most_common(MOST_LINKED)
        for example in [examples[entity, value]]
    ]
