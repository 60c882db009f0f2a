"""Alerts that are one incident."""

from dataclasses import dataclass
from datetime import timedelta

from reviewqueue.alerts.models import UNDECIDED, Alert, AlertStatus
from reviewqueue.transactions.entities import linked_payments, links_of
from reviewqueue.transactions.entity_types import BUILT_IN
from reviewqueue.transactions.models import Transaction

BURST_ENTITIES = tuple(each for each in BUILT_IN if each.joins_bursts)
BURST_SPAN = timedelta(days=3)
MOST_SHOWN = 200


@dataclass(frozen=True)
class Burst:
    """The other undecided alerts near in time, each with the nouns for what it shares."""

    members: list[tuple[Alert, list[str]]]
    has_more: bool


def are_one_incident(one: Transaction, other: Transaction) -> bool:
    shared = links_of(one, BURST_ENTITIES).items() & links_of(other, BURST_ENTITIES).items()
    return bool(shared) and abs(one.occurred_at - other.occurred_at) <= BURST_SPAN


def burst_around(alert: Alert) -> Burst | None:
    payment = alert.transaction
    if not (links := links_of(payment, BURST_ENTITIES)):
        return None
    near = payment.occurred_at - BURST_SPAN, payment.occurred_at + BURST_SPAN
    first, *rest = (
        linked_payments(payment, entity).filter(occurred_at__range=near).values("pk")
        for entity in links
    )
    # The status is checked here, or a planner may start from every open alert instead.
    linked = Alert.objects.filter(transaction__in=first.union(*rest)).exclude(pk=alert.pk)
    ids = [
        pk
        for pk, status in linked.order_by("pk").values_list("pk", "status")
        if status in UNDECIDED and status != AlertStatus.DECLINED
    ]
    if not ids:
        return None
    shown = Alert.objects.filter(pk__in=ids[:MOST_SHOWN]).order_by("transaction__occurred_at")
    members = [
        (each, [one.noun for one in links if getattr(each.transaction, one.column) == links[one]])
        for each in shown.select_related("transaction", "policy__version", "held_by", "assigned_to")
    ]
    return Burst(members, has_more=len(ids) > MOST_SHOWN)
