"""Claims keep two people off one alert. Each is a conditional update, so a race has one winner."""

import random
from collections.abc import Collection
from datetime import datetime, timedelta
from typing import Any

from django.db import transaction
from django.db.models import Case, Exists, F, OuterRef, Q, QuerySet, When
from django.utils import timezone

from reviewqueue.accounts.models import User
from reviewqueue.accounts.users import reviewers
from reviewqueue.alerts.bursts import are_one_incident
from reviewqueue.alerts.models import UNDECIDED, Alert, AlertStatus, Skip
from reviewqueue.errors import Conflict
from reviewqueue.events.log import record_event
from reviewqueue.policy.models import Queue

CLAIM_TIME = timedelta(minutes=5)
SPOT_CHECK_WAIT, SPOT_CHECK_TURNS = timedelta(hours=1), 0.25
QUEUE_ORDER = ("-priority", "pk")
# Escalated by the clock, and not by an analyst's doubt, so anyone may still decide it.
LAPSING = Q(status=AlertStatus.ESCALATED, verdict=None)
UNHELD: dict[str, Any] = {"held_by": None, "held_since": None, "held_until": None}


def alerts_in_full() -> QuerySet[Alert]:
    return Alert.objects.select_related(
        *("transaction__batch", "policy__version", "held_by", "assigned_to", "verdict__analyst"),
        *("pattern_check", "queue", "requested_by"),
    )


def is_unheld() -> Q:
    return Q(held_by=None) | Q(held_until__lte=timezone.now())


def is_not_aside() -> Q:
    return Q(queued_at=None) | Q(queued_at__lte=timezone.now())


def out_of_their_hands(now: datetime) -> dict[str, Any]:
    """The changes that end an alert's claim, and its time aside."""
    return UNHELD | {"queued_at": Case(When(queued_at__gt=now, then=now), default=F("queued_at"))}


def available_to(user: User) -> QuerySet[Alert]:
    """The undecided alerts that this user may claim or decide now."""
    alerts = Alert.objects.filter(
        is_unheld() | Q(held_by=user),
        Q(assigned_to=None) | Q(assigned_to=user),
        status__in=UNDECIDED,
    )
    for_admins = Q(status=AlertStatus.ESCALATED, assigned_to=None, verdict__isnull=False)
    return alerts if user.is_admin else alerts.exclude(for_admins)


def available_among(ids: Collection[int], user: User) -> set[int]:
    """By their own ids, or SQLite would go through every undecided alert."""
    return set(available_to(user).filter(pk__in=ids).values_list("pk", flat=True))


@transaction.atomic
def claim_next_alert(user: User, among: QuerySet[Alert] | None = None) -> Alert | None:
    """Claim the first free alert `among` an ordered list, giving up any other.

    With no list: the user's present claim, then what is assigned to them, then what is about to
    lapse, then the best open alert. An analyst is given none from a named queue that has other
    people and not them.
    """
    take_turn(user)
    held = Alert.objects.filter(held_by=user)
    if among is None:
        present = held.order_by("-held_until").values_list("pk", flat=True).first()
        if present and (_renew(present, user) or _take(present, user)):
            return alerts_in_full().get(pk=present)
        best_first = Alert.objects.order_by(*QUEUE_ORDER)
        firsts = (Q(assigned_to=user), LAPSING, Q(status=AlertStatus.OPEN))
        lists = [best_first.filter(each) for each in firsts]
        if random.random() < SPOT_CHECK_TURNS:
            lists.insert(2, _waiting_spot_checks())
    else:
        lists = [among]
    held.update(**UNHELD)
    is_skipped = Exists(Skip.objects.filter(alert=OuterRef("pk"), analyst=user))
    for alerts in lists:
        free = (
            (alerts & available_to(user))
            .filter(~is_skipped, is_not_aside(), _is_for(user))
            .select_for_update(skip_locked=True, of=["self"])
        )
        while best := free.values_list("pk", flat=True).first():
            if _take(best, user):
                return alerts_in_full().get(pk=best)
    return None


