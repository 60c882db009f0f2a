"""Alerts rise in the queue while a confirmed fraud holds their payments, and then fall back."""

from collections.abc import Collection, Iterable

from django.db import transaction
from django.db.models import QuerySet
from django.utils import timezone

from reviewqueue import money
from reviewqueue.alerts.confirmed_frauds import (
    HOLD_ENTITIES,
    by_entity,
    frauds_linked_to,
    is_on_a_link,
    payments_on,
)
from reviewqueue.alerts.holds import MANY_PAYMENTS, Hold, find_holds
from reviewqueue.alerts.models import HOLD_INPUT, WAITING, Alert
from reviewqueue.alerts.review_settings import current_review_settings
from reviewqueue.database.chunks import chunked
from reviewqueue.database.locks import lock_labels
from reviewqueue.database.selects import among
from reviewqueue.events.log import SYSTEM, record_events
from reviewqueue.policy.models import Action
from reviewqueue.transactions.models import Decision, Transaction

# More than any expected loss, and small enough that a float still tells amounts apart.
HELD_PRIORITY = 1e13
ENDED = "Held for a link to a confirmed fraud. That link no longer counts"
MOVED_AT_ONCE = 500
# A verdict's transaction keeps checkout waiting on SQLite.
MOVED_INLINE = 200
_MOVING_FIELDS = ("priority", "usual_priority", "fraud_id", "hold_ended_at", "reasons")


def prioritise(alert: Alert, hold: Hold) -> None:
    """Nothing is saved."""
    if alert.usual_priority is None:
        alert.usual_priority = alert.priority
    alert.priority, alert.fraud_id = HELD_PRIORITY + alert.amount / money.SCALE, hold.fraud_id
    alert.hold_ended_at = None
    _lead_with(alert, hold.text)


def requested_priority(alert: Alert) -> float:
    """Below a hold's, and above any expected loss, since the score is what missed it."""
    return HELD_PRIORITY / 10 + alert.amount / money.SCALE


def rerank_alerts(relabelled: Collection[int] | None = None) -> None:
    """Bring waiting alerts in line with the labels of these payments, or else of all.

    In a transaction, call it last. It waits for no alert, since it could not keep to their order.
    A worker's next sweep reaches any beyond `MOVED_INLINE`, locked, or being raised at this moment.
    """
    if relabelled is None or len(relabelled) >= MANY_PAYMENTS:
        alerts = Alert.objects.filter(status__in=WAITING)
        waiting = list(alerts.values_list("transaction", flat=True))
        payment_ids = _out_of_place(waiting, find_holds(waiting))
    else:
        payment_ids = _waiting_near(relabelled)
    if relabelled is not None:
        payment_ids = payment_ids[:MOVED_INLINE]
    for some in chunked(payment_ids, MOVED_AT_ONCE):
        with transaction.atomic(savepoint=False):
            # Read under the lock, so that older news overtakes no verdict.
            lock_labels()
            holds = find_holds(some)
            if moving := _out_of_place(some, holds):
                alerts = Alert.objects.filter(among("transaction", moving))
                locked = alerts.select_for_update(skip_locked=True, no_key=True)
                _move([each for each in locked if each.status in WAITING], holds)


def end_holds(alerts: QuerySet[Alert]) -> None:
    """For an erasure, after which nothing may tie these to a fraud. Hold their locks."""
    _move(alerts.filter(fraud_id__isnull=False), {})


def _out_of_place(payment_ids: Collection[int], holds: dict[int, Hold]) -> list[int]:
    risen = _prioritised().filter(among("transaction", payment_ids))
    rows = risen.values_list("transaction", "fraud_id", "reasons") if payment_ids else ()
    shown = {pk: (fraud_id, reasons[0]["text"]) for pk, fraud_id, reasons in rows}
    return [pk for pk in holds.keys() | shown.keys() if holds.get(pk) != shown.get(pk)]


def _move(alerts: Iterable[Alert], holds: dict[int, Hold]) -> None:
    alerts = [each for each in alerts if each.fraud_id or each.transaction_id in holds]
    rose = [each for each in alerts if not each.fraud_id]
    fell = [each for each in alerts if each.transaction_id not in holds]
    for alert in alerts:
        if hold := holds.get(alert.transaction_id):
            prioritise(alert, hold)
    by_hold_alone = Decision.objects.filter(overruled=True, ruling__in=("", Action.ALLOW))
    fallen = among("pk", [each.transaction_id for each in fell])
    unexplained = set(by_hold_alone.filter(fallen).values_list("pk", flat=True)) if fell else set()
    for alert in fell:
        if alert.requested_by_id:
            alert.priority = requested_priority(alert)
        else:
            alert.priority, alert.usual_priority = alert.own_priority, None
        alert.fraud_id, alert.hold_ended_at = None, timezone.now()
        _lead_with(alert, ENDED if alert.transaction_id in unexplained else None)
    Alert.objects.bulk_update(alerts, _MOVING_FIELDS)
    record_events("alert.rose", [(each.subject, {}) for each in rose], actor=SYSTEM)
    record_events("alert.fell_back", [(each.subject, {}) for each in fell], actor=SYSTEM)


def _lead_with(alert: Alert, text: str | None) -> None:
    alert.reasons = alert.reasons_without_hold
    if text:
        alert.lead_with(HOLD_INPUT, text)


def _waiting_near(payment_ids: Collection[int]) -> list[int]:
    """The payments with a waiting alert that may have to rise or fall because of these."""
    rows = Transaction.objects.filter(among("pk", payment_ids)).values_list(*HOLD_ENTITIES)
    values = [list(filter(None, each)) for each in zip(*rows, strict=True)]
    if not any(values):
        return []
    # The risen come first, so that an undo takes back what its verdict moved.
    risen = _prioritised().filter(is_on_a_link(*values, path="transaction__"))
    near = list(risen.values_list("transaction", flat=True))
    if current_review_settings().hold_after_fraud_days and (
        frauds := frauds_linked_to(payment_ids)
    ):
        # Not filtered by status, or a planner may start from every open alert.
        for payments in payments_on(*by_entity(frauds)):
            near += [pk for pk, at in payments.values_list("pk", "alert__status") if at in WAITING]
    return list(dict.fromkeys(near))


def _prioritised() -> QuerySet[Alert]:
    return Alert.objects.filter(
        status__in=WAITING, priority__gte=HELD_PRIORITY, fraud_id__isnull=False
    )
