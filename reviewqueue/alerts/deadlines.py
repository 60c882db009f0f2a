"""When an alert is overdue, and when it leaves the queue unreviewed."""

from datetime import datetime, timedelta

from django.db import transaction
from django.db.models import Q, QuerySet
from django.utils import timezone

from reviewqueue.alerts.claims import UNHELD, is_unheld
from reviewqueue.alerts.decisions import fallback_for, revise_decisions
from reviewqueue.alerts.models import UNDO_TIME, Alert, AlertStatus, Fallback, ReviewSettings
from reviewqueue.alerts.review_settings import current_review_settings
from reviewqueue.events.log import SYSTEM, record_events
from reviewqueue.transactions.models import Cause

EXPIRED_AT_ONCE = 500


def overdue_before(review_settings: ReviewSettings) -> datetime | None:
    """An undecided alert raised before this is overdue."""
    return _hours_ago(review_settings.hours_allowed)


def due_to_expire(review_settings: ReviewSettings) -> QuerySet[Alert]:
    """Expiry does not approve what a confirmed fraud holds, until the hold has had its time."""
    if (cutoff := _hours_ago(review_settings.expire_after_hours)) is None:
        return Alert.objects.none()
    stale = Alert.objects.filter(status=AlertStatus.OPEN, raised_at__lt=cutoff)
    if review_settings.when_expired != Fallback.APPROVE:
        return stale
    now, is_free = timezone.now(), Q(fraud_id=None)
    if review_settings.hold_after_fraud_days:
        is_free |= Q(raised_at__lt=now - timedelta(review_settings.hold_after_fraud_days))
    # The clock starts again when a hold ends, since a mistaken verdict may have ended it.
    has_waited = Q(hold_ended_at=None) | Q(hold_ended_at__lt=min(cutoff, now - UNDO_TIME))
    return stale.filter(is_free & has_waited | Q(is_spot_check=True))


def expire_alerts() -> None:
    """Safe to call at any time, from any number of workers. An alert being read is left alone."""
    if (review_settings := current_review_settings()).expire_after_hours is None:
        return
    stale = due_to_expire(review_settings).filter(is_unheld())
    while True:
        with transaction.atomic():
            locked = stale.select_for_update(skip_locked=True).values_list("pk", "transaction")
            if not (payments := dict(locked[:EXPIRED_AT_ONCE])):
                return
            status = AlertStatus.EXPIRED
            Alert.objects.filter(pk__in=payments).update(
                status=status, fallback=fallback_for(status), **UNHELD
            )
            record_events("alert.expired", [(f"alert:{pk}", {}) for pk in payments], actor=SYSTEM)
            revise_decisions(payments.values(), Cause.EXPIRED)


def _hours_ago(hours: float | None) -> datetime | None:
    return None if hours is None else timezone.now() - timedelta(hours=hours)
