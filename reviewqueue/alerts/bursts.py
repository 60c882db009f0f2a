"""Alerts that are one incident."""

from dataclasses import dataclass
from datetime import timedelta

from reviewqueue.alerts.models import UNDECIDED, Alert
from reviewqueue.transactions.entities import linked_payments, links_of

BURST_ENTITIES = ("card", "device", "ip")
BURST_SPAN = timedelta(days=3)
MOST_SHOWN = 200


@dataclass(frozen=True)
class Burst:
    """The other undecided alerts near in time, each with the entities that it shares."""

    members: list[tuple[Alert, list[str]]]
    has_more: bool


def burst_around(alert: Alert) -> Burst | None:
    payment = alert.transaction
    entities = [entity for entity in links_of(payment) if entity in BURST_ENTITIES]
    if not entities:
        return None
    near = payment.occurred_at - BURST_SPAN, payment.occurred_at + BURST_SPAN
    first, *rest = (
        linked_payments(payment, entity).filter(occurred_at__range=near).values("pk")
        for entity in entities
    )
    # The status is checked here, or a planner may start from every open alert instead.
    linked = Alert.objects.filter(transaction__in=first.union(*rest)).exclude(pk=alert.pk)
    ids = [
        pk
        for pk, status in linked.order_by("pk").values_list("pk", "status")
        if status in UNDECIDED
    ]
    if not ids:
        return None
    shown = Alert.objects.filter(pk__in=ids[:MOST_SHOWN]).order_by("transaction__occurred_at")
    members = [
        (
            each,
            [
                name
                for name in entities
                if getattr(each.transaction, name) == getattr(payment, name)
            ],
        )
        for each in shown.select_related("transaction", "policy__version", "held_by", "assigned_to")
    ]
    return Burst(members, has_more=len(ids) > MOST_SHOWN)
