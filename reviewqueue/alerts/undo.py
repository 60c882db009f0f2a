"""Taking back the verdicts of one step."""

from contextlib import suppress
from dataclasses import dataclass
from datetime import timedelta
from uuid import UUID

from django.db import transaction
from django.db.models import F, QuerySet
from django.utils import timezone

from reviewqueue.accounts.models import User
from reviewqueue.alerts.claims import UNHELD, claim_alert, take_turn
from reviewqueue.alerts.decisions import announce, count_sent
from reviewqueue.alerts.models import UNDECIDED, Alert, AlertStatus, Verdict
from reviewqueue.alerts.verdicts import MOST_AT_ONCE, relabel
from reviewqueue.database.locks import lock_labels
from reviewqueue.errors import Conflict
from reviewqueue.events.log import record_events
from reviewqueue.transactions.models import PaymentStatus

# Later than this, changing a verdict is a correction, made with the alert in sight.
UNDO_TIME = timedelta(minutes=30)


@dataclass(frozen=True)
class Step:
    id: UUID
    answer: str
    alert_id: int
    others: int


@dataclass(frozen=True)
class Undone:
    alerts: list[Alert]
    # How many decisions changed, and how many of the old ones had gone out by webhook.
    corrected: int
    were_sent: int


def last_step(user: User) -> Step | None:
    """The latest in which something can still be undone."""
    standing = _undoable(user).filter(alert__verdict=F("pk")).order_by("-given_at", "pk")
    rows = list(standing.values_list("step", "answer", "alert")[:MOST_AT_ONCE])
    return Step(*rows[0], sum(row[0] == rows[0][0] for row in rows) - 1) if rows else None


@transaction.atomic
def undo_step(step: UUID, *, actor: User) -> Undone:
    """Restore the alerts whose verdict is still this step's, and repair their labels."""
    take_turn(actor)
    lock_labels()
    given = _undoable(actor).filter(step=step)
    list(Alert.objects.filter(pk__in=given.values("alert")).order_by("pk").select_for_update())
    verdicts = [
        each
        for each in given.select_related(
            "alert__transaction", "alert__held_by", "replaces"
        ).order_by("pk")
        if each.alert.verdict_id == each.pk and each.alert.holder in (None, actor)
    ]
    if not verdicts:
        raise Conflict("Nothing was undone: it is too late, or someone else has taken it further.")
    for each in verdicts:
        status = each.status_before
        if status in UNDECIDED and each.alert.transaction.status != PaymentStatus.AUTHORISED:
            status = AlertStatus.CANCELLED
        Alert.objects.filter(pk=each.alert_id).update(
            status=status,
            fallback=each.fallback_before,
            verdict=each.replaces,
            assigned_to=each.assigned_before_id,
            **UNHELD,
        )
    Verdict.objects.filter(pk__in=[each.pk for each in verdicts]).update(undone_at=timezone.now())
    relabel([(each.alert, each, each.replaces) for each in verdicts])
    changes = [(each.alert.subject, {"verdict": each.answer}) for each in verdicts]
    record_events("alert.verdict_undone", changes, actor=actor.username)
    overtaken = announce([each.alert.transaction_id for each in verdicts], "undo")
    # Or a colleague could be given it before its page has loaded.
    with suppress(Conflict):
        claim_alert(verdicts[0].alert, actor)
    return Undone([each.alert for each in verdicts], len(overtaken), count_sent(overtaken))


def _undoable(user: User) -> QuerySet[Verdict]:
    return Verdict.objects.filter(
        analyst=user, undone_at=None, given_at__gt=timezone.now() - UNDO_TIME
    )
