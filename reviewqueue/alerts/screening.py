"""Applying a policy to scored payments, and the decision that follows."""

from collections.abc import Mapping
from itertools import compress
from typing import Literal

import numpy as np

from reviewqueue.alerts.claims import UNHELD
from reviewqueue.alerts.models import UNDECIDED, Alert, AlertStatus, Answer, Screening
from reviewqueue.alerts.raising import Suspect, raise_alerts
from reviewqueue.database import insert_columns
from reviewqueue.events.log import SYSTEM, record_event, record_events
from reviewqueue.policy.inputs import cutoff_of
from reviewqueue.policy.models import Policy, Rule
from reviewqueue.transactions.models import PaymentStatus, Transaction
from scoring.wording import Reason

Decision = Literal["pending", "approve", "hold", "reject"]


def suspects_among(scores: Mapping[int, float], policy: Policy) -> list[Suspect]:
    """The payments, scored by id, that the policy flags."""
    ids = list(scores)
    if policy.rule == Rule.SCORE:
        ids = [pk for pk in ids if scores[pk] >= policy.threshold]
    at_risk = Transaction.objects.at_risk().filter(pk__in=ids).order_by("pk")
    rows = [
        Suspect(pk, scores[pk], amount or 0)
        for pk, amount in at_risk.values_list("pk", "reporting_amount")
    ]
    flags = cutoff_of(policy).flags(
        np.array([each.score for each in rows]), np.array([each.amount for each in rows])
    )
    return list(compress(rows, flags))


def screen(
    scores: Mapping[int, float], reasons: Mapping[int, list[Reason]], policy: Policy
) -> set[int]:
    """Screen live payments, by id, and return those flagged. Call inside `pipeline_transaction`."""
    suspects = suspects_among(scores, policy)
    flagged = {each.payment_id for each in suspects}
    insert_columns(
        Screening,
        {
            "transaction_id": list(scores),
            "score": list(scores.values()),
            "flagged": [pk in flagged for pk in scores],
        },
        policy_id=policy.pk,
    )
    raise_alerts(suspects, reasons, policy)
    record_event(
        "payments.screened",
        "payments",
        actor=SYSTEM,
        policy=policy.number,
        first_payment=min(scores),
        last_payment=max(scores),
        payments=len(scores),
        flagged=len(flagged),
    )
    return flagged


def cancel_alerts(transaction_ids: list[int], *, actor: str) -> None:
    """Close the undecided alerts of payments that can no longer lose money."""
    undecided = Alert.objects.filter(transaction__in=transaction_ids, status__in=UNDECIDED)
    alerts = list(undecided.order_by("pk").select_for_update())
    undecided.update(status=AlertStatus.CANCELLED, assigned_to=None, **UNHELD)
    record_events("alert.cancelled", [(each.subject, {}) for each in alerts], actor=actor)


def decision(payment: Transaction, alert: Alert | None, *, is_screened: bool) -> Decision | None:
    """What the payment system should do. History is past deciding."""
    if payment.batch.is_history:
        return None
    if not is_screened:
        return "pending"
    if payment.status != PaymentStatus.AUTHORISED:
        return "reject"
    if alert and alert.status in UNDECIDED:
        return "approve" if alert.is_spot_check else "hold"
    return (
        "reject" if alert and alert.verdict and alert.verdict.answer == Answer.FRAUD else "approve"
    )
