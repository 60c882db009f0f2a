"""Storing what the payment system should do with a payment, and telling it when that changes."""

from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from typing import Any, NamedTuple

from django.db.models import Case, Exists, F, OuterRef, Q, QuerySet, Subquery, Value, When

from reviewqueue.alerts.models import UNDECIDED, Alert, AlertStatus, Answer, Fallback, PaymentReport
from reviewqueue.alerts.review_settings import current_review_settings
from reviewqueue.database.selects import among, built_once
from reviewqueue.database.writing import insert_columns
from reviewqueue.events.messages import DECIDED, last_sequences, publish_about_payments
from reviewqueue.events.models import Delivery
from reviewqueue.jobs.leases import LeaseLost
from reviewqueue.transactions.models import (
    TURNED_AWAY,
    Cause,
    Decision,
    Decline,
    Outcome,
    PaymentStatus,
    Transaction,
)

# The data of a `transaction.decided` message.
Change = dict[str, Any]


class State(NamedTuple):
    """All that a payment's outcome follows from. With no alert, its fields are None."""

    payment_status: str
    alert_status: str | None = None
    is_spot_check: bool | None = None
    fallback: str | None = None
    answer: str | None = None
    reason: str | None = None
    # What an analyst has reported since any verdict, and asked to have sent.
    reported: str | None = None

    @property
    def outcome(self) -> str:
        if self.payment_status != PaymentStatus.AUTHORISED:
            return Outcome.REJECT.value
        if self.reported:
            return outcome_for(self.reported)
        if self.alert_status in UNDECIDED and not self.is_spot_check:
            return self.fallback or Outcome.HOLD.value
        return outcome_for(None if self.alert_status in UNDECIDED else self.answer)


def outcome_for(answer: str | None) -> str:
    return (Outcome.REJECT if answer == Answer.FRAUD else Outcome.APPROVE).value


class Overturned(NamedTuple):
    """How many approvals and rejections changed, and how many a webhook may have received."""

    decisions: int
    sent: int


def first_decisions(
    scores: Mapping[int, float], alerts: Sequence[Alert], policy_id: int, **columns: list[Any]
) -> None:
    """For live payments that have just been scored, by id. `columns` are in the same order."""
    found = {pk: rest for pk, *rest in zip(*_sent(min(scores), max(scores)).columns(), strict=True)}
    if not scores.keys() <= found.keys():
        # They were withdrawn while they were being scored, and their job with them.
        raise LeaseLost
    passed = {status: State(status) for status in PaymentStatus.values}
    flagged = {
        each.transaction_id: State(PaymentStatus.AUTHORISED, each.status, False, str(each.fallback))
        for each in alerts
    }
    rows = [
        (pk, found[pk][0], score, None, flagged.get(pk) or passed[found[pk][1]])
        for pk, score in scores.items()
    ]
    columns |= {"flagged": [pk in flagged for pk in scores], "policy_id": [policy_id] * len(rows)}
    _store(rows, Cause.SCORED, columns)


def revise_decisions(payment_ids: Collection[int], cause: Cause) -> list[Change]:
    """Bring them in line with their alerts and statuses, in the caller's transaction.

    Hold their alerts' locks, or call `lock_decisions` for those with none.
    """
    stored = Decision.objects.filter(among("pk", payment_ids)).order_by("pk")
    overruled = Alert.objects.filter(
        transaction=OuterRef("transaction"),
        status=AlertStatus.DECIDED,
        verdict__given_at__gt=OuterRef("given_at"),
    )
    reports = PaymentReport.objects.filter(
        ~Exists(overruled), transaction=OuterRef("pk"), sets_decision=True, undone_at=None
    )
    rows = stored.values_list(
        *("pk", "transaction__external_id", "score", "outcome", "transaction__status"),
        "transaction__alert__status",
        # One that was sent to the queue by hand may hold its payment.
        Case(When(transaction__alert__requested_by=None, then="transaction__alert__is_spot_check")),
        *(f"transaction__alert__{x}" for x in ("fallback", "verdict__answer", "verdict__reason")),
        Subquery(reports.order_by("-pk").values("answer")[:1]),
    )
    return _store([(*row[:4], State(*row[4:])) for row in rows], cause)


