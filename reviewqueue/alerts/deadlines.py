"""When an alert is overdue, and when it leaves the queue unreviewed."""

from datetime import datetime, timedelta

from django.db import transaction
from django.utils import timezone

from reviewqueue.alerts.claims import UNHELD, is_unheld
from reviewqueue.alerts.decisions import announce, fallback_for
from reviewqueue.alerts.desk import current_desk
from reviewqueue.alerts.models import Alert, AlertStatus, Desk
from reviewqueue.database.locks import give_way
from reviewqueue.events.log import SYSTEM, record_events

EXPIRED_AT_ONCE = 500


def overdue_before(desk: Desk) -> datetime | None:
    """An undecided alert raised before this is overdue."""
    return _hours_ago(desk.hours_allowed)


def open_for_longer_than(hours: float | None) -> int:
    cutoff = _hours_ago(hours)
    return (
        Alert.objects.filter(status=AlertStatus.OPEN, raised_at__lt=cutoff).count() if cutoff else 0
    )


def expire_alerts() -> None:
    """Safe to call at any time, from any number of workers. An alert being read is left alone."""
    if (cutoff := _hours_ago(current_desk().expire_after_hours)) is None:
        return
    stale = Alert.objects.filter(is_unheld(), status=AlertStatus.OPEN, raised_at__lt=cutoff)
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
            announce(payments.values(), "expired")
        give_way()


def _hours_ago(hours: float | None) -> datetime | None:
    return None if hours is None else timezone.now() - timedelta(hours=hours)
