"""Putting payments in the queue."""

from collections import defaultdict
from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from reviewqueue import money
from reviewqueue.alerts.models import Alert, AlertStatus
from reviewqueue.alerts.routing import queues_for
from reviewqueue.database.horizons import hold_horizon
from reviewqueue.events.log import SYSTEM, record_events
from reviewqueue.policy.inputs import Inputs
from reviewqueue.policy.models import Policy
from scoring.models.wording import Reason


class AlertCandidate(NamedTuple):
    payment_id: int
    score: float
    amount: int


def raise_spot_checks(
    candidates: list[AlertCandidate], reasons: Mapping[int, list[Reason]], policy: Policy
) -> None:
    """They get the same place, reasons and event as any other alert, so nothing marks them."""
    alerts = new_alerts(candidates, reasons, policy)
    for alert in alerts:
        alert.is_spot_check = True
    store_alerts(alerts)


def new_alerts(
    candidates: list[AlertCandidate], reasons: Mapping[int, list[Reason]], policy: Policy
) -> list[Alert]:
    """Nothing is saved."""
    if not candidates:
        return []
    priorities = np.array([each.score for each in candidates])
    if policy.version.is_calibrated:
        losses = Inputs.of(policy).costs.loss(np.array([each.amount for each in candidates]))
        priorities *= losses / money.SCALE
    else:
        # The same order, but below zero: a rank left from another version is not to outbid money.
        priorities = -np.exp(-np.arcsinh(priorities))
    return [
        Alert(
            transaction_id=each.payment_id,
            policy=policy,
            score=each.score,
            amount=each.amount,
            priority=priority,
            reasons=reasons.get(each.payment_id, []),
        )
        for each, priority in zip(candidates, priorities.tolist(), strict=True)
    ]


def store_alerts(alerts: list[Alert], *, actor: str = SYSTEM) -> None:
    if not alerts:
        return
    queues = queues_for({each.transaction_id: each.score for each in alerts})
    for alert in alerts:
        alert.queue_id = queues.get(alert.transaction_id)
    hold_horizon(Alert)
    Alert.objects.bulk_create(alerts)
    changes: dict[str, list[tuple[str, dict[str, object]]]] = defaultdict(list)
    for each in alerts:
        action = "alert.declined" if each.status == AlertStatus.DECLINED else "alert.raised"
        snapshot = {"transaction": each.transaction_id, "score": each.score}
        changes[action].append((each.subject, snapshot | {"policy": each.policy.number}))
    for action, some in changes.items():
        record_events(action, some, actor=actor)
