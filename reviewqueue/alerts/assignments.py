"""Handing an alert to someone, and putting it aside."""

from collections.abc import Collection
from datetime import datetime, timedelta

from django.db import transaction
from django.db.models import Q
from django.utils import timezone

from reviewqueue.accounts.models import User
from reviewqueue.alerts.claims import (
    UNHELD,
    available_to,
    out_of_their_hands,
    take_turn,
    unavailable,
)
from reviewqueue.alerts.models import UNDECIDED, WAITING, Alert, Verdict
from reviewqueue.alerts.notes import note_alerts
from reviewqueue.errors import Refusal
from reviewqueue.events.log import record_event, record_events
from reviewqueue.events.models import Event

LONGEST_ASIDE = timedelta(days=14)


@transaction.atomic
def assign_alerts(
    ids: Collection[int], to: User | None, *, actor: str, seen_at: datetime | None = None
) -> int:
    """Reserve undecided alerts for one person, or with None release them. Any claim ends.

    Those that another admin has assigned since `seen_at` are left alone.
    """
    if to and not (to.is_active and to.can_review):
        raise Refusal(f"{to.username} cannot review alerts.")
    undecided = Alert.objects.filter(pk__in=ids, status__in=UNDECIDED).order_by("pk")
    changed = list(undecided.select_for_update().values_list("pk", flat=True))
    if seen_at:
        subjects = {f"alert:{pk}": pk for pk in changed}
        since = Event.objects.filter(
            subject__in=subjects, action="alert.assigned", created_at__gt=seen_at
        )
        taken = set(since.exclude(actor=actor).values_list("subject", flat=True))
        changed = [pk for subject, pk in subjects.items() if subject not in taken]
    Alert.objects.filter(pk__in=changed).update(
        assigned_to=to, **out_of_their_hands(timezone.now())
    )
    # An undo of the "unsure" that came before must not take this back too.
    Verdict.objects.filter(alert__in=changed, undone_at=None).update(assigned_before=to)
    snapshot = {"to": to.username} if to else {}
    action = "alert.assigned" if to else "alert.released"
    record_events(action, [(f"alert:{pk}", snapshot) for pk in changed], actor=actor)
    return len(changed)


@transaction.atomic
def hand_over(
    ids: Collection[int],
    to: User | None,
    *,
    actor: User,
    note: str = "",
    seen_at: datetime | None = None,
) -> int:
    """An admin can hand over any alert, and an analyst those that they could decide."""
    take_turn(actor)
    alerts = Alert.objects.filter(pk__in=ids).order_by("pk")
    list(alerts.select_for_update().values_list("pk"))
    theirs = list(alerts if actor.is_admin else alerts & available_to(actor))
    count = assign_alerts([x.pk for x in theirs], to, actor=actor.username, seen_at=seen_at)
    if count and note:
        note_alerts([each for each in theirs if each.is_undecided], note, actor=actor)
    return count


@transaction.atomic
def put_aside(alert: Alert, until: datetime, *, actor: User, note: str = "") -> None:
    """Out of the queue until then, when it is the next that they are given."""
    if not timedelta() < until - timezone.now() <= LONGEST_ASIDE:
        raise Refusal(f"Choose a time in the next {LONGEST_ASIDE.days} days.")
    take_turn(actor)
    theirs = available_to(actor).filter(pk=alert.pk, status__in=WAITING)
    if not theirs.update(assigned_to=actor, queued_at=until, **UNHELD):
        raise unavailable(alert)
    record_event("alert.put_aside", alert.subject, actor=actor.username, until=until)
    if note:
        note_alerts([alert], note, actor=actor)


def release_all_of(user: User, *, actor: str) -> None:
    theirs = Alert.objects.filter(Q(held_by=user) | Q(assigned_to=user))
    assign_alerts(list(theirs.values_list("pk", flat=True)), None, actor=actor)
