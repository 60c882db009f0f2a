"""Claims keep two people off one alert. Each is a conditional update, so a race has one winner."""

from datetime import timedelta

from django.db import transaction
from django.db.models import Q, QuerySet
from django.utils import timezone

from reviewqueue.accounts.models import User
from reviewqueue.alerts.models import UNDECIDED, Alert, AlertStatus
from reviewqueue.alerts.queue import QUEUE_ORDER, alerts_in_full
from reviewqueue.errors import Conflict
from reviewqueue.events.log import record_event

CLAIM_TIME = timedelta(minutes=10)


def available_to(user: User) -> QuerySet[Alert]:
    """The alerts that this user may claim or decide now."""
    return Alert.objects.filter(
        Q(held_by=None) | Q(held_by=user) | Q(held_until__lte=timezone.now()),
        status__in=UNDECIDED if user.is_admin else [AlertStatus.OPEN],
    )


@transaction.atomic
def claim_next_alert(user: User) -> Alert | None:
    """Renew the user's present claim, or else claim the best open alert that is free."""
    take_turn(user)
    held = Alert.objects.filter(held_by=user).values_list("pk", flat=True).first()
    if held and _hold(held, user):
        return alerts_in_full().get(pk=held)
    free = available_to(user).filter(status=AlertStatus.OPEN).order_by(*QUEUE_ORDER)
    while best := free.select_for_update(skip_locked=True).values_list("pk", flat=True).first():
        if _hold(best, user):
            record_event("alert.claimed", f"alert:{best}", actor=user.username)
            return alerts_in_full().get(pk=best)
    return None


@transaction.atomic
def claim_alert(alert: Alert, user: User) -> None:
    """Claim this alert or renew the claim on it, giving up any other."""
    take_turn(user)
    held = Alert.objects.filter(held_by=user)
    # Both rows, in one order, or two analysts swapping alerts would deadlock.
    list((held | Alert.objects.filter(pk=alert.pk)).order_by("pk").select_for_update())
    renewing = held.filter(pk=alert.pk).exists()
    held.exclude(pk=alert.pk).update(held_by=None, held_until=None)
    if not _hold(alert.pk, user):
        raise unavailable(alert)
    if not renewing:
        record_event("alert.claimed", alert.subject, actor=user.username)


def take_turn(user: User) -> None:
    """Make one user's simultaneous requests run one after another."""
    User.objects.select_for_update(no_key=True).get(pk=user.pk)


def unavailable(alert: Alert) -> Conflict:
    """Why the alert cannot be had, as it stands now."""
    alert = alerts_in_full().get(pk=alert.pk)
    if alert.status == AlertStatus.CANCELLED:
        return Conflict(f"This payment was {alert.transaction.status}, so its alert is closed.")
    if alert.holder:
        return Conflict(f"{alert.holder.username} is reviewing this alert.")
    if alert.verdict:
        said = f"{alert.verdict.analyst.username} already answered {alert.verdict.answer}"
        waits = ", so it waits for an admin" if alert.status == AlertStatus.ESCALATED else ""
        return Conflict(f"{said} on this alert{waits}.")
    return Conflict("Someone else had this alert just now. Try again.")


def _hold(alert_id: int, user: User) -> bool:
    alert = available_to(user).filter(pk=alert_id)
    return bool(alert.update(held_by=user, held_until=timezone.now() + CLAIM_TIME))
