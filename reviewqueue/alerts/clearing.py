"""Looking again at open alerts when the policy changes."""

import numpy as np
from django.db.models import OuterRef, Subquery

from reviewqueue.alerts.claims import UNHELD, is_unheld
from reviewqueue.alerts.decisions import revise_decisions
from reviewqueue.alerts.models import Alert, AlertStatus
from reviewqueue.database.chunks import chunked
from reviewqueue.database.reading import read_frame
from reviewqueue.events.log import record_events
from reviewqueue.policy.models import Policy
from reviewqueue.policy.proposals import Proposal
from reviewqueue.registry.models import Score
from reviewqueue.transactions.labels import labels_for
from reviewqueue.transactions.models import Cause, Truth
from scoring.arrays import Ints


def open_alerts_under(proposal: Proposal) -> tuple[int, Ints]:
    """How many flagged alerts are open, and the ids of the payments that it would not flag.

    A known fraud is never among those, nor one that a rule or a confirmed fraud holds.
    """
    raised = Alert.objects.filter(
        status=AlertStatus.OPEN, is_spot_check=False, transaction__decision__overruled=False
    )
    scores = Score.objects.filter(
        transaction=OuterRef("transaction"), version=proposal.validation.version
    )
    frame = read_frame(
        raised.filter(fraud_id=None, transaction__decision__ruling=""),
        id="transaction",
        external_id="transaction__external_id",
        amount="transaction__reporting_amount",
        score=Subquery(scores.values("value")),
    )
    values = proposal.inputs.measure.values(
        *(frame[each].to_numpy(float) for each in ("score", "amount"))
    )
    passing = frame[values < proposal.choice.threshold]
    labels = labels_for(passing["external_id"].tolist())
    frauds = {id for id, label in labels.items() if label.value == Truth.FRAUD}
    return raised.count(), passing["id"][~passing["external_id"].isin(frauds)].to_numpy(np.int64)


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
