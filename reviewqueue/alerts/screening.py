"""Applying a policy to scored payments, and the decision that follows."""

from collections.abc import Mapping
from typing import Literal

import numpy as np

from reviewqueue import money
from reviewqueue.alerts.claims import UNHELD
from reviewqueue.alerts.models import UNDECIDED, Alert, AlertStatus, Answer, Screening
from reviewqueue.database import insert_columns
from reviewqueue.events.log import SYSTEM, record_events
from reviewqueue.policy.inputs import Inputs
from reviewqueue.policy.models import Policy
from reviewqueue.transactions.models import PaymentStatus, Transaction
from scoring.wording import Reason

Decision = Literal["pending", "approve", "hold", "reject"]


def screen(
    scores: Mapping[int, float], reasons: Mapping[int, list[Reason]], policy: Policy
) -> set[int]:
    """Screen live payments, by id, and return those flagged. Call inside `pipeline_transaction`."""
    high = [pk for pk, score in scores.items() if score >= policy.threshold]
    at_risk = Transaction.objects.at_risk().filter(pk__in=high)
    flagged = dict(at_risk.values_list("pk", "reporting_amount"))
    insert_columns(
        Screening,
        {
            "transaction_id": list(scores),
            "score": list(scores.values()),
            "flagged": [pk in flagged for pk in scores],
        },
        policy_id=policy.pk,
    )

    ids = sorted(flagged)
    priorities = np.array([scores[pk] for pk in ids])
    if policy.version.is_calibrated:
        losses = Inputs.of(policy).costs.loss(np.array([flagged[pk] for pk in ids]))
        priorities *= losses / money.SCALE
    else:
        # The same order, but below zero: a rank left from another version is not to outbid money.
        priorities = -np.exp(-np.arcsinh(priorities))
    alerts = Alert.objects.bulk_create(
        Alert(
            transaction_id=pk,
            policy=policy,
            score=scores[pk],
            amount=flagged[pk] or 0,
            priority=priority,
            reasons=reasons.get(pk, []),
        )
        for pk, priority in zip(ids, priorities.tolist(), strict=True)
    )
    record_events(
        "alert.raised",
        [
            (
                each.subject,
                {"transaction": each.transaction_id, "score": each.score, "policy": policy.number},
            )
            for each in alerts
        ],
        actor=SYSTEM,
    )
    return set(flagged)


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
    if alert and alert.status in UNDECIDED:
        return "hold"
    is_clear = not alert or (alert.verdict and alert.verdict.answer == Answer.LEGITIMATE)
    return "approve" if is_clear and payment.status == PaymentStatus.AUTHORISED else "reject"