def _store(
    rows: Sequence[tuple[Any, ...]], cause: Cause, new: dict[str, list[Any]] | None = None
) -> list[Change]:
    """The one place where an outcome is written, and it commits with the message that tells of it.

    Each row is the payment's id, the sender's id, the score, the outcome so far and the `State`.
    `new` has the other columns of decisions that are not stored yet.
    """
    outcomes = {state: state.outcome for state in {row[-1] for row in rows}}
    rows = [row for row in rows if outcomes[row[-1]] != row[-2]]
    if not rows:
        return []
    pks, ids, scores, _, states = map(list, zip(*rows, strict=True))
    if new:
        own = {"transaction_id": pks, "score": scores, "outcome": list(map(outcomes.get, states))}
        insert_columns(Decision, own | new, cause=cause.value)
    else:
        by_outcome = defaultdict(list)
        for pk, state in zip(pks, states, strict=True):
            by_outcome[outcomes[state]].append(pk)
        for outcome, some in by_outcome.items():
            Decision.objects.filter(among("pk", some)).update(outcome=outcome, cause=cause)
    sequences, why = last_sequences(ids), cause.value
    changes = [
        {
            "id": id,
            "sequence": sequences.get(id, 0) + 1,
            "decision": outcomes[state],
            "previous": previous,
            "cause": why,
            "score": score,
            "verdict": state.reported or state.answer,
            "reason": None if state.reported else state.reason or None,
        }
        for _, id, score, previous, state in rows
    ]
    publish_about_payments(DECIDED, changes)
    return changes


def fallback_for(status: str) -> str | Case:
    """What an alert comes to on reaching this status. A later change of setting leaves it so.

    Only a verdict approves a payment that its score or a rule would have turned away.
    """
    if status not in (AlertStatus.ESCALATED, AlertStatus.EXPIRED):
        return Fallback.HOLD.value
    settings = current_review_settings()
    usual = settings.when_unsure if status == AlertStatus.ESCALATED else settings.when_expired
    rejected = [*TURNED_AWAY, *[Decline.SAMPLED] * (usual == Fallback.APPROVE)]
    cases = [
        # Whoever sent it to the queue chose to leave its decision as it was.
        When(Q(requested_by__isnull=False) & ~Q(fallback=Fallback.HOLD), then=F("fallback")),
        When(was_declined(rejected), then=Value(Fallback.REJECT)),
    ]
    if usual == Fallback.APPROVE:
        # The cap is there in case the scores are wrong, so these are not rejected either.
        cases.append(When(was_declined([Decline.CAPPED]), then=Value(Fallback.HOLD)))
    return Case(*cases, default=Value(usual))


def was_declined(kinds: Sequence[Decline] = TURNED_AWAY) -> Exists:
    """A filter for alerts."""
    return Exists(Decision.objects.filter(pk=OuterRef("transaction"), decline__in=kinds))


def overturned_by(changes: Sequence[Change]) -> Overturned:
    """A hold is left out, since nobody ships or cancels an order on one."""
    final = [each for each in changes if each["previous"] != Outcome.HOLD]
    return Overturned(len(final), _count_sent({each["id"]: each["sequence"] - 1 for each in final}))


def may_have_been_sent(payment: Transaction) -> bool:
    """Whether a webhook may have received its present outcome."""
    return bool(_count_sent(last_sequences([payment.external_id])))


def _count_sent(sequences: dict[str, int]) -> int:
    tried = Delivery.objects.filter(message__subject__in=sequences, attempts__gt=0)
    return len(sequences.items() & set(tried.values_list("message__subject", "message__sequence")))


@built_once
def _sent(first_id: int, last_id: int) -> QuerySet[Transaction, Any]:
    payments = Transaction.objects.filter(pk__range=(first_id, last_id))
    return payments.values_list("pk", "external_id", "status")