@transaction.atomic
def claim_alert(alert: Alert, user: User) -> None:
    """Claim this alert or renew the claim on it, giving up any that is not in its burst."""
    take_turn(user)
    held = Alert.objects.filter(held_by=user)
    # Both rows, in one order, or two analysts swapping alerts would deadlock.
    both = list((held | Alert.objects.filter(pk=alert.pk)).order_by("pk").select_for_update())
    kept = [x.pk for x in both if x == alert or are_one_incident(x.transaction, alert.transaction)]
    held.exclude(pk__in=kept).update(**UNHELD)
    if not (_renew(alert.pk, user) or _take(alert.pk, user)):
        raise unavailable(alert)


def renew_claim(alert: Alert, user: User) -> None:
    """Keep a claim that is still the user's. One released, or given up for another, stays lost."""
    mine = Alert.objects.filter(pk=alert.pk, held_by=user)
    if not mine.update(held_until=timezone.now() + CLAIM_TIME):
        raise unavailable(alert)


@transaction.atomic
def skip_alert(alert: Alert, user: User) -> None:
    """Hand the alert back for others. This user is not given it again, but may still open it."""
    take_turn(user)
    Alert.objects.filter(pk=alert.pk, held_by=user).update(**UNHELD)
    if Skip.objects.get_or_create(alert=alert, analyst=user)[1]:
        record_event("alert.skipped", alert.subject, actor=user.username)


def take_turn(user: User) -> None:
    """Make one user's simultaneous requests run one after another."""
    User.objects.select_for_update(no_key=True).get(pk=user.pk)


def unavailable(alert: Alert) -> Conflict:
    """Why the alert cannot be had, as it stands now."""
    return obstacle(alerts_in_full().get(pk=alert.pk))


def obstacle(alert: Alert) -> Conflict:
    if alert.status == AlertStatus.CANCELLED:
        return Conflict(f"This payment was {alert.transaction.status}, so its alert is closed.")
    if alert.status == AlertStatus.CLEARED:
        return Conflict("A new policy cleared this alert, so its payment is approved.")
    if alert.holder:
        return Conflict(f"{alert.holder.username} is reviewing this alert.")
    if alert.assigned_to:
        return Conflict(f"This alert is assigned to {alert.assigned_to.username}.")
    if alert.verdict:
        said = f"{alert.verdict.analyst.username} already answered {alert.verdict.answer}"
        waits = ", so it waits for an admin" if alert.status == AlertStatus.ESCALATED else ""
        return Conflict(f"{said} on this alert{waits}.")
    return Conflict("You no longer hold this alert, or it has changed. Reload the page.")


def _is_for(user: User) -> Q:
    if user.is_admin:
        return Q()
    staffed = Queue.objects.filter(members__in=reviewers()).exclude(members=user)
    return ~Q(queue__in=staffed.values("pk")) | Q(assigned_to=user)


def _waiting_spot_checks() -> QuerySet[Alert]:
    """Oldest first. They rank last, so a team with a backlog would never reach them in turn."""
    waiting = Alert.objects.filter(is_spot_check=True, status=AlertStatus.OPEN)
    return waiting.filter(raised_at__lte=timezone.now() - SPOT_CHECK_WAIT).order_by("pk")


def _renew(alert_id: int, user: User) -> bool:
    now = timezone.now()
    alert = available_to(user).filter(pk=alert_id, held_by=user, held_until__gt=now)
    return bool(alert.update(held_until=now + CLAIM_TIME))


def _take(alert_id: int, user: User) -> bool:
    now = timezone.now()
    alert = available_to(user).filter(pk=alert_id)
    if taken := alert.update(held_by=user, held_since=now, held_until=now + CLAIM_TIME):
        record_event("alert.claimed", f"alert:{alert_id}", actor=user.username)
    return bool(taken)
