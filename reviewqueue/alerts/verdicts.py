"""An analyst's answer, with the labels and the events that it makes."""

import uuid
from collections.abc import Mapping
from dataclasses import dataclass

from django.db import transaction
from django.utils import timezone

from reviewqueue.accounts.models import User
from reviewqueue.alerts.blocking import Block, block, types_to_block, unblock_corrected
from reviewqueue.alerts.claims import (
    available_among,
    out_of_their_hands,
    take_turn,
    unavailable,
)
from reviewqueue.alerts.decisions import Overturned, fallback_for, overturned_by, revise_decisions
from reviewqueue.alerts.labelling import relabel
from reviewqueue.alerts.models import Alert, AlertStatus, Answer, Verdict
from reviewqueue.alerts.notes import note_alerts
from reviewqueue.alerts.reranking import rerank_alerts
from reviewqueue.alerts.review_settings import current_review_settings
from reviewqueue.alerts.second_reviews import draw_second_reviews
from reviewqueue.database.locks import lock_labels
from reviewqueue.database.writing import update_column
from reviewqueue.errors import Refusal
from reviewqueue.events.log import record_events
from reviewqueue.transactions.models import Cause

MOST_AT_ONCE = 500


@dataclass(frozen=True)
class VerdictInput:
    answer: str
    reason: str = ""
    note: str = ""
    # The names of the entity types to block.
    block: tuple[str, ...] = ()

    def repeats(self, verdict: Verdict | None) -> bool:
        """Whether it adds nothing to the verdict. Choosing no reason does not take one away."""
        return (
            verdict is not None
            and not self.block
            and verdict.answer == self.answer
            and self.reason in ("", verdict.reason)
        )


@dataclass(frozen=True)
class RecordedVerdicts:
    verdicts: list[Verdict]
    overturned: Overturned
    blocks: list[Block]
    unblocked: int


def record_verdict(alert: Alert, given: VerdictInput, *, actor: User) -> Verdict:
    """Decide an undecided alert that the actor holds or that is free. Else raises `Conflict`."""
    return record_verdicts({alert.pk: None}, given, actor=actor, required=alert).verdicts[0]


@transaction.atomic
def record_verdicts(
    seen: Mapping[int, int | None],
    given: VerdictInput,
    *,
    actor: User,
    required: Alert | None = None,
    overrule: bool = False,
    step: uuid.UUID | None = None,
) -> RecordedVerdicts:
    """Give one answer to several alerts as one step, leaving out any that cannot be had.

    `seen` maps each alert's id to that of the verdict the actor saw on it (0 for none, None if
    they did not look), so a stale page overwrites nothing. A decided alert can be corrected by
    whoever decided it, or by an admin who has agreed to `overrule` a colleague. If `required` is
    left out, nothing is recorded.
    """
    settings = current_review_settings()
    if len(seen) > MOST_AT_ONCE:
        raise Refusal(f"At most {MOST_AT_ONCE} alerts can be decided at once.")
    if given.reason and given.reason not in settings.verdict_reasons:
        raise Refusal(f"That reason is not on the list: {', '.join(settings.verdict_reasons)}.")
    blocking = types_to_block(given.block, given.answer)
    take_turn(actor)
    lock_labels()
    # Locked first and read after, or PostgreSQL could pair a fresh alert with a stale join.
    list(Alert.objects.filter(pk__in=seen).order_by("pk").select_for_update().values_list("pk"))
    alerts = [
        alert
        for alert in decidable(seen, given, actor)
        if overrule or not is_decided_by_another(alert, actor)
    ]
    if required and required not in alerts:
        raise unavailable(required)

    # The alert in sight comes first, since it is the one that an undo returns to.
    alerts.sort(key=lambda alert: alert != required)
    now, step = timezone.now(), step or uuid.uuid4()
    verdicts = Verdict.objects.bulk_create(
        Verdict(
            alert=alert,
            answer=given.answer,
            reason=given.reason,
            analyst=actor,
            given_at=now,
            seconds=(now - alert.held_since).total_seconds()
            if alert.held_since and alert.holder == actor
            else None,
            step=step,
            replaces=alert.verdict,
            status_before=alert.status,
            fallback_before=alert.fallback,
            assigned_before_id=alert.assigned_to_id,
        )
        for alert in alerts
    )
    status = AlertStatus.ESCALATED if given.answer == Answer.UNSURE else AlertStatus.DECIDED
    Alert.objects.filter(pk__in=[alert.pk for alert in alerts]).update(
        status=status, fallback=fallback_for(status), assigned_to=None, **out_of_their_hands(now)
    )
    update_column(Alert, "verdict_id", [(each.alert_id, each.pk) for each in verdicts])
    relabel([each.transaction for each in alerts])
    _record(verdicts, actor)
    causes: dict[Cause, list[int]] = {}
    for each in verdicts:
        cause = Cause.CORRECTION if each.status_before == AlertStatus.DECIDED else Cause.VERDICT
        causes.setdefault(cause, []).append(each.alert.transaction_id)
    news = [said for cause, ids in causes.items() for said in revise_decisions(ids, cause)]
    if given.note:
        note_alerts(alerts, given.note, actor=actor)
    blocks = block(verdicts, blocking, actor) if blocking else []
    unblocked = unblock_corrected(verdicts, actor)
    draw_second_reviews(verdicts, settings.second_review_share)
    rerank_alerts([alert.transaction_id for alert in alerts])
    return RecordedVerdicts(verdicts, overturned_by(news), blocks, unblocked)


def may_correct(alert: Alert, user: User) -> bool:
    if alert.status != AlertStatus.DECIDED or alert.verdict is None:
        return False
    return user.is_admin or (user.can_review and alert.verdict.analyst_id == user.pk)


def is_decided_by_another(alert: Alert, user: User) -> bool:
    if alert.status != AlertStatus.DECIDED or alert.verdict is None:
        return False
    return alert.verdict.analyst_id != user.pk


def decidable(seen: Mapping[int, int | None], given: VerdictInput, actor: User) -> list[Alert]:
    """Those of the alerts that are as the actor saw them, and that this verdict would change."""
    free = available_among(seen, actor)

    def is_decidable(alert: Alert) -> bool:
        # One that was sent back to the queue may get the same answer again.
        is_answered = alert.status in (AlertStatus.DECIDED, AlertStatus.ESCALATED)
        is_repeat = is_answered and given.repeats(alert.verdict)
        if is_repeat or seen[alert.pk] not in (None, alert.verdict_id or 0):
            return False
        return alert.pk in free or (seen[alert.pk] is not None and may_correct(alert, actor))

    wanted = Alert.objects.filter(pk__in=seen).order_by("pk")
    return list(
        filter(is_decidable, wanted.select_related("transaction", "verdict__analyst", "held_by"))
    )


def _record(verdicts: list[Verdict], actor: User) -> None:
    by_action: dict[str, list[tuple[str, dict[str, object]]]] = {}
    for each in verdicts:
        action = "alert.escalated" if each.answer == Answer.UNSURE else "alert.decided"
        if each.status_before == AlertStatus.DECIDED:
            action = "alert.corrected"
        snapshot: dict[str, object] = {
            "transaction": each.alert.transaction_id,
            "verdict": each.answer,
            "reason": each.reason,
            "score": each.alert.score,
        }
        by_action.setdefault(action, []).append((each.alert.subject, snapshot))
    for action, changes in by_action.items():
        record_events(action, changes, actor=actor.username)
