"""Putting payments in the queue."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from reviewqueue import money
from reviewqueue.alerts.holds import Hold
from reviewqueue.alerts.models import Alert
from reviewqueue.alerts.reranking import prioritise
from reviewqueue.events.log import SYSTEM, record_events
from reviewqueue.policy.inputs import Inputs
from reviewqueue.policy.models import Policy
from scoring.models.wording import Reason


class AlertCandidate(NamedTuple):
    payment_id: int
    score: float
    amount: int


def raise_alerts(
    candidates: list[AlertCandidate],
    reasons: Mapping[int, list[Reason]],
    policy: Policy,
    *,
    as_spot_checks: bool = False,
    holds: Mapping[int, Hold] | None = None,
) -> None:
    """Spot checks get the same place, reasons and event as any other, so nothing marks them."""
    if not candidates:
        return
    priorities = np.array([each.score for each in candidates])
    if policy.version.is_calibrated:
        losses = Inputs.of(policy).costs.loss(np.array([each.amount for each in candidates]))
        priorities *= losses / money.SCALE
    else:
        # The same order, but below zero: a rank left from another version is not to outbid money.
        priorities = -np.exp(-np.arcsinh(priorities))
    alerts = [
        Alert(
            transaction_id=each.payment_id,
            policy=policy,
            score=each.score,
            amount=each.amount,
            priority=priority,
            reasons=reasons.get(each.payment_id, []),
            is_spot_check=as_spot_checks,
        )
        for each, priority in zip(candidates, priorities.tolist(), strict=True)
    ]
    for alert in alerts:
        if holds and (hold := holds.get(alert.transaction_id)):
            prioritise(alert, hold)
    Alert.objects.bulk_create(alerts)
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
