"""Sending payments to the queue by hand."""

from collections.abc import Collection

from django.db.models import Exists, OuterRef, QuerySet
from django.utils import timezone

from reviewqueue.accounts.models import User
from reviewqueue.alerts.claims import take_turn
from reviewqueue.alerts.decisions import revise_decisions
from reviewqueue.alerts.models import WAITING, Alert, AlertStatus, Fallback, PaymentReport
from reviewqueue.alerts.notes import note_alerts
from reviewqueue.alerts.raising import new_alerts, store_alerts
from reviewqueue.alerts.reranking import requested_priority
from reviewqueue.alerts.routing import queues_for
from reviewqueue.alerts.spot_checks import by_policy
from reviewqueue.database.locks import decision_transaction, lock_labels
from reviewqueue.events.log import record_events
from reviewqueue.transactions.models import Cause, Decision, Outcome, Transaction


def can_be_queued(ids: Collection[int]) -> QuerySet[Decision]:
    """Live payments that can still lose money, and are not in the queue, as far as pages say."""
    at_risk = Transaction.objects.at_risk().filter(pk__in=ids, erased_at=None)
    waiting = Alert.objects.filter(transaction__in=ids, status__in=WAITING)
    shown = [each.transaction_id for each in waiting if not each.is_hidden_check]
    return Decision.objects.filter(pk__in=at_risk).exclude(pk__in=shown)


def was_requeued_since(payment: str) -> Exists:
    """For verdicts and reports. Their decision is then the alert's, so they cannot be undone."""
    since = {"transaction": OuterRef(payment), "queued_at__gt": OuterRef("given_at")}
    return Exists(Alert.objects.filter(requested_by__isnull=False, **since))


def send_to_queue(ids: Collection[int], *, hold: bool, note: str = "", actor: User) -> list[Alert]:
    """Each decision stays until a verdict, but that those approved are put on `hold` if asked.

    An earlier verdict stands meanwhile, and the next replaces it.
    """
    with decision_transaction():
        take_turn(actor)
        lock_labels()
        list(Alert.objects.filter(transaction__in=ids).order_by("pk").select_for_update())
        outcomes = dict(can_be_queued(ids).values_list("pk", "outcome"))
        without = Decision.objects.filter(pk__in=outcomes, transaction__alert=None)
        for policy, candidates in by_policy(without).items():
            store_alerts(new_alerts(candidates, {}, policy), actor=actor.username)
        alerts, now = list(Alert.objects.filter(transaction__in=outcomes)), timezone.now()
        queues = queues_for({each.transaction_id: each.score for each in alerts})
        for alert in alerts:
            outcome = outcomes[alert.transaction_id]
            alert.fallback = Fallback.HOLD if hold and outcome == Outcome.APPROVE else outcome
            alert.status, alert.queued_at, alert.requested_by = AlertStatus.OPEN, now, actor
            alert.queue_id, alert.usual_priority = (
                queues.get(alert.transaction_id),
                alert.own_priority,
            )
            alert.priority = max(alert.priority, requested_priority(alert))
            alert.save()
        # The alerts now carry what these had set.
        PaymentReport.objects.filter(transaction__in=outcomes).update(sets_decision=False)
        record_events("alert.requested", [(x.subject, {}) for x in alerts], actor=actor.username)
        revise_decisions(outcomes, Cause.REQUEUED)
        if note:
            note_alerts(alerts, note, actor=actor)
    return alerts
