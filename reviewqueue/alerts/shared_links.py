"""Telling a till or a placeholder from one person's card, device or email."""

from collections import Counter
from collections.abc import Callable, Collection, Sequence
from datetime import UTC, datetime, timedelta
from functools import cache
from typing import Any

from django.db.models import Exists, OuterRef, Q, QuerySet, Subquery
from django.db.models.lookups import IsNull

from reviewqueue.database.selects import Select, as_utc, built_once
from reviewqueue.transactions.entities import is_link, payments_with
from reviewqueue.transactions.labels import labels_for
from reviewqueue.transactions.models import Batch, Decision, Label, Transaction, Truth

MOST_CUSTOMERS, PAYMENTS_READ = 20, 100
# A ring has many accounts too. It shows in how many of them were fraud.
CUSTOMERS_TO_A_FRAUD = 5
# A payment with no label counts as honest only if it was made this long before the frauds began.
WELL_BEFORE = timedelta(weeks=1)
# An earlier fraud is a separate case, or one in a till's first week would count against it always.
ONE_ATTACK = timedelta(days=30)
_END_OF_TIME = datetime.max.replace(tzinfo=UTC)

# The sender's id, the time, the customer, and the card or else the email.
Row = Sequence[Any]


def is_widely_shared(entity: str, value: str) -> bool:
    """Whether many honest customers have paid with it, and few of its customers were fraud.

    Payments that are held or new do not count, or a fraudster could end a hold by opening accounts.
    """
    if not (passed := _let_through(entity)(value, _END_OF_TIME).rows()):
        return False
    since = as_utc(passed[-1][1])
    frauds = _labelled_as(Truth.FRAUD, entity, value, since)
    times = [as_utc(row[1]) for row in frauds or passed[:1]]
    latest = max(times)
    began = min(each for each in times if latest - each <= ONE_ATTACK)
    fraud_ids = {row[0] for row in frauds}
    earlier = _let_through(entity)(value, began - WELL_BEFORE).rows()
    honest = [row for row in earlier if row[0] not in fraud_ids]
    most = max(MOST_CUSTOMERS, CUSTOMERS_TO_A_FRAUD * _customers(frauds, entity))
    if _customers(honest, entity) > most:
        return True
    cleared = _labelled_as(Truth.LEGITIMATE, entity, value, since)
    return _customers({row[0]: row for row in (*honest, *cleared)}.values(), entity) > most


def _labelled_as(truth: str, entity: str, value: str, since: datetime) -> list[Row]:
    rows = _reported(entity, truth)(value, since).rows()
    labels = labels_for(row[0] for row in rows) if rows else {}
    return [row for row in rows if row[0] in labels and labels[row[0]].value == truth]


def _customers(rows: Collection[Row], entity: str) -> int:
    """One account with many cards is one customer, and so is one card with many accounts."""
    columns = [Counter(row[place] for row in rows) for place in (2, 3)]
    # A blank or a stand-in may be someone else each time.
    count = min(
        sum(1 if times == 1 or is_link(each) else times for each, times in column.items())
        for column in columns
    )
    # But a card is one person's until known customers or emails show otherwise.
    if entity == "card":
        return min(count, max(sum(map(is_link, column)) for column in columns))
    return count


def _described(payments: QuerySet[Transaction], entity: str) -> QuerySet[Transaction, Any]:
    other = "email" if entity == "card" else "card"
    return payments.values_list("external_id", "occurred_at", "customer", other)


@cache
def _let_through(entity: str) -> Callable[[str, datetime], Select[Transaction]]:
    @built_once
    def latest(value: str, until: datetime) -> QuerySet[Transaction, Any]:
        approved = Exists(Decision.objects.filter(pk=OuterRef("pk"), flagged=False))
        is_history = Exists(Batch.objects.filter(pk=OuterRef("batch"), is_history=True))
        passed = payments_with(entity, value).reviewable().filter(Q(approved) | Q(is_history))
        passed = passed.filter(occurred_at__lte=until)
        return _described(passed.order_by("-occurred_at"), entity)[:PAYMENTS_READ]

    return latest


@cache
def _reported(entity: str, truth: str) -> Callable[[str, datetime], Select[Transaction]]:
    @built_once
    def made_since(value: str, since: datetime) -> QuerySet[Transaction, Any]:
        payments = payments_with(entity, value).filter(occurred_at__gte=since)
        return _described(payments.filter(has_label(Q(value=truth))), entity)

    return made_since


def has_label(kind: Q) -> Q:
    """Looked up for each payment. Given EXISTS, PostgreSQL may read every label instead."""
    theirs = Label.objects.filter(kind, external_id=OuterRef("external_id"))
    return Q(IsNull(Subquery(theirs.values("pk")[:1]), False))
