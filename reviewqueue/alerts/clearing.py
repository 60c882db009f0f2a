"""Looking again at open alerts when the policy changes."""

import numpy as np

from reviewqueue.alerts.claims import UNHELD, is_unheld
from reviewqueue.alerts.decisions import revise_decisions
from reviewqueue.alerts.models import Alert, AlertStatus
from reviewqueue.analytics.evidence.columns import Review, Ruled
from reviewqueue.database.chunks import chunked
from reviewqueue.events.log import record_events
from reviewqueue.policy.models import Policy
from reviewqueue.policy.proposals import Proposal
from reviewqueue.transactions.models import Cause
from scoring.arrays import FRAUD, Ints


def open_alerts_under(proposal: Proposal) -> tuple[int, Ints]:
    """How many flagged alerts are open, and the ids of the payments that it would not flag.

    A known fraud is never among those, nor one that a rule or a confirmed fraud holds.
    """
    evidence = proposal.validation.evidence
    columns = evidence.snapshot.columns
    rows = np.flatnonzero(columns.by_threshold & (columns.reviews == Review.OPEN.value))
    values = proposal.inputs.measure.values(evidence.scores[rows], columns.amounts[rows])
    passes = (values < proposal.choice.threshold) & (columns.labels[rows] != FRAUD)
    passes &= columns.ruled[rows] == Ruled.NONE.value
    held = Alert.objects.filter(status=AlertStatus.OPEN, fraud_id__isnull=False)
    passes &= ~np.isin(columns.ids[rows], list(held.values_list("transaction", flat=True)))
    return len(rows), columns.ids[rows[passes]]


def clear_alerts(payment_ids: Ints, policy: Policy, *, actor: str) -> int:
    """Take their alerts out of the queue, which approves them. Those in someone's hands stay."""
    free = Alert.objects.filter(
        is_unheld(), status=AlertStatus.OPEN, assigned_to=None, fraud_id=None
    )
    cleared = 0
    for some in chunked(payment_ids.tolist()):
        locked = free.filter(transaction__in=some).select_for_update(skip_locked=True)
        ids = dict(locked.values_list("pk", "transaction"))
        cleared += Alert.objects.filter(pk__in=ids).update(status=AlertStatus.CLEARED, **UNHELD)
        changes = [(f"alert:{pk}", {"policy": policy.number}) for pk in ids]
        record_events("alert.cleared", changes, actor=actor)
        revise_decisions(ids.values(), Cause.CLEARED)
    return cleared
