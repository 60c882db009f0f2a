"""Telling a till or a placeholder from one person's card, device or email."""

from collections import Counter
from collections.abc import Callable, Collection, Sequence
from datetime import datetime
from functools import cache
from typing import Any

from django.db.models import Exists, OuterRef, Q, QuerySet, Subquery
from django.db.models.lookups import IsNull

from reviewqueue.alerts.models import Screening
from reviewqueue.database.selects import Select, as_utc, built_once
from reviewqueue.transactions.entities import is_link, payments_with
from reviewqueue.transactions.labels import labels_for
from reviewqueue.transactions.models import Batch, Label, Transaction, Truth

MOST_CUSTOMERS, PAYMENTS_READ = 20, 100
# A ring has many accounts too. It shows in how many of them were fraud.
CUSTOMERS_TO_A_FRAUD = 5


def is_widely_shared(entity: str, value: str) -> bool:
    """Whether many customers have paid with it, and few of them were fraud.

    Held payments do not count, or a fraudster could end a hold by opening accounts.
    """
    passed = _let_through(entity)(value).rows()
    if len(passed) <= MOST_CUSTOMERS or _customers(passed) <= MOST_CUSTOMERS:
        return False
    reported = _reported(entity)(value, as_utc(passed[-1][1])).rows()
    labels = labels_for(row[0] for row in reported) if reported else {}
    frauds = {id for id, label in labels.items() if label.value == Truth.FRAUD}
    honest = _customers([row for row in passed if row[0] not in frauds])
    dishonest = _customers([row for row in reported if row[0] in frauds])
    return honest > max(MOST_CUSTOMERS, CUSTOMERS_TO_A_FRAUD * dishonest)


def _customers(rows: Collection[Sequence[Any]]) -> int:
    """One account with many cards is one customer, and so is one card with many accounts."""

    def count(values: list[str]) -> int:
        # A blank or a stand-in may be someone else each time.
        return sum(
            1 if times == 1 or is_link(each) else times for each, times in Counter(values).items()
        )

    return min(count([row[place] for row in rows]) for place in (2, 3))


def _described(payments: QuerySet[Transaction], entity: str) -> QuerySet[Transaction, Any]:
    other = "email" if entity == "card" else "card"
    return payments.values_list("external_id", "occurred_at", "customer", other)


@cache
def _let_through(entity: str) -> Callable[[str], Select[Transaction]]:
    @built_once
    def latest(value: str) -> QuerySet[Transaction, Any]:
        approved = Exists(Screening.objects.filter(pk=OuterRef("pk"), flagged=False))
        is_history = Exists(Batch.objects.filter(pk=OuterRef("batch"), is_history=True))
        passed = payments_with(entity, value).reviewable().filter(Q(approved) | Q(is_history))
        return _described(passed.order_by("-occurred_at"), entity)[:PAYMENTS_READ]

    return latest


@cache
def _reported(entity: str) -> Callable[[str, datetime], Select[Transaction]]:
    @built_once
    def made_since(value: str, since: datetime) -> QuerySet[Transaction, Any]:
        payments = payments_with(entity, value).filter(occurred_at__gte=since)
        return _described(payments.filter(has_label(Q(value=Truth.FRAUD))), entity)

    return made_since


def has_label(kind: Q) -> Q:
    """Looked up for each payment. Given EXISTS, PostgreSQL may read every label instead."""
    theirs = Label.objects.filter(kind, external_id=OuterRef("external_id"))
    return Q(IsNull(Subquery(theirs.values("pk")[:1]), False))
