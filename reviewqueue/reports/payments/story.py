"""What was decided about one payment and why, and what has happened to it since."""

from collections import defaultdict
from dataclasses import dataclass
from datetime import datetime
from typing import NamedTuple

from reviewqueue.alerts.models import Alert, Note
from reviewqueue.analytics.payments import from_microseconds, to_microseconds
from reviewqueue.events.models import Event
from reviewqueue.policy.models import Action, Rule
from reviewqueue.reports.results import Result, results_for
from reviewqueue.transactions.entities import near_payments
from reviewqueue.transactions.models import (
    Cause,
    Decision,
    Decline,
    Label,
    LabelSource,
    Outcome,
    Transaction,
)
from scoring.features.history import PAYMENT_HORIZON

NEAREST_EACH_WAY, MOST_OFFERED = 25, 50
# With more payments in the weeks before it, working out a payment's reasons takes over a second.
QUICK_HISTORY = 100_000
_DONE = {"approve": "approved", "hold": "put on hold", "reject": "rejected"}
_CAUSES = {
    Cause.VERDICT: "by an analyst's verdict",
    Cause.CORRECTION: "when the verdict was corrected",
    Cause.EXPIRED: "when its alert expired",
    Cause.CLEARED: "when a new policy cleared its alert",
    Cause.REPORTED: "on an analyst's report",
    Cause.REQUEUED: "when it was sent to the queue",
}


class Offered(NamedTuple):
    payment: Transaction
    # The nouns of the entities.
    shares: list[str]


@dataclass(frozen=True)
class Story:
    result: Result
    decision: Decision | None
    # None for a spot check that is yet to be decided.
    alert: Alert | None
    why: str
    rules: list[Rule]
    outcomes: list[Label]
    # Each with its note's text, if it has one.
    events: list[tuple[Event, str | None]]


def story_of(payment: Transaction) -> Story:
    (result,) = results_for([payment])
    decision = Decision.objects.select_related("policy__version").filter(pk=payment.pk).first()
    alert = None if result.alert and result.alert.is_hidden_check else result.alert
    labels = Label.objects.filter(external_id=payment.external_id)
    return Story(
        result,
        decision,
        alert,
        _why(result, decision),
        list(Rule.objects.filter(rulehit__transaction=payment).order_by("pk")),
        list(labels.exclude(source=LabelSource.VERDICT).order_by("pk")),
        events_of(payment, alert),
    )


def events_of(payment: Transaction, alert: Alert | None) -> list[tuple[Event, str | None]]:
    subjects = [payment.subject, alert.subject] if alert else [payment.subject]
    about = Event.objects.filter(subject__in=subjects).exclude(action__startswith="entity.")
    events = list(about.order_by("pk"))
    ids = [pk for each in events if (pk := each.snapshot.get("note"))]
    notes = dict(Note.objects.filter(pk__in=ids).values_list("pk", "text"))
    return [(each, notes.get(each.snapshot.get("note"))) for each in events]


def approved_links(payment: Transaction) -> list[Offered]:
    """The nearest in time that went through unlabelled, on anything that is one person's."""
    shares = defaultdict(list)
    near = near_payments(payment, earlier=NEAREST_EACH_WAY, later=NEAREST_EACH_WAY)
    for entity, found in near.items():
        if entity.names_person or entity.joins_rings:
            for pk, _ in found.earlier + found.later:
                shares[pk].append(entity.noun)
    linked = Transaction.objects.at_risk().filter(pk__in=shares).select_related("batch")
    approved = [
        each.payment
        for each in results_for(list(linked))
        if each.decision == Outcome.APPROVE and not each.label
    ]
    approved.sort(key=lambda each: abs(each.occurred_at - payment.occurred_at))
    latest_first = sorted(approved[:MOST_OFFERED], key=lambda each: each.occurred_at)[::-1]
    return [Offered(each, shares[each.pk]) for each in latest_first]


def has_long_history(paid_at: datetime) -> bool:
    since = from_microseconds(to_microseconds(paid_at) - 1_000 * PAYMENT_HORIZON)
    return Transaction.objects.filter(occurred_at__range=(since, paid_at))[QUICK_HISTORY:].exists()


def _why(result: Result, decision: Decision | None) -> str:
    payment = result.payment
    if payment.batch.is_history:
        return "It was loaded as history, so no decision was made on it."
    if not decision:
        return "It has not been scored yet."
    first = _first_decision(result, decision)
    if decision.cause == Cause.STATUS:
        return f"{first} Your payment system later said that it was {payment.status}."
    if decision.cause == Cause.UNDO:
        return f"{first} An answer on it has since been undone."
    if cause := _CAUSES.get(Cause(decision.cause)):
        return f"{first} It was later {_DONE[decision.outcome]} {cause}."
    return first


def _first_decision(result: Result, decision: Decision) -> str:
    payment, rule = result.payment, f"the rule “{result.rule}”"
    if not payment.arrived_authorised:
        return f"It came already {payment.status}, so there was nothing to review."
    if payment.amount < 0:
        return "It is a refund, so there was nothing to review."
    if decision.decline in (Decline.BLOCKED, Decline.CHECKED):
        return f"It was blocked by {rule}."
    if decision.decline == Decline.DECLINED:
        return "It was declined with no review, because its risk was so high."
    if not decision.flagged:
        if decision.ruling == Action.ALLOW:
            return f"It was approved by {rule}."
        return "It was approved, because it was below the threshold."
    if decision.ruling == Action.REVIEW:
        return f"It was held for review by {rule}."
    if decision.overruled or decision.ruling == Action.ALLOW:
        return "It was held for review, because it was linked to a confirmed fraud."
    return "It was held for review, because it was over the threshold."
