"""Taking back the verdicts and reports of one step."""

from collections.abc import Collection
from contextlib import suppress
from dataclasses import dataclass
from uuid import UUID

from django.db import transaction
from django.db.models import F, QuerySet
from django.utils import timezone

from reviewqueue.accounts.models import User
from reviewqueue.alerts.blocking import undo_blocks
from reviewqueue.alerts.claims import UNHELD, claim_alert, take_turn
from reviewqueue.alerts.decisions import Change, Overturned, overturned_by, revise_decisions
from reviewqueue.alerts.labelling import relabel
from reviewqueue.alerts.models import UNDECIDED, UNDO_TIME, Alert, AlertStatus, Verdict
from reviewqueue.alerts.payment_reports import undo_reports, undoable_reports
from reviewqueue.alerts.requeuing import was_requeued_since
from reviewqueue.alerts.reranking import rerank_alerts
from reviewqueue.alerts.second_reviews import undoable_answers
from reviewqueue.alerts.verdicts import MOST_AT_ONCE
from reviewqueue.database.locks import lock_decisions, lock_labels
from reviewqueue.errors import Conflict
from reviewqueue.events.log import record_events
from reviewqueue.transactions.models import TURNED_AWAY, Cause, PaymentStatus


@dataclass(frozen=True)
class UndoStep:
    id: UUID
    answer: str
    # None for a second opinion, whose alert is not named to whoever gives it.
    alert_id: int | None
    others: int
    # Set if the step reported payments: the sender's id of the first.
    payment: str = ""


@dataclass(frozen=True)
class UndoResult:
    alerts: list[Alert]
    overturned: Overturned
    unblocked: int
    # The ids of all its payments, if it reported any.
    payment_ids: list[int]


def last_step(user: User) -> UndoStep | None:
    """The latest in which something can still be undone."""
    effective = _undoable(user).filter(alert__verdict=F("pk")).order_by("-given_at", "pk")
    rows = list(effective.values_list("step", "answer", "alert", "given_at")[:MOST_AT_ONCE])
    latest_first = undoable_reports(user).order_by("-given_at", "pk")
    reports = list(
        latest_first.values_list("step", "answer", "transaction__external_id", "given_at")[
            :MOST_AT_ONCE
        ]
    )
    latest = max([*rows[:1], *reports[:1]], key=lambda row: row[3], default=None)
    opinions = undoable_answers(user).order_by("-answered_at")
    opinion = (opinions.filter(answered_at__gt=latest[3]) if latest else opinions).first()
    if opinion and opinion.step:
        return UndoStep(opinion.step, opinion.answer, None, 0)
    if latest and (reported := [row[2] for row in reports if row[0] == latest[0]]):
        decided = effective.filter(step=latest[0]).values_list("alert__transaction__external_id")
        return UndoStep(
            *latest[:2], None, len({*reported, *(id for (id,) in decided)}) - 1, reported[0]
        )
    return UndoStep(*rows[0][:3], sum(row[0] == rows[0][0] for row in rows) - 1) if rows else None


def last_step_on(payment_ids: Collection[int], user: User) -> UndoStep | None:
    """The same, but only if it was about one of these, so that their page undoes nothing else."""
    if not (step := last_step(user)):
        return None
    reports = undoable_reports(user).filter(step=step.id, transaction__in=payment_ids)
    verdicts = _undoable(user).filter(step=step.id, alert__transaction__in=payment_ids)
    return step if reports.exists() or verdicts.exists() else None


@transaction.atomic
def undo_step(step: UUID, *, actor: User) -> UndoResult:
    """Restore the alerts whose verdict is still this step's, and repair their labels."""
    reported = undoable_reports(actor).filter(step=step).select_related("transaction")
    if reported.exists():
        lock_decisions()
    take_turn(actor)
    lock_labels()
    given, reports = _undoable(actor).filter(step=step), list(reported.order_by("pk"))
    ids = [
        *(x.transaction_id for x in reports),
        *given.values_list("alert__transaction", flat=True),
    ]
    list(Alert.objects.filter(transaction__in=ids).order_by("pk").select_for_update())
    verdicts = [
        each
        for each in given.select_related(
            "alert__transaction", "alert__held_by", "replaces"
        ).order_by("pk")
        if _is_in_reach(each, actor)
    ]
    if not (verdicts or reports):
        raise Conflict("Nothing was undone: it is too late, or someone else has taken it further.")
    news, unblocked = _undo_verdicts(verdicts, actor) if verdicts else ([], 0)
    news += undo_reports(reports, actor)
    ids = list(dict.fromkeys(ids))
    rerank_alerts(ids)
    alerts = [each.alert for each in verdicts]
    return UndoResult(alerts, overturned_by(news), unblocked, ids if reports else [])


def _undo_verdicts(verdicts: list[Verdict], actor: User) -> tuple[list[Change], int]:
    for each in verdicts:
        status = each.status_before
        payment = each.alert.transaction
        is_stopped = payment.status != PaymentStatus.AUTHORISED
        if status in UNDECIDED and is_stopped and payment.decision.decline not in TURNED_AWAY:
            status = AlertStatus.CANCELLED
        Alert.objects.filter(pk=each.alert_id).update(
            status=status,
            fallback=each.fallback_before,
            verdict=each.replaces,
            assigned_to=each.assigned_before_id if status in UNDECIDED else None,
            **UNHELD,
        )
    Verdict.objects.filter(pk__in=[each.pk for each in verdicts]).update(undone_at=timezone.now())
    relabel([each.alert.transaction for each in verdicts])
    changes = [(each.alert.subject, {"verdict": each.answer}) for each in verdicts]
    record_events("alert.verdict_undone", changes, actor=actor.username)
    news = revise_decisions([each.alert.transaction_id for each in verdicts], Cause.UNDO)
    unblocked = undo_blocks(verdicts, actor)
    # Or a colleague could be given it before its page has loaded.
    with suppress(Conflict):
        claim_alert(verdicts[0].alert, actor)
    return news, unblocked


def _is_in_reach(verdict: Verdict, actor: User) -> bool:
    alert = verdict.alert
    # Going back to an earlier verdict would close an alert that an admin has given to someone.
    if verdict.status_before == AlertStatus.DECIDED and alert.assigned_to_id not in (
        None,
        actor.pk,
    ):
        return False
    return alert.verdict_id == verdict.pk and alert.holder in (None, actor)


def _undoable(user: User) -> QuerySet[Verdict]:
    return Verdict.objects.filter(
        ~was_requeued_since("alert__transaction"),
        analyst=user,
        undone_at=None,
        given_at__gt=timezone.now() - UNDO_TIME,
    )
