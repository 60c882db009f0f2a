"""The confirmed frauds on a card, device or email that no analyst has cleared since.

They are read from the labels each time, so whatever changes a label changes them too.
"""

from collections import defaultdict
from collections.abc import Callable, Collection, Iterable
from datetime import datetime, timedelta
from functools import cache
from typing import Any, NamedTuple

from django.db.models import Exists, OuterRef, Q, QuerySet, Value

from reviewqueue.alerts.shared_links import (
    MOST_CUSTOMERS,
    PAYMENTS_READ,
    has_label,
    is_widely_shared,
)
from reviewqueue.database.selects import Select, among, as_utc, built_once
from reviewqueue.transactions.entities import is_link
from reviewqueue.transactions.entity_types import BUILT_IN
from reviewqueue.transactions.labels import EffectiveLabel, effective_label
from reviewqueue.transactions.models import Label, LabelSource, Transaction, Truth

HOLD_ENTITIES = tuple(each.column for each in BUILT_IN if each.holds_after_fraud)
HAS_A_LINK = Q(*((f"{each}__gt", "") for each in HOLD_ENTITIES), _connector=Q.OR)
# An undated outcome that is loaded later than this after its payment is old news.
LONGEST_DELAY = timedelta(days=90)

# An entity and its value.
Link = tuple[str, str]


class Fraud(NamedTuple):
    payment_id: int
    paid_at: datetime
    known_at: datetime
    # False if `known_at` is inferred from the payment's date.
    is_dated: bool
    # Of its first label. Ids rise in commit order, so a higher one was given knowing of it.
    label_id: int


class _Label(NamedTuple):
    label_id: int
    value: str
    source: str
    is_late: bool
    labelled_at: datetime | None
    recorded_at: datetime


def links_in(values: Iterable[str]) -> list[Link]:
    """Given a payment's value for each of `HOLD_ENTITIES`."""
    return list(zip(HOLD_ENTITIES, values, strict=True))


def by_entity(links: Collection[Link]) -> list[list[str]]:
    return [[value for entity, value in links if entity == each] for each in HOLD_ENTITIES]


def payments_on(*values: Collection[str]) -> list[QuerySet[Transaction]]:
    """Given values `by_entity`, the payments with each, as its own index finds them."""
    return [
        Transaction.objects.filter(among(entity, some), **{f"{entity}__gt": ""})
        for entity, some in zip(HOLD_ENTITIES, values, strict=True)
    ]


def is_on_a_link(*values: Collection[str], path: str = "") -> Q:
    """The same as a filter, for payments that are found some other way."""
    tests = (among(path + each, some) for each, some in zip(HOLD_ENTITIES, values, strict=True))
    return Q(*tests, _connector=Q.OR)


def frauds_linked_to(payment_ids: Collection[int]) -> dict[Link, list[Fraud]]:
    """For each link of these payments that has any, first reported first, however old."""
    is_shared = cache(is_widely_shared)
    # The busiest are tested first, since a placeholder's payments are too many to read.
    links = [
        link
        for link, is_busy in _have_more_than(PAYMENTS_READ, payment_ids).items()
        if is_link(link[1]) and not (is_busy and is_shared(*link))
    ]
    judged = _judged(*by_entity(links)).rows() if links else []
    paid = {external_id: (pk, paid_at) for _, _, external_id, pk, paid_at in judged}
    labels = _labels_by_payment(paid)
    confirmed = {id: _confirmed(pk, as_utc(at), labels[id]) for id, (pk, at) in paid.items()}
    frauds, cleared_by = defaultdict(list), defaultdict[Link, int](int)
    for entity, value, external_id, *_ in judged:
        if fraud := confirmed[external_id]:
            frauds[entity, value].append(fraud)
        elif label_id := _clearing_verdict(labels[external_id]):
            cleared_by[entity, value] = max(cleared_by[entity, value], label_id)
    effective = {
        link: sorted(uncleared, key=lambda each: each.label_id)
        for link, every in frauds.items()
        if (uncleared := [each for each in every if each.label_id > cleared_by[link]])
    }
    could_be_shared = _have_more_than(MOST_CUSTOMERS, payment_ids) if effective else {}
    return {
        link: some
        for link, some in effective.items()
        if not (could_be_shared.get(link) and is_shared(*link))
    }


def _have_more_than(count: int, payment_ids: Collection[int]) -> dict[Link, bool]:
    """For each link of these payments, whether it is on more than so many."""
    width = len(HOLD_ENTITIES)
    return {
        link: has_more
        for row in _links(count)(payment_ids).rows()
        for link, has_more in zip(links_in(row[:width]), row[width:], strict=True)
    }


def _confirmed(payment_id: int, paid_at: datetime, labels: list[_Label]) -> Fraud | None:
    """A chargeback that follows a fraud verdict is the same fraud, and starts nothing again."""
    said, unbroken = [EffectiveLabel(*each[:3]) for each in labels], list[_Label]()
    for count, label in enumerate(labels, 1):
        effective = effective_label(said[:count])
        if not effective or effective.value != Truth.FRAUD:
            unbroken = []
        elif label.value == Truth.FRAUD:
            unbroken.append(label)
        elif not unbroken:
            # A retraction has let an earlier fraud label stand again.
            unbroken.append(labels[said.index(effective)])
    if not unbroken:
        return None
    first = unbroken[0]
    recorded_at = as_utc(first.recorded_at)
    # With no date, a label that came with its payment is as old as that.
    dated = first.labelled_at or paid_at + LONGEST_DELAY * first.is_late
    known_at = min(as_utc(dated), recorded_at)
    is_dated = bool(first.labelled_at) or known_at == recorded_at
    label_id = min(each.label_id for each in unbroken)
    return Fraud(payment_id, paid_at, known_at, is_dated, label_id)


def _clearing_verdict(labels: list[_Label]) -> int | None:
    verdicts = [each for each in labels if each.source == LabelSource.VERDICT]
    return verdicts[-1].label_id if verdicts and verdicts[-1].value == Truth.LEGITIMATE else None


def _labels_by_payment(external_ids: Collection[str]) -> dict[str, list[_Label]]:
    labels = defaultdict(list)
    for external_id, *fields in _labels(external_ids).rows() if external_ids else ():
        labels[external_id].append(_Label._make(fields))
    return labels


@cache
def _links(count: int) -> Callable[[Collection[int]], Select[Transaction]]:
    @built_once
    def with_sizes(payment_ids: Collection[int]) -> QuerySet[Transaction, Any]:
        alike = (
            Transaction.objects.filter(**{each: OuterRef(each), f"{each}__gt": ""})
            for each in HOLD_ENTITIES
        )
        payments = Transaction.objects.filter(among("pk", payment_ids))
        return payments.values_list(*HOLD_ENTITIES, *(Exists(each[count:]) for each in alike))

    return with_sizes


@built_once
def _judged(*values: Collection[str]) -> QuerySet[Transaction, Any]:
    """The payments on these links that anyone has called fraud, or that have a verdict."""
    is_judged = has_label(Q(value=Truth.FRAUD) | Q(source=LabelSource.VERDICT))
    first, *rest = (
        each.filter(is_judged).values_list(
            Value(entity), entity, "external_id", "pk", "occurred_at"
        )
        for entity, each in zip(HOLD_ENTITIES, payments_on(*values), strict=True)
    )
    return first.union(*rest, all=True)


@built_once
def _labels(external_ids: Collection[str]) -> QuerySet[Label, Any]:
    stored = Label.objects.filter(among("external_id", external_ids)).order_by("ranked_at", "pk")
    return stored.values_list("external_id", "pk", *_Label._fields[1:])
