"""What the payment system should do with a payment, and telling it when that changes."""

from collections.abc import Collection, Mapping, Sequence
from typing import Any, Literal, NamedTuple

from django.db.models import QuerySet

from reviewqueue.alerts.models import UNDECIDED, Alert, AlertStatus, Answer, Fallback
from reviewqueue.alerts.review_settings import current_review_settings
from reviewqueue.database.selects import among, built_once
from reviewqueue.events.messages import DECIDED, NOTHING_SAID, last_said, publish_about_payments
from reviewqueue.events.models import Delivery
from reviewqueue.transactions.models import PaymentStatus, Transaction

Decision = Literal["pending", "approve", "hold", "reject"]
Cause = Literal["scored", "verdict", "correction", "undo", "expired", "cleared", "status"]
# The data of a message about a payment.
Said = dict[str, Any]


class Standing(NamedTuple):
    """All that a screened payment's decision follows from. With no alert, the rest are None."""

    payment_status: str
    alert_status: str | None = None
    is_spot_check: bool | None = None
    fallback: str | None = None
    answer: str | None = None

    @property
    def decision(self) -> str:
        if self.payment_status != PaymentStatus.AUTHORISED:
            return "reject"
        if self.alert_status in UNDECIDED:
            return "approve" if self.is_spot_check else self.fallback or "hold"
        return "reject" if self.answer == Answer.FRAUD else "approve"


class Overturned(NamedTuple):
    """How many approvals and rejections changed, and how many a webhook may have received."""

    decisions: int
    sent: int


def decision(payment: Transaction, alert: Alert | None, *, is_screened: bool) -> str | None:
    """History is past deciding."""
    if payment.batch.is_history:
        return None
    if not is_screened:
        return "pending"
    if alert is None:
        return Standing(payment.status).decision
    answer = alert.verdict.answer if alert.verdict else None
    return Standing(
        payment.status, alert.status, alert.is_spot_check, alert.fallback, answer
    ).decision


def fallback_for(status: str) -> str:
    """What an alert comes to on reaching this status. A later change of setting leaves it so."""
    if status not in (AlertStatus.ESCALATED, AlertStatus.EXPIRED):
        return Fallback.HOLD.value
    desk = current_review_settings()
    return desk.when_unsure if status == AlertStatus.ESCALATED else desk.when_expired


def announce(payment_ids: Collection[int], cause: Cause) -> list[Said]:
    """Publish each of these payments' decisions that is news, in the caller's transaction.

    Hold their alerts' locks, or the screening lock for those with none. Returns what was published.
    """
    rows = list(
        Transaction.objects.filter(among("pk", payment_ids), screening__isnull=False)
        .order_by("pk")
        .values_list(
            *("external_id", "screening__score", "alert__verdict__reason"),
            *(
                "status",
                "alert__status",
                "alert__is_spot_check",
                "alert__fallback",
                "alert__verdict__answer",
            ),
        )
    )
    return _publish(
        [(id, score, reason, Standing(*facts)) for id, score, reason, *facts in rows], cause
    )


def announce_screened(scores: Mapping[int, float], flagged: Collection[int]) -> None:
    """The same for payments that have just been screened, whose alerts need not be read back."""
    passed = {status: Standing(status) for status in PaymentStatus.values}
    held = Standing(PaymentStatus.AUTHORISED, AlertStatus.OPEN)
    standings = [
        (id, scores[pk], None, held if pk in flagged else passed[status])
        for pk, id, status in zip(*_statuses(min(scores), max(scores)).columns(), strict=True)
        if pk in scores
    ]
    _publish(standings, "scored")


@built_once
def _statuses(first_id: int, last_id: int) -> QuerySet[Transaction, Any]:
    payments = Transaction.objects.filter(pk__range=(first_id, last_id)).order_by("pk")
    return payments.values_list("pk", "external_id", "status")


def _publish(rows: Sequence[tuple[str, Any, str | None, Standing]], cause: Cause) -> list[Said]:
    """Each row is the sender's id, the score, the verdict's reason and the standing."""
    decisions = {each: each.decision for each in {row[-1] for row in rows}}
    said, news = last_said([row[0] for row in rows]), []
    for id, score, reason, standing in rows:
        last = said.get(id, NOTHING_SAID)
        if (present := decisions[standing]) != (previous := last.get("decision")):
            news.append(
                {
                    "id": id,
                    "sequence": last["sequence"] + 1,
                    "decision": present,
                    "previous": previous,
                    "cause": cause,
                    "score": score,
                    "verdict": standing.answer,
                    "reason": reason or None,
                }
            )
    publish_about_payments(DECIDED, news)
    return news


def overturned_by(news: Sequence[Said]) -> Overturned:
    """A hold is left out, since nobody ships or cancels an order on one."""
    final = [each for each in news if each["previous"] in ("approve", "reject")]
    return Overturned(len(final), _count_sent({each["id"]: each["sequence"] - 1 for each in final}))


def sent_decision(payment: Transaction) -> str | None:
    """Its present decision, if a webhook may have received that."""
    id = payment.external_id
    said = last_said([id]).get(id)
    return said["decision"] if said and _count_sent({id: said["sequence"]}) else None


def _count_sent(sequences: dict[str, int]) -> int:
    tried = Delivery.objects.filter(message__subject__in=sequences, attempts__gt=0)
    return len(sequences.items() & set(tried.values_list("message__subject", "message__sequence")))
